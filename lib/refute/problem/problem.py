"""A model, its measurements and what is fitted."""

from __future__ import annotations

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from refute.errors import InputError, counted, listed, require_known
from refute.model import Model
from refute.problem.experiments import Condition, Experiments, Readings, Settings, after_rest
from refute.problem.priors import Prior
from refute.problem.rows import Rows

DEFAULT_RANGE = 1000.0  # default bounds lie this factor either side of the start


def symbol_of(name: str) -> str:
    """`S` for `init(S)`; a constant's name is its symbol."""
    return name.removeprefix("init(").removesuffix(")")


@dataclass(frozen=True)
class Parameter:
    """A fitted quantity: a constant, or an initial value written `init(S)`."""

    name: str
    value: float
    lower: float
    upper: float
    log: bool = True
    default_bounds: bool = False  # nobody chose the bounds, so a fit may widen them
    prior: Prior | None = None

    @property
    def symbol(self) -> str:
        return symbol_of(self.name)

    @staticmethod
    def around(name: str, value: float, log: bool = True) -> Parameter:
        """With the default bounds. One that does not start above zero is linear."""
        upper = abs(value) * DEFAULT_RANGE or math.inf
        log = log and value > 0
        lower = value / DEFAULT_RANGE if log else -upper if value < 0 else 0.0
        return Parameter(name, value, lower, upper, log, default_bounds=True)

    def starting_at(self, value: float) -> Parameter:
        if self.default_bounds:
            return replace(Parameter.around(self.name, float(value), self.log), prior=self.prior)
        return replace(self, value=float(value))


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """A model with its measurements. A condition overrides `parameters`, and they `fixed`.

    `measurements` has one row per measured value, in an order that does not depend on the file's:

    - `time` on the table's clock, `condition`, `observable`, `measured`
    - `output`: the model symbol that simulates the row
    - `sd`: the given standard deviation, or NaN
    - `noise`: the model symbol that computes the standard deviation instead, or ""
    - `transform`: "lin", "log" or "log10"
    - `distribution`: "normal" or "laplace"
    - `replicate`, `batch`: the label of its independent run and of its gel or plate, or ""
    - `censored`: -1 if the true value is below `measured`, 1 if it is above, else 0
    - `scaled`, `offset`: whether a factor, or a background, is solved for the row's batch
    - `relative`: whether `output` is a fold change
    """

    model: Model
    measurements: pd.DataFrame
    conditions: tuple[Condition, ...]
    parameters: tuple[Parameter, ...]
    fixed: Mapping[str, float] = field(default_factory=dict)
    sd_from_replicates: bool = False  # such an sd can be small by luck, so fits give it a floor
    fit_is_default: bool = False  # nobody chose the parameters
    notes: tuple[str, ...] = ()  # sentences on all that was dropped, skipped or assumed
    held: frozenset[str] = frozenset()  # the symbols of `fixed` that the user gave
    rest: Settings | None = None  # what a new condition rests under
    separate: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each run's parameter
    # Names to show in place of ids, under "condition" and "observable".
    titles: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def begin(self) -> float:
        """The table's clock at the model's time 0. If conditions differ, the earliest."""
        return min(one.begin for one in self.conditions)

    @property
    def solved(self) -> tuple[str, ...]:
        """The names of the factors and backgrounds, which need no search."""
        return tuple(self.rows.solved)

    @property
    def freedom(self) -> int:
        """How many numbers are estimated: fitted and solved."""
        return len(self.parameters) + len(self.solved)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of the fitted parameters."""
        return tuple(parameter.name for parameter in self.parameters)

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lower bounds of the fitted parameters, then the upper ones."""
        given = self.parameters
        return np.array([[p.lower for p in given], [p.upper for p in given]], float)

    @cached_property
    def rows(self) -> Rows:
        """The measurements as arrays."""
        return Rows.of(self.measurements, [condition.name for condition in self.conditions])

    @cached_property
    def experiments(self) -> Experiments:
        """What to simulate: a reading per measurement, then one per computed noise."""
        rows = self.rows
        read = np.append(np.arange(len(rows.time)), np.flatnonzero(rows.has_computed_sd))
        readings = Readings(rows.condition[read], rows.time[read], rows.output + rows.sd_output)
        varied = {parameter.symbol: parameter.value for parameter in self.parameters}
        wanted = Experiments(self.model, self.conditions, readings, self.fixed, varied)
        return wanted.in_model_time()

    def experiments_for(
        self,
        wanted: pd.DataFrame,
        conditions: Sequence[Condition] | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> Experiments:
        """For rows of `condition`, `time` and `output`. New conditions begin and rest alike."""
        runs = self.conditions if conditions is None else self.rested(conditions)
        readings = Readings.of_table(wanted, runs)
        return Experiments(self.model, runs, readings, self.all_fixed(parameters)).in_model_time()

    def rested(self, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
        """These conditions on the table's clock, and after the rest that the measured ones have."""
        before = self.conditions[0].preequilibration
        if self.rest is not None:
            varied = [one.symbol for one in self.parameters]
            conditions = after_rest(self.model, conditions, self.rest, self.fixed, varied)
        elif all(one.preequilibration == before for one in self.conditions):
            conditions = [replace(one, preequilibration=before) for one in conditions]
        else:
            raise InputError(
                "The measured conditions are pre-equilibrated in different ways, so it is unclear "
                "how a new one begins. Leave `conditions` out, or simulate the model itself."
            )
        return tuple(replace(one, begin=self.begin) for one in conditions)

    def values(self, given: Mapping[str, float] | None = None) -> np.ndarray:
        """The fitted parameters in their order: as `given`, or else at their starts."""
        values = {one.name: one.value for one in self.parameters}
        changes = {} if given is None else dict(given)
        require_known(changes, values, "{} is not a fitted parameter.")
        return np.array(list((values | changes).values()), float)

    def all_fixed(self, given: Mapping[str, float] | None = None) -> dict[str, float]:
        """`fixed`, and beside it the `values` of the fitted parameters, by symbol.

        What is fitted for each run on its own has the median of those values.
        """
        fitted = dict(zip(map(symbol_of, self.names), self.values(given).tolist(), strict=True))
        values = {**self.fixed, **fitted}
        for symbol, own in self.separate.items():
            if found := [values[name] for name in own if name in values]:
                values[symbol] = float(np.median(found))
        return values

    def with_measured(self, values: ArrayLike) -> Problem:
        """The same problem with other values, one for each row of `measurements`."""
        measured = np.asarray(values, dtype=float)
        if measured.shape != (len(self.measurements),) or not np.isfinite(measured).all():
            raise InputError(f"Expected {len(self.measurements)} finite values, one for each row.")
        changed = replace(self, measurements=self.measurements.assign(measured=measured))
        vars(changed)["rows"] = replace(self.rows, measured=measured.copy())
        return changed

    def with_parameters(self, values: Mapping[str, float]) -> Problem:
        """The same problem from other starting values. Default bounds move with their start."""
        require_known(values.keys(), self.names, "{} is not a fitted parameter.")
        moved = (p.starting_at(values[p.name]) if p.name in values else p for p in self.parameters)
        return self.with_same_rows(parameters=tuple(moved))

    def with_same_rows(self, **changes: Any) -> Problem:
        """`dataclasses.replace`, for changes that leave the table and its conditions' names."""
        changed = replace(self, **changes)
        vars(changed)["rows"] = self.rows
        return changed

    def require_fittable(self) -> None:
        """Refuse to fit a default list that is too long for the data to determine."""
        count, rows = len(self.parameters), len(self.measurements)
        if self.fit_is_default and count > rows / 2:
            raise InputError(
                f"Too few points: {rows} measurements cannot determine the {count} parameters that "
                f"are fitted by default ({listed(self.names)}). "
                "Name the ones to fit with `fit` (--fit on the command line)."
            )

    def simulate(self) -> pd.DataFrame:
        """One row per measurement, with `measured` and `simulated` at the given parameters."""
        from refute.ode import beside_measurements

        return beside_measurements(self)

    def log_likelihood(self) -> float:
        """At the given parameters. Rows without a standard deviation have one of 1."""
        from refute.ode import log_likelihood

        return log_likelihood(self)

    def to_petab(self, folder: str | Path) -> Path:
        """Write the problem as PEtab into a new or empty folder. Returns the YAML file."""
        from refute.ode import calibrated
        from refute.problem.noise import Noise
        from refute.problem.petab.write import write_petab

        solved = calibrated(self, noise=Noise.as_given(self)) if self.solved else None
        return write_petab(self, folder, solved)

    def parameter_table(self) -> pd.DataFrame:
        """What is fitted, with start, bounds and scale."""
        rows = [
            (p.name, p.value, p.lower, p.upper, "log" if p.log else "linear")
            for p in self.parameters
        ]
        return pd.DataFrame(rows, columns=["parameter", "start", "lower", "upper", "scale"])

    def summary(self) -> str:
        series = self.measurements.groupby(["condition", "observable"]).ngroups
        return (
            f"{counted(len(self.measurements), 'measurement')} in {series} series and "
            f"{counted(len(self.conditions), 'condition')}; a model of {len(self.model.species)} "
            f"species with {counted(len(self.parameters), 'fitted parameter')}"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}  # without the caches

    def __repr__(self) -> str:
        return f"<Problem: {self.summary()}: {', '.join(self.names) or 'none'}>"

    def _repr_html_(self) -> str:
        table = self.parameter_table().to_html(index=False, border=0, float_format="{:.4g}".format)
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        notes = f"<ul>{notes}</ul>" if notes else ""
        return f"<p>{self.summary()}.</p>{table if self.parameters else ''}{notes}"


def in_order(
    rows: pd.DataFrame, conditions: Sequence[Condition], observables: Sequence[str]
) -> pd.DataFrame:
    """`Problem.measurements`: every column, sorted by condition, observable, time and value."""
    defaults = {"sd": np.nan, "noise": "", "transform": "lin", "distribution": "normal"}
    defaults |= {"replicate": "", "batch": "", "censored": 0}
    defaults |= {"scaled": False, "offset": False, "relative": False}
    rows = rows.assign(**{name: value for name, value in defaults.items() if name not in rows})
    ranks = {
        "condition": {condition.name: rank for rank, condition in enumerate(conditions)},
        "observable": {name: rank for rank, name in enumerate(observables)},
    }
    rows = rows.sort_values(
        ["condition", "observable", "time", "measured", "sd", "output", "noise"]
        + ["replicate", "batch", "censored"],
        key=lambda column: column.map(ranks[column.name]) if column.name in ranks else column,
        ignore_index=True,
    )
    return rows[["time", "condition", "observable", "measured", "output", *defaults]]
