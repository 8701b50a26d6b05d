"""Judging a policy without a true reward: how well it predicts choices that it was not shown."""

from typing import Any

import numpy as np

from torchirl.core.arrays import Array, normalise_rows, row_sum
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import Policy, TabularPolicy
from torchirl.tabular.steps import Steps

# A choice that a policy rules out costs this, not infinity, so that the other choices still count.
_LEAST_CHANCE = 1e-12


def choice_scores(
    env: Any, policy: Policy, demos: Demonstrations, trained_on: Demonstrations | None = None
) -> dict[str, float]:
    """How well a policy predicts the actions in `demos`. It needs no true reward.

    It gives the log-likelihood a step and the accuracy; for continuous actions, the RMS error.
    The baseline ignores the state, and acts as often each way as `trained_on` (or `demos`) does.
    """
    if demos.actions is None:
        raise InputError(f"Judging choices needs actions, and {demos.source} has none.")
    if trained_on is None or trained_on.actions is None:
        trained_on = demos
    if isinstance(env, TabularMDP) and isinstance(policy, TabularPolicy):
        own, baseline = _tabular(env, policy, demos, trained_on)
    else:
        own, baseline = _neural(env, policy, demos, trained_on)
    return own | {f"baseline_{name}": value for name, value in baseline.items()}


_Both = tuple[dict[str, float], dict[str, float]]


def _tabular(
    mdp: TabularMDP, policy: TabularPolicy, demos: Demonstrations, shown: Demonstrations
) -> _Both:
    # An estimated model lacks the pairs that its own log avoided, which others may yet choose.
    steps = Steps(mdp, demos, any_action=mdp.shunned is not None)
    seen = Steps(mdp, shown, any_action=True)
    assert steps.actions is not None and seen.actions is not None
    uses = np.bincount(seen.actions, minlength=mdp.n_actions)
    tables = [policy.probabilities, normalise_rows(mdp.available * (uses + 0.5))]
    if mdp.shunned is not None:
        # Together they get the chance of an event that so many visits have not shown.
        visits = np.bincount(seen.states, minlength=mdp.n_states)
        surprise = normalise_rows(mdp.shunned) * 0.5 / (np.maximum(visits, 1)[:, None] + 1)
        tables = [table * (1 - row_sum(surprise)[:, None]) + surprise for table in tables]
    own, baseline = (
        _discrete(table[steps.states, steps.actions], _modes(table)[steps.states, steps.actions])
        for table in tables
    )
    return own, baseline


def _modes(chances: Array) -> Array:
    """How often each column is a row's likeliest, if ties are split."""
    return normalise_rows(chances >= (1 - 1e-9) * chances.max(axis=1, keepdims=True))


def _neural(env: Any, policy: Any, demos: Demonstrations, shown: Demonstrations) -> _Both:
    import torch

    from torchirl.envs.conform import conform
    from torchirl.envs.simulated import as_env
    from torchirl.models.distributions import Continuous

    env = as_env(env)
    demos, shown = conform(demos, env), conform(shown, env)
    assert demos.actions is not None and shown.actions is not None
    parts = np.array_split(np.arange(len(demos)), len(demos) // 4096 + 1)
    with torch.no_grad():
        log_densities = np.concatenate(
            [policy.log_prob(demos.observations[part], demos.actions[part]) for part in parts]
        )
        modes = np.concatenate([policy.act(demos.observations[part]) for part in parts])
    actions, seen, modes = (x.reshape(len(x), -1) for x in (demos.actions, shown.actions, modes))

    if not isinstance(policy.head, Continuous):
        _, codes = np.unique(np.concatenate([actions, seen]), axis=0, return_inverse=True)
        taken, counts = (
            codes[: len(actions)],
            np.bincount(codes[len(actions) :], minlength=codes.max() + 1) + 0.5,
        )
        own = _discrete(np.exp(log_densities), (modes == actions).all(axis=1))
        return own, _discrete(counts[taken] / counts.sum(), _modes(counts[None])[0, taken])

    # The policy's density is over actions scaled to ±1, so the baseline's must be too.
    radius = policy.head.radius.numpy()
    spread = seen.std(axis=0) / radius + 1e-6
    deviations = (actions - seen.mean(axis=0)) / radius / spread
    normal = -(deviations**2 / 2 + np.log(spread * np.sqrt(2 * np.pi))).sum(axis=1)
    return _continuous(log_densities, modes - actions), _continuous(
        normal, seen.mean(axis=0) - actions
    )


def _discrete(chances: Array, is_right: Array) -> dict[str, float]:
    log_chances = np.log(np.maximum(chances, _LEAST_CHANCE))
    return {"log_likelihood": float(log_chances.mean()), "accuracy": float(is_right.mean())}


def _continuous(log_densities: Array, errors: Array) -> dict[str, float]:
    return {
        "log_likelihood": float(log_densities.mean()),
        "error": float(np.square(errors).mean() ** 0.5),
    }
