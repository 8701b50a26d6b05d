"""How training went, and how well its result fits: for any task."""

import heapq
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from torchirl.core.arrays import Array, row_sum
from torchirl.core.policy import TabularPolicy
from torchirl.core.trainer import Metrics, Result
from torchirl.experiment.pictures.sheet import EXPERT, LEARNER, Panel, shortened

_MOST_STATES = 500
_MOST_WEIGHTS = 10


def curve_panels(rows: list[Metrics], most: int) -> Iterator[Panel]:
    """Trainers give their most telling metrics first. Those that never change are left out."""
    names = [name for name in max(rows, key=len, default={}) if name != "iteration"]
    curves = {name: np.array([row.get(name, np.nan) for row in rows], float) for name in names}
    changing = [name for name, y in curves.items() if len(np.unique(y[np.isfinite(y)])) > 1]
    for name in changing[:most]:
        yield partial(_curve, name=name, values=curves[name])


def weights(axes: Axes, result: Result) -> None:
    fitted, errors = result.weights or {}, result.std_errors or {}
    names = heapq.nlargest(_MOST_WEIGHTS, fitted, key=lambda name: abs(fitted[name]))
    values, heights = [fitted[name] for name in names], -np.arange(len(names))
    margins = 1.96 * np.array([errors.get(name) for name in names], float)
    axes.axvline(0, color="lightgrey")
    axes.hlines(heights, 0, 1, "#eeeeee", transform=axes.get_yaxis_transform(), zorder=0)
    axes.errorbar(values, heights, xerr=np.nan_to_num(margins), fmt="o", color=LEARNER, ms=4)
    for name, height in zip(names, heights, strict=True):
        axes.text(0, height + 0.2, shortened(name), transform=axes.get_yaxis_transform(), size=8)
    which = "Weights" if len(names) == len(fitted) else "Largest weights"
    axes.set(title=which + (", with 95% intervals" if np.isfinite(margins).any() else ""))
    axes.set(yticks=[], ylim=(0.5 - len(names), 0.7))
    axes.spines.left.set_visible(False)


def choice_rates(axes: Axes, policy: TabularPolicy, counts: Array) -> None:
    """A dot's area shows the visits to its state. `counts` is (S, A)."""
    visits = row_sum(counts)
    states = np.sort(np.argsort(-visits)[: min(_MOST_STATES, np.count_nonzero(visits))])
    observed, fitted = counts[states] / visits[states, None], policy.probabilities[states]
    areas = 3 + 40 * visits[states] / visits.max()
    labels = policy.states.values[states]
    if len(policy.actions) == 2 and labels.dtype.kind != "U":
        # One rate says it all, and numbered states, such as mileages, have an order.
        rarer, order = counts.sum(axis=0).argmin(), labels.argsort()
        axes.scatter(labels, observed[:, rarer], areas, EXPERT, lw=0, alpha=0.7, label="observed")
        axes.plot(labels[order], fitted[order, rarer], color=LEARNER, label="fitted")
        axes.set(title=f"Rate of choosing {shortened(policy.actions[rarer], 18)}", xlabel="state")
        axes.legend(loc="upper left")
    else:
        axes.plot([0, 1], [0, 1], color="lightgrey", zorder=0)
        axes.scatter(observed, fitted, areas.repeat(len(policy.actions)), LEARNER, lw=0, alpha=0.5)
        axes.set(title="Choice rates", xlabel="observed", ylabel="fitted")


def _curve(axes: Axes, name: str, values: Array) -> None:
    known = np.flatnonzero(np.isfinite(values))
    axes.plot(known + 1, values[known], color=LEARNER)
    axes.locator_params("x", integer=True)
    axes.set(title=name.replace("_", " ").capitalize(), xlabel="iteration")
