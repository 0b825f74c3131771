"""Smooth PCA, which fills the gaps of a matrix of time courses. It knows no model."""

from refute.spca.components import SmoothPCA, smooth_pca
from refute.spca.filling import Copies, fill_gaps
from refute.spca.smoothing import prepare

__all__ = ["Copies", "SmoothPCA", "fill_gaps", "prepare", "smooth_pca"]
