"""A recorded figure against a swept setting. Each point is one combination of all the settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from torchirl.experiment.pictures.sheet import COLOURS, render, shortened
from torchirl.experiment.reports.groups import caption, estimate, split, varied
from torchirl.experiment.reports.runs import Run
from torchirl.experiment.reports.settings import as_text, is_number

FIGURES = ("score", "return", "robust_regret", "held_out_log_likelihood", "log_likelihood")
_MOST_PANELS = 12
_MOST_TICKS = 8


@dataclass(frozen=True)
class Plot:
    """`figure` against `x`, with a line for each value of `line` and a panel for the `others`.

    The settings in `scattered` were drawn rather than crossed, so their points are not joined.
    """

    runs: Sequence[Run]
    figure: str
    x: str
    line: Sequence[str] = ()
    others: Sequence[str] = ()
    scattered: Sequence[str] = ()

    @property
    def title(self) -> str:
        return f"{self.figure.replace('_', ' ')} against {self.x}"

    def png(self) -> bytes:
        panels = [
            partial(self._panel, runs=runs, settings=list(zip(self.others, values, strict=True)))
            for values, runs in split(self.runs, self.others).items()
        ]
        return render(panels, scale=1.4)

    def _panel(self, axes: Axes, runs: list[Run], settings: list[tuple[str, Any]]) -> None:
        places, lines = self._mark_x(axes), split(runs, self.line)
        for (label, _), colour in zip(split(self.runs, self.line).items(), COLOURS, strict=False):
            points = [
                (places[values[0]], *found)
                for values, seeds in split(lines.get(label, []), [self.x, *self.scattered]).items()
                if (found := estimate(seeds, self.figure))
            ]
            if points:
                x, means, margins = np.array(points).T
                style = "o" if self.scattered or not _is_numeric(self.runs, self.x) else "o-"
                name = "".join(shortened(as_text(value)) for value in label)
                axes.plot(x, means, style, color=colour, ms=4, label=name)
                axes.vlines(x, means - margins, means + margins, colour, alpha=0.35, lw=3)
        if self.line:
            axes.legend(title=self.line[0])
        title = "other settings vary too" if self.scattered else shortened(caption(settings), 50)
        axes.set(title=title, xlabel=self.x, ylabel=self.figure.replace("_", " "))
        axes.locator_params("y", nbins=6)
        axes.grid(color="#eeeeee")
        if (first := axes.figure.axes[0]) is not axes:
            axes.sharey(first)
            axes.autoscale(axis="y")

    def _mark_x(self, axes: Axes) -> dict[Any, float]:
        """Lay out the x axis, and give each value's place on it."""
        values = [value for (value,) in split(self.runs, [self.x])]
        labels = [shortened(as_text(value), 14) for value in values]
        if not _is_numeric(self.runs, self.x):
            axes.set_xticks(range(len(values)), labels, rotation=15 * (len(values) > 4))
            axes.set_xlim(-0.5, len(values) - 0.5)
            return {value: place for place, value in enumerate(values)}
        if 0 < 10 * values[0] <= values[-1]:
            axes.set_xscale("log")
            axes.minorticks_off()
            axes.xaxis.set_major_formatter("{x:g}")
        if len(values) <= _MOST_TICKS and not self.scattered:
            axes.set_xticks(values, labels)
        return {value: value for value in values}


def choose_plots(runs: Sequence[Run]) -> Iterator[Plot]:
    """The best figure recorded against each swept setting, and the rest against the main one."""
    figures = [name for name in FIGURES if any(name in run.figures for run in runs)]
    # The main setting is the one with most numbers; at a tie, it is the world's, not the learner's.
    keys = sorted(
        varied(runs),
        key=lambda key: (not _is_numeric(runs, key), -_count(runs, key), key.startswith("algo")),
    )
    pairs = [(figure, x) for x in keys[:1] for figure in figures]
    for figure, x in pairs + [(figure, x) for x in keys[1:] for figure in figures[:1]]:
        having = [run for run in runs if figure in run.figures]
        rest = sorted((key for key in keys if key != x), key=lambda key: not key.startswith("algo"))
        line = [key for key in rest if _count(runs, key) <= len(COLOURS)][:1]
        others = [key for key in rest if key not in line]
        is_crossed = len(split(having, rest)) < len(split(having, keys))
        if is_crossed and len(split(having, others)) <= _MOST_PANELS:
            yield Plot(having, figure, x, line, others)
        else:
            yield Plot(having, figure, x, scattered=rest)


def _count(runs: Sequence[Run], key: str) -> int:
    return len(split(runs, [key]))


def _is_numeric(runs: Sequence[Run], key: str) -> bool:
    return all(is_number(run.settings.get(key)) for run in runs)
