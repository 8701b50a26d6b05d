"""A recovered tabular reward, in another model."""

from typing import Any

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import TabularReward

# A dead end costs so many times what the worst whole episode could.
_DEAD_END = 100


def transferred(saved: Any, mdp: TabularMDP) -> Array:
    """(S, A) by the names of its features, or else by label."""
    if not isinstance(saved, TabularReward):
        raise InputError(
            "reward must be one that a tabular run recovered: reward=saved reward.run=RUN."
        )
    table = _by_label(saved, mdp) if saved.features is None else _by_features(saved, mdp)
    return table if saved.pays_endings else table * ~mdp.terminal[:, None]


def dead_ends(saved: TabularReward | None, mdp: TabularMDP, endings: Any) -> Array:
    """(S,) the states without actions that are no endings: not named, or not so in the fit."""
    if endings is not None:
        named = np.isin(np.arange(mdp.n_states), mdp.states.index(np.ravel(endings)))
        for state in np.flatnonzero(named & ~mdp.terminal):
            raise InputError(
                f"endings names state {mdp.states[state]!r}, which has actions. Delete its "
                "transitions, or leave it out."
            )
        return mdp.terminal & ~named
    if saved is None or saved.terminal is None:
        return np.zeros(mdp.n_states, dtype=bool)
    in_fit = saved.states.find(mdp.states.values)
    was_ending = (in_fit >= 0) & saved.terminal[in_fit]
    unexplained = mdp.terminal & ~was_ending & ~_made_endings(saved, mdp, in_fit)
    stuck = unexplained & (in_fit >= 0)
    if (unknown := unexplained & ~stuck).any() and (mdp.terminal & ~unexplained).any():
        raise InputError(
            f"The states {checks.listing(mdp.states.values[unknown])} have no actions, and were "
            "not in the fit, so they may be endings or dead ends. Name all the endings in "
            "algo.endings=[...]; the others are dead ends."
        )
    if saved.terminal.any() and stuck.any() and (stuck == mdp.terminal).all():
        raise InputError(
            f"The states {checks.listing(mdp.states.values[stuck])} have no actions, but were no "
            "endings in the fit, and none of its endings is left. Name the new ones in "
            "algo.endings=[...]; the others are dead ends."
        )
    return stuck


def _made_endings(saved: TabularReward, mdp: TabularMDP, in_fit: Array) -> Array:
    """(S,) the states that have been given a feature of endings alone, as a moved goal has."""
    features = mdp.features
    if saved.features is None or not saved.pays_endings or not features.endings.any():
        return np.zeros(mdp.n_states, dtype=bool)
    sizes = abs(features.matrix)
    is_of_endings = (features.to_rows(mdp.available) @ sizes == 0).astype(float)
    is_marked = features.to_pairs(sizes @ is_of_endings)[:, 0] > 0
    # A link that merely lost its exits may be the only one with a toll, but is worth what it was.
    worth = mdp.terminal_values(transferred(saved, mdp))
    is_unchanged = (in_fit >= 0) & np.isclose(saved.table[in_fit], worth[:, None]).any(axis=1)
    return is_marked & ~is_unchanged


def avoiding(stuck: Array, mdp: TabularMDP, reward: Array, temperature: float) -> Array:
    """(S, A) the reward, with a cost for these states that outweighs all else."""
    horizon = mdp.n_states if mdp.discount == 1 else 1 / (1 - mdp.discount)
    step = np.abs(reward).max() + temperature * np.log(mdp.n_actions)
    return np.where(stuck[:, None], -_DEAD_END * horizon * (step or 1.0), reward)


def _by_label(saved: TabularReward, mdp: TabularMDP) -> Array:
    states = saved.states.index(mdp.states.values)
    if saved.values.ndim == 1:
        return np.broadcast_to(saved.values[states, None], mdp.shape)
    return saved.values[np.ix_(states, saved.actions.index(mdp.actions.values))]


def _by_features(saved: TabularReward, mdp: TabularMDP) -> Array:
    names, fitted = mdp.features.names, saved.features or []
    if set(names) != set(fitted):
        raise InputError(
            f"The reward was fitted to the features {checks.listing(fitted)}, but this "
            f"model has {checks.listing(names)}. Keep the features, and change only their values."
        )
    columns = mdp.features.matrix[:, [names.index(name) for name in fitted]]
    if saved.parameters.keys() == {"weights"}:
        return mdp.features.to_pairs(columns @ saved.parameters["weights"])
    from torchirl.models.feature_reward import saved_values

    return mdp.features.to_pairs(saved_values(saved.parameters, columns) * mdp.features.used)
