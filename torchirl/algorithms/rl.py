"""Plain RL, on the true reward or on one that an earlier run recovered."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from torchirl.algorithms.dispatch import hand_over
from torchirl.algorithms.transfer import avoiding, dead_ends, transferred
from torchirl.core import checks
from torchirl.core.arrays import Array, Tree
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import TabularPolicy, TabularReward
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.tabular.planning import Planner

_BY_LABEL = (
    "This reward belongs to the states themselves, so the features play no part. To ask what "
    "a change in them would do, fit the reward to them with algo=mce."
)


@dataclass(eq=False, repr=False)
class RL(Trainer):
    """Plans exactly in a tabular model. On a simulator, or given `rl`, it becomes `SampledRL`.

    Args:
        reward: One that a run recovered. It is recomputed from this model's features, so changing
            them asks what the expert would then do. Default: the true reward.
        true_reward: (S, A) for a tabular model, which holds none itself.
        temperature: The weight of the entropy bonus. Default: 1 for a recovered tabular reward,
            as in its fit, and otherwise none.
        endings: The terminal states at which an episode may end. The rest are dead ends, and are
            avoided. Default: all, but for those that had actions when the reward was fitted.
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

    def __new__(cls, env: Any, **settings: Any) -> Any:
        if isinstance(env, TabularMDP) and settings.get("rl") is None:
            return super().__new__(cls)
        from torchirl.algorithms.sampled_rl import SampledRL
        from torchirl.envs.tabular.stepped import SteppedModel

        true_reward = settings.pop("true_reward", None)
        if isinstance(env, TabularMDP):
            if settings.get("reward") is not None and settings.get("temperature") is None:
                settings["temperature"] = 1.0
            env = SteppedModel(env, _table(env, settings.pop("reward", None), true_reward))
        return hand_over(cls, SampledRL, (env,), settings)

    def __post_init__(self) -> None:
        super().__init__()
        if self.start is not None or self.device != "cpu":
            raise InputError(
                "Exact planning has no use for start or device. Leave them out, or set rl=ppo."
            )
        default = 0.0 if self.reward is None else 1.0
        temperature = default if self.temperature is None else self.temperature
        self._temperature = checks.number("temperature", temperature, 0)
        checks.number("alpha", self.alpha, 0, 1, above=True)
        self._table = _table(self.env, self.reward, self.true_reward)
        self._dead_ends = dead_ends(self.reward, self.env, self.endings)
        self._policy = self.env.uniform_policy

    def _advance(self) -> Metrics:
        reward = avoiding(self._dead_ends, self.env, self._table, self._temperature)
        plan = Planner(self.env).plan(reward, temperature=self._temperature, alpha=self.alpha)
        self._policy, self.status = plan.policy, Status.OPTIMAL
        return {"value": float(self.env.start @ plan.value)}

    def _outcome(self) -> dict[str, Any]:
        by_label = self.reward is not None and self.reward.features is None
        mdp, reward, details = self.env, None, self.env.details()
        if self.reward is not None:
            fitted = self.reward.parameters, self.reward.features, mdp.discount
            ends = None if self.reward.terminal is None else mdp.terminal & ~self._dead_ends
            reward = TabularReward(self._table, mdp.states, mdp.actions, *fitted, ends)
        if self._dead_ends.any():
            details["dead_ends"] = checks.listing(mdp.states.values[self._dead_ends])
        return {
            "policy": TabularPolicy(self._policy, mdp.states, mdp.actions),
            "reward": reward,
            "discount": mdp.discount,
            "details": details,
            "alpha": float(self.alpha),
            "warnings": [_BY_LABEL] if by_label and not self.env.features.one_per_state else [],
        }

    def _state(self) -> Tree:
        return {"policy": self._policy}

    def _restore(self, state: Tree) -> None:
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
