"""What every trainer of networks shares."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from torch import Tensor

from torchirl.algorithms.base.adapter import EnvAdapter
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics, Trainer
from torchirl.models.networks import seeded
from torchirl.models.state import Stateful, restore, state_of


@dataclass(eq=False, repr=False)
class DeepTrainer(Trainer):
    """The base of every trainer of networks. It is a dataclass, whose fields are the settings.

    Subclasses write `setup`, `advance`, `outcome` and `parts`.

    Args:
        env: A simulator, as `as_env` takes it, or a tabular model.
        seed: Of all randomness.
        device: "cpu" or "cuda".

    Attributes:
        adapter: The environment as an `EnvAdapter`.
    """

    env: Any
    _: KW_ONLY
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        super().__init__()
        self.adapter = EnvAdapter(self.env, self.device)
        with seeded(random_stream(self.seed, "torch")):
            self.setup()
        for name, part in self.parts().items():
            if not isinstance(part, Tensor | dict | np.random.Generator | Stateful | None):
                raise InputError(
                    f"The part {name!r} is a {type(part).__name__}, which cannot be restored in "
                    "place. Keep plain values in a dictionary, and modules in a ModuleList."
                )

    def step(self) -> Metrics:
        with seeded(random_stream(self.seed, f"torch {self.iterations}")):
            return super().step()

    @abstractmethod
    def setup(self) -> None:
        """Check the settings, and build the networks."""

    @abstractmethod
    def parts(self) -> dict[str, Any]:
        """By name, all that training changes, for checkpoints.

        A part is a module, a tensor, an optimiser, a NumPy generator, anything else with
        `state_dict` and `load_state_dict`, or a dictionary of plain values.
        """

    def save_state(self) -> Tree:
        return state_of(self.parts())

    def load_state(self, state: Tree) -> None:
        restore(self.parts(), state)
