"""Plain RL, on the true reward or on one that an earlier run recovered."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from torchirl.algorithms.base.dispatch import Dispatcher, changed_settings
from torchirl.algorithms.base.transfer import avoiding, dead_ends, transferred
from torchirl.core import checks
from torchirl.core.arrays import Array, Tree
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import TabularPolicy, TabularReward
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.envs.tabular.stepped import SteppedModel
from torchirl.tabular.planning import Planner

_BY_LABEL = (
    "This reward belongs to the states themselves, so the features play no part. To ask what "
    "a change in them would do, fit the reward to them with algo=mce."
)
_SHUNNED = (
    "The policy cannot take the shunned pairs, such as {}, since the log does not show what they "
    "do. If the change could make them attractive, give env.transitions."
)


@dataclass(eq=False, repr=False)
class RL(Dispatcher):
    """Finds a policy for a reward: exactly in a tabular model, and by a learner in a simulator.

    Args:
        reward: One that a run recovered. It is recomputed from this model's features, so changing
            them asks what the expert would then do. Default: the true reward.
        true_reward: (S, A) for a tabular model, which holds none itself.
        temperature: The weight of the entropy bonus. Default: that of a recovered reward's fit,
            and otherwise none.
        endings: The terminal states at which an episode may end. The rest are dead ends, and are
            avoided. Default: those of the reward's fit, and those given an ending's features.
        alpha, rl, start: As for `OnlineTrainer`. Given `rl`, even a model is sampled.
    """

    env: Any
    _: KW_ONLY
    reward: Any = None
    true_reward: Array | None = None
    temperature: float | None = None
    endings: Any = None
    alpha: float = 1.0
    rl: Any = None
    start: Any = None
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        is_exact = isinstance(self.env, TabularMDP) and self.rl is None
        super().__init__(ExactRL(self) if is_exact else self._sampled())

    def _sampled(self) -> Trainer:
        from torchirl.algorithms.deep.rl import SampledRL  # It loads torch.

        offered = [*SampledRL.__dataclass_fields__, "true_reward"]
        offered += ["endings"] * isinstance(self.env, TabularMDP)
        env, settings = self.env, changed_settings(self, RL, offered, "a simulator")
        settings.pop("true_reward", None)
        if isinstance(env, TabularMDP):
            if settings.pop("reward", None) is not None:
                settings.setdefault("temperature", 1.0)
            table = _table(env, self.reward, self.true_reward)
            stuck = dead_ends(self.reward, env, settings.pop("endings", None))
            env = SteppedModel(env, avoiding(stuck, env, table, 1.0))
        return SampledRL(env, **settings)


class ExactRL(Trainer):
    """What `RL` uses in a tabular model."""

    def __init__(self, settings: RL) -> None:
        super().__init__()
        offered = RL.__dataclass_fields__.keys() - {"start", "device"}
        changed_settings(settings, RL, offered, "exact planning, which sets no rl")
        self.env, self.reward, self.alpha = settings.env, settings.reward, settings.alpha
        default = 0.0 if self.reward is None else 1.0
        temperature = default if settings.temperature is None else settings.temperature
        self._temperature = checks.number("temperature", temperature, 0)
        checks.number("alpha", self.alpha, 0, 1, above=True)
        self._table = _table(self.env, self.reward, settings.true_reward)
        self._dead_ends = dead_ends(self.reward, self.env, settings.endings)
        self._policy = self.env.uniform_policy

    def advance(self) -> Metrics:
        reward = avoiding(self._dead_ends, self.env, self._table, self._temperature)
        plan = Planner(self.env).plan(reward, temperature=self._temperature, alpha=self.alpha)
        self._policy, self.status = plan.policy, Status.OPTIMAL
        return {"value": float(self.env.start @ plan.value)}

    def outcome(self) -> dict[str, Any]:
        by_label = self.reward is not None and self.reward.features is None
        mdp, reward, details = self.env, None, self.env.details()
        if self.reward is not None:
            fitted = self.reward.parameters, self.reward.features, mdp.discount
            ends = mdp.terminal & ~self._dead_ends, self.reward.pays_endings
            reward = TabularReward(self._table, mdp.states, mdp.actions, *fitted, *ends)
        if self._dead_ends.any():
            details["dead_ends"] = checks.listing(mdp.states.values[self._dead_ends])
        warnings = [_BY_LABEL] if by_label and not mdp.features.one_per_state else []
        if mdp.shunned is not None and mdp.shunned.any():
            warnings.append(_SHUNNED.format(mdp.describe_pair(mdp.shunned.argmax())))
        return {
            "policy": TabularPolicy(self._policy, mdp.states, mdp.actions),
            "reward": reward,
            "discount": mdp.discount,
            "details": details,
            "alpha": float(self.alpha),
            "warnings": warnings,
        }

    def save_state(self) -> Tree:
        return {"policy": self._policy}

    def load_state(self, state: Tree) -> None:
        self._policy = state["policy"]


def _table(mdp: TabularMDP, saved: Any, true_reward: Array | None) -> Array:
    """(S, A) the reward to maximise."""
    if saved is not None:
        return transferred(saved, mdp)
    if true_reward is None:
        raise InputError(
            "This model has no true reward. Give env.rewards, or reward=saved reward.run=RUN."
        )
    table = np.asarray(true_reward, dtype=float)
    if table.shape != mdp.shape or not np.isfinite(table).all():
        raise InputError(f"true_reward must be finite numbers of shape {mdp.shape}.")
    return table
