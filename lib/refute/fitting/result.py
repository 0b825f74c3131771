"""What a fit found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from refute.errors import InputError, require_known
from refute.model import with_values
from refute.ode import Calibration, measured_curves
from refute.problem import Problem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AGREEMENT = 0.02  # fits reach the same optimum if they differ by this share of the squares


@dataclass(frozen=True)
class Fit:
    """The best parameters found. After a `failure` they are the given ones, and the rest is NaN."""

    parameters: dict[str, float]
    sum_of_squares: float  # Laplace noise, censored rows and priors add their own losses
    objective: float  # with estimated noise, plus twice the sum of log sd
    failure: str
    confirmed: bool  # a second start reached the same optimum
    starts: int
    on_bound: tuple[str, ...]
    engine: str
    simulations: int
    simulated: np.ndarray = field(repr=False)  # every row, on the measured scale
    sd: np.ndarray = field(repr=False)  # every row's divisor
    calibration: dict[str, float] = field(default_factory=dict)  # factors and backgrounds
    problem: Problem | None = field(default=None, repr=False, compare=False)  # from `refute.fit`

    @property
    def to_beat(self) -> float:
        """The objective below which an optimum is materially better."""
        return self.objective - AGREEMENT * self.sum_of_squares

    def beats(self, other: Fit) -> bool:
        """Whether this is a materially better optimum of the same objective."""
        return self.objective < other.to_beat

    def sbml(self, condition: str | None = None) -> str:
        """The model with the fitted and fixed values, and with the settings of `condition`.

        That is by default the problem's only condition, or else none. A run of the file starts
        from its initial values, without a rest before it.
        """
        problem = self.require_problem()
        settings = {one.name: one.settings for one in problem.conditions}
        if condition is None and len(settings) == 1:
            [condition] = settings
        values = problem.all_fixed(self.parameters)
        if condition is not None:
            require_known([condition], settings, "There is no condition {}.")
            known = problem.model.constants | values
            values |= {
                n: known[v] if isinstance(v, str) else v for n, v in settings[condition].items()
            }
        return with_values(problem.model, values).sbml

    def curves(self, times: ArrayLike | None = None) -> pd.DataFrame:
        """`simulated` on the measured scale, by `time`, `condition`, `observable` and `batch`."""
        problem = self.require_problem()
        calibration = Calibration.named(problem.rows, self.calibration)
        return measured_curves(problem, self.parameters, calibration, times)

    def plot(self, **labels: str) -> Figure:
        """The fitted curves through the data. Takes `xlabel`, `ylabel` and `data_label`."""
        from refute.show.fit import plot_fit

        return plot_fit(self, **labels)

    def require_problem(self) -> Problem:
        """`problem`, or an error if the fit failed or has none."""
        if self.failure:
            raise InputError(f"The fit failed, because {self.failure}.")
        if self.problem is None:
            raise InputError("Only a fit made by `refute.fit` knows its problem.")
        return self.problem
