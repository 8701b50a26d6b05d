"""Slow, dense and plain versions of the mathematics, sharing no code with the library."""

import numpy as np

import torchirl as ti
from torchirl.envs.tabular.task import TabularTask


def random_model(seed, discount=0.7, states=7, actions=3, terminals=1, by_action=False):
    """A small model with unavailable actions, terminal states and zeros in its start."""
    rng = np.random.default_rng(seed)
    transitions = rng.random((states, actions, states)) * (
        rng.random((states, actions, states)) < 0.5
    )
    transitions[:, :, -1] += 0.2
    transitions /= transitions.sum(axis=2, keepdims=True)
    transitions[:, 1:][rng.random((states, actions - 1)) < 0.25] = 0
    transitions[states - terminals :] = 0
    start = rng.random(states) * (np.arange(states) != 1) * transitions.any(axis=(1, 2))
    features = rng.normal(size=(states, actions, 3) if by_action else (states, 3))
    return ti.TabularMDP(transitions, discount, features=features, start=start / start.sum())


def dense(mdp):
    return mdp.transitions.toarray().reshape(*mdp.shape, -1)


def value_iteration(mdp, reward, temperature=1.0, alpha=1.0, opponent_temperature=0.0):
    """The value, the player and the opponent, state by state."""
    transitions, value = dense(mdp), np.zeros(mdp.n_states)
    while True:
        updated, player, opponent = np.zeros(mdp.n_states), *np.zeros((2, *mdp.shape))
        for state in np.flatnonzero(mdp.terminal):
            updated[state] = reward[state, 0] if np.ptp(reward[state]) == 0 else 0.0
        for state in np.flatnonzero(~mdp.terminal):
            offered = mdp.available[state]
            ahead = mdp.discount * transitions[state, offered] @ value
            best, player[state, offered] = _choose(
                reward[state, offered] + alpha * ahead, temperature
            )
            worst, opponent[state, offered] = _choose(-ahead, opponent_temperature)
            worst -= opponent_temperature * np.log(offered.sum())
            updated[state] = best - (1 - alpha) * worst
        if np.abs(updated - value).max() < 1e-13:
            return updated, player, opponent
        value = updated


def _choose(scores, temperature):
    if temperature == 0:
        best = scores >= scores.max() - 1e-12
        return scores.max(), best / best.sum()
    top = scores.max()
    total = top + temperature * np.log(np.exp((scores - top) / temperature).sum())
    return total, np.exp((scores - total) / temperature)


def summed_visits(mdp, policy, steps=2000):
    """Σ γ^t P(s_t = s), one step at a time."""
    chain = np.einsum("sa,sat->st", policy, dense(mdp))
    present, total = mdp.start.copy(), np.zeros(mdp.n_states)
    for _ in range(steps):
        total += present
        present = mdp.discount * present @ chain
    return total


def central_differences(function, point, step=1e-5):
    shifts = step * np.eye(len(point))
    return np.array([(function(point + e) - function(point - e)) / (2 * step) for e in shifts])


def episodes_of(mdp, reward, episodes=50, horizon=6, seed=0):
    """Episodes of the soft-optimal policy."""
    task = TabularTask(mdp, mdp, mdp, reward)
    return task.demonstrate(episodes=episodes, horizon=horizon, seed=seed)
