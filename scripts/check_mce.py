"""Scores MCE and robust MCE over many seeds, with shipped settings."""

import numpy as np

import torchirl as ti

SEEDS = range(10)


def fit(task, demos, **settings):
    return task.evaluate(ti.RobustMCE(task.env, demos, **settings).train().policy)


def spread(values, form):
    return f"{np.mean(values):{form}} ({np.min(values):{form}} to {np.max(values):{form}})"


def objectworld():
    for alpha in ("auto", 1):
        tasks = {seed: ti.objectworld(seed=seed) for seed in SEEDS}
        scores = [
            fit(task, task.demonstrate(seed=seed), alpha=alpha, seed=seed).score
            for seed, task in tasks.items()
        ]
        print(f"objectworld, alpha={alpha}: {spread(scores, '.3f')}")


def automatic_alpha(make, reward):
    closed, changes = {}, []
    for noise in (0, 0.1, 0.2):
        task = make(expert={"noise": noise})
        for actions in (True, False):
            for seed in SEEDS:
                demos = task.demonstrate(actions=actions, seed=seed)
                plain, auto = (
                    fit(task, demos, reward=reward, alpha=alpha, seed=seed) for alpha in (1, "auto")
                )
                gain = auto.policy_return - plain.policy_return
                changes.append(gain / abs(plain.policy_return))
                if noise:
                    share = gain / (plain.expert_return - plain.policy_return)
                    closed.setdefault((not actions, noise), []).append(share)
    cells = " | ".join(spread(closed[key], ".0%") for key in sorted(closed))
    print(f"| {make.__name__} | {reward} | {cells} | {min(changes):.1%} |", flush=True)


def fragments():
    task, errors = ti.two_danger(), []
    for seed in range(40):
        demos = task.demonstrate(episodes=10_000, horizon=3, seed=seed)
        weights = ti.RobustMCE(task.env, demos, reward="linear").train().weights
        errors.append(np.array(list(weights.values())) / [-1, -5, -1] - 1)
    within = (np.abs(errors).max(axis=1) <= 0.05).sum()
    print(f"Fragments: mean error {np.mean(errors, axis=0).round(3)}, standard deviation")
    print(f"  {np.std(errors, axis=0).round(3)}; all three within 5% in {within} seeds of 40")


if __name__ == "__main__":
    objectworld()
    fragments()
    for reward in ("linear", "mlp"):
        for make in (ti.two_danger, ti.gridworld):
            automatic_alpha(make, reward)
