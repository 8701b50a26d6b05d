"""Times robust MCE-IRL on `lake` beside the textbook schedule, and weighs a 100,000-state fit."""

import resource
import statistics
import time

import numpy as np

import torchirl as ti
from torchirl.core.threads import one_blas_thread

# The expert's noise, and the α that suits it.
CASES = [(0.0, 1.0), (0.1, 0.95), (0.2, 0.9)]


def textbook_fit(mdp, expert_visits, alpha):
    """200 Adam steps, each with value iteration from zero to 1e-10. Returns the feature gap."""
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
    for step in range(1, 201):
        gradient = gradient_at(reward)
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.99 * square + 0.01 * gradient**2
        reward -= 0.5 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return np.abs(gradient_at(reward)).max()


def default_fit(mdp, occupancy, alpha, until_gap=0.0):
    trainer = ti.RobustMCE(mdp, occupancy, reward="linear", alpha=alpha)
    return trainer.train(lambda metrics: metrics["feature_gap"] <= until_gap).feature_gap


def timed(repeats, function, *arguments):
    """The median CPU seconds, and the function's value."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        value = function(*arguments)
        seconds.append(time.process_time() - started)
    return statistics.median(seconds), value


def main():
    for noise, alpha in CASES:
        task = ti.gridworld("lake", expert={"noise": noise})
        occupancy = task.expert_occupancy(actions=False)
        slow, slow_gap = timed(1, textbook_fit, task.env, occupancy.values, alpha)
        print(f"lake, expert noise {noise}, alpha {alpha}")
        print(f"  textbook        {slow:8.3f} s  gap {slow_gap:.1e}")
        for name, until_gap in (("to that gap", slow_gap), ("to convergence", 0.0)):
            fast, gap = timed(9, default_fit, task.env, occupancy, alpha, until_gap)
            print(f"  {name:<14}  {fast:8.3f} s  gap {gap:.1e}  {slow / fast:,.0f} times faster")

    task = ti.two_danger(size=317, expert={"noise": 0.1})
    result = ti.RobustMCE(task.env, task.demonstrate(), reward="linear").train()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"two_danger, {task.env.n_states:,} states: {result.status} in {result.seconds:.1f} s")
    print(f"  peak memory of the process: {peak:.0f} MB")


if __name__ == "__main__":
    with one_blas_thread():
        main()
