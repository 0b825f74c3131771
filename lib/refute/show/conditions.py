"""Results without time courses, such as dose responses: the conditions run along the axis."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from refute.show import style
from refute.show.canvas import literal, panels

if TYPE_CHECKING:
    from refute.invalidation import Result

_MOST_PANELS, _MOST_TICKS = 48, 12


class Marks(NamedTuple):
    """One column of one of a result's tables."""

    table: pd.DataFrame
    column: str
    look: dict[str, Any]
    label: str = ""


def lacks_time_courses(result: Result) -> bool:
    """Whether a panel for each series would show too little."""
    series, rows = ["condition", "observable"], result.residuals
    scored = rows[np.isfinite(rows["time"])].merge(result.cells[series].drop_duplicates())
    times = scored.groupby(series)["time"].nunique()
    return times.empty or times.max() < min(4, rows["condition"].nunique())


def plot_by_condition(marks: list[Marks], ylabel: str, zero_line: bool = False) -> Figure:
    """A panel for each observable at each time of the last table. The first has all conditions."""
    keys = marks[-1].table[["observable", "time"]].drop_duplicates()
    shown = keys.sort_values(["observable", "time"]).head(_MOST_PANELS)
    figure, axes = panels(len(shown))
    figure.set_figheight(figure.get_figheight() + 0.5 * math.ceil(len(axes) / 4))  # for the names
    for ax, (observable, time) in zip(axes, shown.to_numpy(), strict=True):
        own = [one[(one["observable"] == observable) & (one["time"] == time)] for one, *_ in marks]
        names = pd.Index(own[0]["condition"].unique())
        if zero_line:
            ax.axhline(0, color=style.MUTED, lw=0.8)
        for rows, (_, column, look, label) in zip(own, marks, strict=True):
            places = names.get_indexer(pd.Index(rows["condition"]))
            [line] = ax.plot(places, rows[column], **look)
            line.set(linestyle="", label=literal(label))
        ticks = range(0, len(names), math.ceil(len(names) / (_MOST_TICKS if len(axes) < 3 else 6)))
        labels = [literal(_briefly(names[tick])) for tick in ticks]
        ax.set_xticks(ticks, labels, rotation=40, ha="right", rotation_mode="anchor", size=7.5)
        when = f"time {time:g}" if math.isfinite(time) else "steady state"
        ax.set_title(literal(f"{observable}, {when}"), size=8.5)
    if len(keys) > len(shown):
        figure.supxlabel(f"the first {len(shown)} of {len(keys)} panels")
    figure.supylabel(literal(ylabel))
    if marks[0].label:
        handles = axes[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside upper center", ncols=len(marks), columnspacing=1.0)
    return figure


def _briefly(name: str) -> str:
    """A computed dose needs no sixteen digits on an axis."""
    return re.sub(r"\d+\.\d{7,}(e[-+]?\d+)?", lambda number: f"{float(number[0]):.4g}", name)
