"""What varied among runs, and the means over their seeds."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from torchirl.experiment.inputs import DATA_FILES
from torchirl.experiment.reports.runs import Run
from torchirl.experiment.reports.settings import as_text, is_number

_CHOICES = ("env", "algo", "demos", "reward", "rl")

Values = tuple[Any, ...]


class Estimate(NamedTuple):
    """`margin` is half the width of the 95% interval: NaN for a single seed."""

    mean: float
    margin: float


def split(runs: Sequence[Run], keys: Sequence[str]) -> dict[Values, list[Run]]:
    """The runs for each combination of these settings: numbers in order, and then text."""
    groups: dict[Values, list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(run.settings.get(key) for key in keys), []).append(run)
    return {values: groups[values] for values in sorted(groups, key=_in_order)}


def varied(runs: Sequence[Run]) -> list[str]:
    """The settings that tell the runs apart, but for the seed.

    A setting that only came along with a choice, as one algorithm's default, is not among them.
    """
    keys = dict.fromkeys([*_CHOICES, *(key for run in runs for key in run.settings)])
    found: list[str] = []
    for key in keys:
        if key in ("env", "algo"):
            choices = []
        elif key.startswith("env."):
            choices = ["env"]  # Whatever changed it, this is another environment.
        else:
            choices = [choice for choice in found if choice in _CHOICES]
        if key != "seed" and len(split(runs, [*choices, key])) > len(split(runs, choices)):
            found.append(key)
    return found


def environments(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """By title, the runs of each environment and each set of data files."""
    keys = ["env", "env._target_", "env.id", *DATA_FILES]
    titled: dict[str, list[Run]] = {}
    for values, group in split(runs, keys).items():
        # env.features is a count in random_mdp, and a setting like any other.
        named = [(key, x) for key, x in zip(keys, values, strict=True) if isinstance(x, str)]
        titled.setdefault(caption(named), []).extend(group)
    return titled


def caption(settings: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(f"{key}={as_text(value)}" for key, value in settings)


def estimate(runs: Sequence[Run], figure: str) -> Estimate | None:
    """Student's interval over runs that differ only in seed. A seed run twice counts once."""
    by_seed = {run.settings["seed"]: run.figures[figure] for run in runs if figure in run.figures}
    values, count = list(by_seed.values()), len(by_seed)
    if count < 2:
        return Estimate(values[0], math.nan) if values else None
    margin = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count)
    return Estimate(float(np.mean(values)), float(margin))


def _in_order(values: Values) -> list[tuple[float, str]]:
    return [(value, "") if is_number(value) else (math.inf, as_text(value)) for value in values]
