"""Maximum causal entropy IRL (Ziebart 2010), and its robust form (Viano et al. 2021).

The expert may have acted under other dynamics, and plain MCE-IRL reads its slips as intent. The
robust form lets an opponent choose the move with probability 1 − α.
"""

from dataclasses import dataclass
from typing import Any

from torchirl.algorithms.base.dispatch import Dispatcher, changed_settings
from torchirl.algorithms.base.mce_settings import MCESettings
from torchirl.algorithms.tabular.exact_mce import ExactMCE
from torchirl.core.mdp import TabularMDP
from torchirl.core.trainer import Trainer

_SAMPLED_ONLY = {"start", "inputs", "updates", "minibatch", "penalty"}


@dataclass(eq=False, repr=False)
class MCE(MCESettings, Dispatcher):
    """Maximum causal entropy IRL: the reward under which a soft-optimal policy acts as the expert.

    It plans exactly in a tabular model, and samples in a simulator.
    """

    def __post_init__(self) -> None:
        is_exact = isinstance(self.env, TabularMDP) and self.rl is None
        Dispatcher.__init__(self, self._exact() if is_exact else self._sampled())

    def _exact(self) -> Trainer:
        offered = MCESettings.__dataclass_fields__.keys() - _SAMPLED_ONLY
        changed_settings(self, MCESettings, offered, "exact planning, which sets no rl")
        return ExactMCE(self)

    def _sampled(self) -> Trainer:
        from torchirl.algorithms.base.online import ROBUST_ALPHA  # These load torch.
        from torchirl.algorithms.deep.mce import SampledMCE

        offered = [
            *SampledMCE.__dataclass_fields__,
            *["objective"] * (self.objective == "occupancy"),
        ]
        settings = changed_settings(self, MCESettings, offered, "a simulator")
        # Sampling offers the occupancy objective alone, and has no model to estimate α against.
        settings.pop("objective", None)
        if self.alpha == "auto":
            settings["alpha"] = ROBUST_ALPHA
        demos: Any = self.demos
        return SampledMCE(self.env, demos, **settings)


@dataclass(eq=False, repr=False, kw_only=True)
class RobustMCE(MCE):
    """`MCE` against an opponent, for an expert who acted under other dynamics.

    As in Viano et al., it defaults to a neural reward and to occupancy matching.
    """

    reward: Any = "mlp"
    alpha: float | str = "auto"
    objective: str = "occupancy"
