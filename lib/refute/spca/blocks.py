"""Arrays whose last axis is a block of lanes, each lane a problem of its own."""

from typing import Any

import numpy as np
from numpy import ndarray

from refute.jit import inner, jit
from refute.lanes import BLOCK, at_address, load, splat, store


@jit
def zeros(count: int) -> ndarray:
    """So many blocks, each on a cache line."""
    memory = np.zeros((count + 1) * BLOCK)
    first = -np.intp(memory.ctypes.data) % 64 // 8
    return memory[first : first + count * BLOCK].reshape(count, BLOCK)


@inner
def pointer(array: ndarray) -> Any:
    return at_address(array.ctypes.data)


@inner
def get(array: ndarray, index: int) -> Any:
    """A block, counted through all the other axes."""
    return load(pointer(array), index * BLOCK)


@inner
def put(array: ndarray, index: int, block: Any) -> None:
    store(pointer(array), index * BLOCK, block)


@inner
def clear(array: ndarray, count: int) -> None:
    for k in range(count):
        put(array, k, splat(0.0))


@inner
def copy(target: ndarray, source: ndarray, count: int) -> None:
    for k in range(count):
        put(target, k, get(source, k))


@inner
def add(target: ndarray, i: int, factor: Any, source: ndarray, j: int, count: int) -> None:
    """To `count` blocks of the target from i on, add a multiple of the source's from j on."""
    for k in range(count):
        put(target, i + k, get(target, i + k) + factor * get(source, j + k))


@inner
def dot(
    left: ndarray, i: int, left_step: int, right: ndarray, j: int, right_step: int, count: int
) -> Any:
    total = splat(0.0)
    for k in range(count):
        total = total + get(left, i + k * left_step) * get(right, j + k * right_step)
    return total
