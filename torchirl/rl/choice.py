"""Which learner a trainer's `rl` setting stands for."""

from collections.abc import Mapping
from typing import Any

from torchirl.core import checks
from torchirl.core.errors import InputError
from torchirl.rl.learner import LearnerSettings
from torchirl.rl.ppo import PPO
from torchirl.rl.sac import SAC, AnchoredSAC

_BY_NAME: dict[str, type[Any]] = {"ppo": PPO, "sac": SAC, "anchored": AnchoredSAC}


def choose_learner(rl: Any, is_quick: bool, anchored: Mapping[str, Any]) -> LearnerSettings:
    """`rl` is a learner's settings, its name, or else changes to whichever suits the simulator.

    That is PPO for a quick one, and otherwise `AnchoredSAC(**anchored)`. A change that only the
    other has chooses the other.
    """
    if isinstance(rl, LearnerSettings):
        return rl
    if rl not in (None, "auto") and not isinstance(rl, Mapping):
        return _BY_NAME[checks.choice("rl", rl, [*_BY_NAME, "auto"])]()
    changes = dict(rl) if isinstance(rl, Mapping) else {}
    options: list[tuple[type[Any], Mapping[str, Any]]] = [(AnchoredSAC, anchored), (PPO, {})]
    for kind, usual in reversed(options) if is_quick else options:
        if changes.keys() <= kind.__dataclass_fields__.keys():
            return kind(**{**usual, **changes})
    raise InputError(
        f"No one learner has the settings {checks.listing(changes)}. Choose one by rl=."
    )
