"""Robust regret: how far a policy may fall behind an expert who fits the demonstrations."""

from typing import Any

import numpy as np

from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.errors import InputError, TorchIRLError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import Policy, TabularPolicy
from torchirl.tabular.lp.centring import centred
from torchirl.tabular.lp.evidence import Evidence
from torchirl.tabular.lp.oracle import Oracle
from torchirl.tabular.solves import Systems

_CHEAP_FEATURES = 24
_CHEAP_STATES = 2500
_CHEAP_WORK = 200_000


def robust_regret(
    mdp: TabularMDP, demos: Demonstrations | Occupancy, policy: Policy, slack: float | None = None
) -> float:
    """The worst regret over all consistent experts and all rewards Φw with ‖w‖₁ ≤ 1.

    It costs two plans a feature. `slack` is as in `ROIL`, which minimises this figure.
    """
    consistent = Evidence(mdp, demos, "Robust regret").consistent(slack)
    if not isinstance(policy, TabularPolicy) or policy.probabilities.shape != mdp.shape:
        raise InputError(f"Robust regret needs a TabularPolicy that was made for this {mdp}.")
    oracle = Oracle(centred(mdp), consistent, Systems(mdp))
    features = oracle.mdp.features
    own = oracle.features(policy.probabilities)
    if not np.isfinite(own).all():
        raise InputError("At discount 1, robust regret needs a policy whose episodes end.")
    regrets = [0.0]
    for feature in range(features.count):
        reward = features.reward(np.eye(1, features.count, feature)[0])
        regrets += [oracle.maximise(sign * reward).bound - sign * own[feature] for sign in (1, -1)]
    return float(max(regrets))


def cheap_robust_regret(env: Any, demos: Any, policy: Policy) -> float | None:
    """Robust regret where it is defined and takes a fraction of a second, and otherwise None."""
    if not isinstance(env, TabularMDP):
        return None
    count = env.features.count
    if (
        count > _CHEAP_FEATURES
        or env.n_states > _CHEAP_STATES
        or count * env.transitions.nnz > _CHEAP_WORK
    ):
        return None
    try:
        return robust_regret(env, demos, policy)
    except TorchIRLError:
        return None
