"""A problem's measurements as arrays, which are far quicker to read than a DataFrame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

LOG_FACTORS = {"lin": 0.0, "log": 1.0, "log10": 1 / math.log(10)}


@dataclass(frozen=True, eq=False)
class Rows:
    """An entry per row of `Problem.measurements`, unless a comment says otherwise."""

    time: np.ndarray
    condition: np.ndarray  # a position among the conditions
    observable: np.ndarray  # a position in `observables`
    observables: tuple[str, ...]
    output: tuple[str, ...]
    measured: np.ndarray
    log_factors: np.ndarray  # 0 on the linear scale, else the factor on the natural logarithm
    sd: np.ndarray  # as given, or NaN
    has_computed_sd: np.ndarray
    sd_output: tuple[str, ...]  # for each row that has a computed sd
    is_laplace: np.ndarray
    replicate: np.ndarray  # a number for each label, or -1 without one
    calibration: np.ndarray  # rows with one number share a fitted factor or background; else -1
    calibration_names: tuple[str, ...]  # for each of those numbers
    has_factor: np.ndarray
    has_background: np.ndarray
    censored: np.ndarray

    @staticmethod
    def of(measurements: pd.DataFrame, conditions: Sequence[str]) -> Rows:
        def texts(column: str) -> list[str]:
            return measurements[column].tolist()

        position = {name: number for number, name in enumerate(conditions)}
        names, observable = np.unique(texts("observable"), return_inverse=True)
        _, replicate = np.unique(["", *texts("replicate")], return_inverse=True)
        noise = texts("noise")
        has_factor, has_background = (measurements[n].to_numpy(bool) for n in ("scaled", "offset"))
        calibration, calibration_names = _calibrations(measurements, has_factor | has_background)
        return Rows(
            time=measurements["time"].to_numpy(float),
            condition=np.array([position[name] for name in texts("condition")]),
            observable=observable,
            observables=tuple(names.tolist()),
            output=tuple(texts("output")),
            measured=measurements["measured"].to_numpy(float),
            log_factors=np.array([LOG_FACTORS[name] for name in texts("transform")]),
            sd=measurements["sd"].to_numpy(float),
            has_computed_sd=np.array([bool(name) for name in noise]),
            sd_output=tuple(name for name in noise if name),
            is_laplace=np.array([name == "laplace" for name in texts("distribution")]),
            replicate=replicate[1:] - 1,
            calibration=calibration,
            calibration_names=calibration_names,
            has_factor=has_factor,
            has_background=has_background,
            censored=measurements["censored"].to_numpy(int),
        )

    @cached_property
    def solved(self) -> dict[str, tuple[int, bool]]:
        """Each factor and background by name: its calibration, and whether it is a factor."""
        kinds = {"factor": self.has_factor, "background": self.has_background}
        having = {kind: set(self.calibration[has].tolist()) for kind, has in kinds.items()}
        return {
            f"{kind}({name})": (group, kind == "factor")
            for group, name in enumerate(self.calibration_names)
            for kind in kinds
            if group in having[kind]
        }

    @cached_property
    def _unit(self) -> np.ndarray:
        """One number for the rows that are in the same physical or arbitrary unit."""
        return np.where(self.has_factor, len(self.observables) + self.calibration, self.observable)

    def transform(self, values: np.ndarray) -> np.ndarray:
        """One value per row, or its logarithm where the observable asks for that."""
        if not self.log_factors.any():
            return np.array(values, float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.log_factors > 0, self.log_factors * np.log(values), values)

    def transform_slopes(self, values: np.ndarray) -> np.ndarray:
        """The derivative of `transform`."""
        if not self.log_factors.any():
            return np.ones(len(values))
        is_log = self.log_factors > 0
        with np.errstate(divide="ignore"):
            return np.divide(self.log_factors, values, out=np.ones(len(values)), where=is_log)

    def untransform(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Transformed values of these rows, back on the natural scale."""
        factors, natural = self.log_factors[rows], np.array(values, float)
        natural[factors > 0] = np.exp(natural[factors > 0] / factors[factors > 0])
        return natural

    def sizes(self, used: np.ndarray, mean: bool = False) -> np.ndarray:
        """For each row, the largest or mean absolute value in its unit, in `used`. Never zero."""
        if mean:
            typical = self.mean_in_unit(np.abs(self.measured), used)
        else:
            largest = np.zeros(len(self.observables) + len(self.calibration_names))
            np.maximum.at(largest, self._unit[used], np.abs(self.measured[used]))
            typical = largest[self._unit]
        typical[typical == 0] = typical.max() or 1.0
        return typical

    def mean_in_unit(self, values: np.ndarray, used: np.ndarray) -> np.ndarray:
        """For each row, the mean over its observable, or over its batch if that has a factor."""
        group, count = self._unit[used], len(self.observables) + len(self.calibration_names)
        members = np.bincount(group, minlength=count)
        return (np.bincount(group, values[used], count) / np.maximum(members, 1))[self._unit]


def _calibrations(table: pd.DataFrame, is_solved: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """An observable has one for each batch, and a fold change one for each run as well."""
    numbers = np.full(len(table), -1)
    if not is_solved.any():
        return numbers, ()
    names = ["observable", "batch", "condition", "replicate", "relative"]
    rows = compress(zip(*(table[name].tolist() for name in names), strict=True), is_solved)
    keys = [
        (observable, batch, *(run if is_relative else ()))
        for observable, batch, *run, is_relative in rows
    ]
    position = {key: number for number, key in enumerate(sorted(set(keys)))}
    numbers[is_solved] = [position[key] for key in keys]
    return numbers, tuple(", ".join(filter(None, key)) for key in position)
