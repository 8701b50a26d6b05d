"""Which panels a run gets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from torchirl.core.policy import TabularPolicy
from torchirl.core.trainer import Metrics, Result
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.envs.tabular.task import TabularTask
from torchirl.experiment.assembly import Setting
from torchirl.experiment.pictures import fit
from torchirl.experiment.pictures.chebyshev import feature_sets
from torchirl.experiment.pictures.grids import grid_panels
from torchirl.experiment.pictures.plane import plane_panels
from torchirl.experiment.pictures.sheet import Panel, render
from torchirl.tabular.lp.evidence import Evidence
from torchirl.tabular.solves import DENSE_STATES
from torchirl.tabular.visits import count_visits

_ROW = 3


def overview(setting: Setting, result: Result, rows: list[Metrics]) -> bytes | None:
    """A PNG, or None if there is nothing to show."""
    panels = overview_panels(setting, result, rows)
    return render(panels, _ROW) if panels else None


def overview_panels(setting: Setting, result: Result, rows: list[Metrics]) -> list[Panel]:
    task, panels = setting.task, list[Panel]()
    if isinstance(task, SimulatedTask):
        panels += plane_panels(task, result, setting.demos)
    elif isinstance(task, TabularTask) and isinstance(result.policy, TabularPolicy):
        panels += _tabular_panels(task, result, result.policy, setting.demos)
    if result.weights:
        panels.append(partial(fit.weights, result=result))
    # Learning curves fill the last row, or a new one.
    return [*panels, *fit.curve_panels(rows, _ROW - len(panels) % _ROW)]


def _tabular_panels(
    task: TabularTask, result: Result, policy: TabularPolicy, demos: Any
) -> Iterator[Panel]:
    mdp = task.env
    shown = None if demos is None else count_visits(mdp, demos)
    if task.grid is not None:
        yield from grid_panels(task, result, shown)
    if shown is None or not shown.has_actions:
        return
    # The outlines take a hundred plans, and explain only the linear programs.
    if result.gap is not None and mdp.features.count == 2 and mdp.n_states <= DENSE_STATES:
        evidence = Evidence(mdp, demos, "The picture")
        yield partial(feature_sets, evidence=evidence, policy=policy.probabilities)
    elif task.grid is None:
        yield partial(fit.choice_rates, policy=policy, counts=shown.counts)
