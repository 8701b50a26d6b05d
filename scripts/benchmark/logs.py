"""Models to draw logs from, and the models that those logs alone give."""

import numpy as np
import polars as pl

import torchirl as ti


def estimated(task, demos):
    """As `env=tables` estimates it, with the task's features."""
    mdp, matrix = task.env, task.env.features.dense()
    keys = {"state": np.arange(mdp.n_states)}
    if mdp.features.by_action:
        keys = dict(zip(("state", "action"), np.indices(mdp.shape).reshape(2, -1), strict=True))
    features = pl.DataFrame(keys | dict(zip(mdp.features.names, matrix.T, strict=True)))
    return ti.load_model(features=features, discount=mdp.discount, demos=demos)


def true_weights(task):
    features = task.env.features
    rewards = task.reward.ravel() if features.by_action else task.reward[:, 0]
    return np.linalg.lstsq(features.dense(), rewards)[0]


def wear_model(size, kept=0.0):
    """Transitions and features of an engine that wears, and keeps a share of it when repaired."""
    wear, transitions = np.arange(size), np.zeros((size, 2, size))
    for action, before in enumerate([wear, (kept * wear).astype(int)]):
        for rise, chance in enumerate([0.4, 0.5, 0.1]):
            transitions[wear, action, np.minimum(before + rise, size - 1)] += chance
    features = np.zeros((size, 2, 2))
    features[:, 1, 0], features[:, :, 1] = -1, -wear[:, None] / size
    return transitions, features


def bus(kept=0.0):
    transitions, features = wear_model(40, kept)
    mdp = ti.TabularMDP(transitions, 0.95, features=features, start=np.eye(40)[0])
    return _task(mdp, [6, 1])


def dense():
    rng = np.random.default_rng(0)
    transitions = rng.dirichlet(np.full(30, 0.2), (30, 3))
    return _task(ti.TabularMDP(transitions, 0.9, features=rng.normal(size=(30, 3))), [1, -1, 0.5])


def exogenous():
    """No action changes the next state, so the feature of the state alone is unidentified."""
    rng = np.random.default_rng(0)
    transitions = rng.dirichlet(np.full(20, 0.3), (20, 1)).repeat(2, axis=1)
    features = np.zeros((20, 2, 3))
    features[:, 1, 0], features[:, 1, 1] = 1, rng.normal(size=20)
    features[:, :, 2] = rng.normal(size=(20, 1))
    return _task(ti.TabularMDP(transitions, 0.9, features=features), [0.5, 1, 1])


def _task(mdp, weights):
    return ti.TabularTask(mdp, mdp, mdp, mdp.features.reward(np.array(weights, dtype=float)))
