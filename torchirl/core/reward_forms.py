"""The built-in forms of a reward. They only describe one, so choosing a form loads no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from torchirl.core import checks
from torchirl.core.errors import InputError
from torchirl.core.policy import Savable


@dataclass(frozen=True)
class Linear:
    """The form of a reward that has one weight for each feature.

    A tabular model brings its own. On a simulator, `features` is a function from raw observations
    to (N, K), or its dotted name; by default, generic features serve.
    """

    features: Any = None


@dataclass(frozen=True)
class MLP:
    """The form of a neural reward. `hidden` gives the widths, which default to the algorithm's.

    `network` is the user's own `network(inputs, outputs)` in their place, or its dotted name.
    """

    hidden: Sequence[int] | None = None
    network: Any = None

    def __post_init__(self) -> None:
        if self.hidden is not None:
            checks.widths("reward.hidden", self.hidden)
            if self.network is not None:
                raise InputError("reward.network takes the place of reward.hidden. Give only one.")

    def widths(self, default: Sequence[int]) -> tuple[int, ...]:
        return checks.widths("reward.hidden", default if self.hidden is None else self.hidden)


@runtime_checkable
class _Module(Protocol):
    """A torch module, known without loading torch."""

    def named_parameters(self) -> Any: ...


def reward_form(reward: Any) -> Any:
    """A `Linear`, an `MLP` or the user's own torch module, from any way of naming them."""
    if isinstance(reward, str):
        return {"linear": Linear, "mlp": MLP}[checks.choice("reward", reward, ["linear", "mlp"])]()
    if isinstance(reward, Savable):
        raise InputError("A saved reward is for algo=rl. This algorithm learns its own.")
    if not isinstance(reward, Linear | MLP | _Module):
        raise InputError(f"reward must be linear, mlp or a torch module; got {reward!r}.")
    return reward
