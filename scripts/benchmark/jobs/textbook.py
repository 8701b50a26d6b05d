"""Robust MCE on `lake`: ours, and the textbook schedule."""

import numpy as np

import torchirl as ti
from benchmark.jobs.clock import timed


def ours(noise, alpha, goal, seed):
    mdp, occupancy = _lake(noise)

    def fit():
        trainer = ti.RobustMCE(mdp, occupancy, reward="linear", alpha=alpha, seed=seed)
        return trainer.train(lambda metrics: metrics["feature_gap"] <= goal).feature_gap

    fit()
    seconds, gap = timed(fit)
    return {"seconds": seconds, "gap": gap}


def schedule(noise, alpha, steps):
    mdp, occupancy = _lake(noise)
    seconds, gap = timed(_adam, mdp, occupancy.values, alpha, steps)
    return {"seconds": seconds, "gap": gap}


def _lake(noise):
    task = ti.gridworld("lake", expert={"noise": noise})
    return task.env, task.expert_occupancy(actions=False)


def _adam(mdp, expert_visits, alpha, steps):
    """Each step has value iteration from zero to 1e-10. Returns the feature gap."""
    transitions = mdp.transitions.toarray().reshape(*mdp.shape, -1)
    barrier = np.where(mdp.available, 0.0, -np.inf)

    def gradient_at(reward):
        value, change = np.zeros(mdp.n_states), np.inf
        while change > 1e-10:
            ahead = mdp.discount * (transitions @ value)
            q = reward[:, None] + alpha * ahead + barrier
            top = q.max(axis=1)
            best = top + np.log(np.exp(q - top[:, None]).sum(axis=1))
            updated = best + (1 - alpha) * (ahead - barrier).min(axis=1)
            value, change = updated, np.abs(updated - value).max()
        opponent = np.eye(mdp.n_actions)[(ahead - barrier).argmin(axis=1)]
        mix = alpha * np.exp(q - best[:, None]) + (1 - alpha) * opponent
        chain = np.einsum("sa,sat->ts", mix, transitions)
        visits = np.linalg.solve(np.eye(mdp.n_states) - mdp.discount * chain, mdp.start)
        return (1 - mdp.discount) * (visits - expert_visits)

    reward, mean, square = np.zeros((3, mdp.n_states))
    for step in range(1, steps + 1):
        gradient = gradient_at(reward)
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.99 * square + 0.01 * gradient**2
        reward -= 0.5 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return np.abs(gradient_at(reward)).max()
