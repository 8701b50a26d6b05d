"""Our exact fits."""

import math
from pathlib import Path

import numpy as np

import torchirl as ti
from benchmark.jobs.clock import timed
from benchmark.jobs.feature_gap import relative_gap


def export_two_danger(size, path):
    """As dense arrays. The peer has no unavailable actions, so those stay in place."""
    task = ti.two_danger(size)
    mdp = task.env
    transitions = mdp.transitions.toarray().reshape(*mdp.shape, -1)
    states, actions = np.nonzero(~mdp.available)
    transitions[states, actions, states] = 1
    arrays = {"features": mdp.features.matrix, "reward": task.reward[:, 0], "start": mdp.start}
    np.savez(path, transitions=transitions, **arrays)
    return {}


def mce(size, goal, seed):
    task = ti.two_danger(size)
    occupancy = task.expert_occupancy(actions=False)

    def gap():
        visits = ti.Planner(task.env).occupancy(trainer.result().policy.probabilities).sum(axis=1)
        return relative_gap(task.env.features.matrix, visits, occupancy.values)

    def fit(mdp):
        again = ti.MCE(mdp, occupancy, reward="linear", seed=seed)
        for _ in range(trainer.iterations):
            again.step()

    # A result caches work that the next step would use, so one run finds the number of steps and
    # a second, on a new model, is timed.
    trainer = ti.MCE(task.env, occupancy, reward="linear", seed=seed)
    trainer.train(lambda _: gap() <= goal)
    seconds = timed(fit, ti.two_danger(size).env)[0] if gap() <= goal else math.inf
    return {"seconds": seconds, "steps": trainer.iterations, "quality": gap()}


def rust(folder, discount, seed):
    demos = ti.load_demos(Path(folder, "decisions.csv"), columns={"episode": "bus"})
    tables = [Path(folder, name) for name in ("transitions.csv", "features.csv")]
    trainer_type = ti.MCE

    def fit(mdp):
        return trainer_type(mdp, demos, reward="linear", seed=seed).train()

    first, second = (timed(fit, ti.load_model(*tables, discount=discount))[0] for _ in range(2))
    return {"first_fit": first, "second_fit": second}


def roil(env, states, solver, seed):
    if env == "random_mdp":
        task = ti.random_mdp(states, expert_temperature=0, seed=seed)
    else:
        task = getattr(ti, env)(round(states**0.5), seed=seed)
    demos = task.demonstrate(samples=1000, off_policy=True, seed=seed)
    # This loads the modules and the compiled code.
    ti.ROIL(task.env, demos, solver=solver, max_iterations=1).train()
    seconds, result = timed(lambda: ti.ROIL(task.env, demos, solver=solver).train())
    return {"seconds": seconds, "status": result.status, "gap": result.gap}
