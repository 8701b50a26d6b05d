"""The scores of the exact methods, with shipped settings."""

from functools import partial
from itertools import product

import numpy as np

import torchirl as ti
from benchmark.tables import heading, row, spread

TOY_TEXT = [
    *(
        ("FrozenLake-v1", {"map_name": size, "is_slippery": is_slippery})
        for size, is_slippery in product(["4x4", "8x8"], [True, False])
    ),
    ("CliffWalking-v1", {}),
    ("Taxi-v4", {}),
]
ROIL_C = {
    "color_grid": (ti.color_grid, 100),
    "driving": (ti.driving, 1000),
    "random_mdp": (partial(ti.random_mdp, features=20, expert_temperature=0), 1000),
}


def _scores(trainer, task, seed, shown=None, **settings):
    demos = task.demonstrate(seed=seed, **shown or {})
    return task.evaluate(trainer(task.env, demos, seed=seed, **settings).train().policy)


def mismatch(bench):
    seeds = bench.seed_range(10)
    heading("`robust_mce` on `objectworld`: the mean and range.", "α", "Score")
    for alpha in bench.cases(["auto", 1]):
        found = [_scores(ti.RobustMCE, ti.objectworld(seed=x), x, alpha=alpha) for x in seeds]
        row(alpha, spread([each.score for each in found], ".3f"))

    note = "The share of the gap between α = 1 and the expert that `alpha=auto` closes."
    columns = ["Noise 0.1", "Noise 0.2", "States alone, 0.1", "States alone, 0.2"]
    heading(note, "Task", "Reward", *columns, "Least gain in return, at noise 0 too")
    for make, reward in bench.cases(product([ti.two_danger, ti.gridworld], ["linear", "mlp"])):
        closed, gains = {}, []
        for actions, noise, seed in product([True, False], [0, 0.1, 0.2], seeds):
            case = ti.RobustMCE, make(expert={"noise": noise}), seed, {"actions": actions}
            plain, auto = (_scores(*case, reward=reward, alpha=alpha) for alpha in (1, "auto"))
            gain = auto.policy_return - plain.policy_return
            gains.append(gain / abs(plain.policy_return))
            if noise:
                share = gain / (plain.expert_return - plain.policy_return)
                closed.setdefault((actions, noise), []).append(share)
        cells = (spread(shares, ".0%") for shares in closed.values())
        row(f"`{make.__name__}`", f"`{reward}`", *cells, f"{min(gains):.1%}")


def fragments(bench):
    task, errors = ti.two_danger(), []
    for seed in bench.seed_range(40):
        demos = task.demonstrate(episodes=10_000, horizon=3, seed=seed)
        weights = ti.RobustMCE(task.env, demos, reward="linear").train().weights
        errors.append(np.array(list(weights.values())) / [-1, -5, -1] - 1)
    note = f"""10,000 fragments of three steps on `two_danger`. All the weights came within 5% in
        {(np.abs(errors).max(axis=1) <= 0.05).sum()} seeds of {len(errors)}."""
    heading(note, "Weight", "Mean error", "Standard deviation")
    for name, column in zip(weights, np.transpose(errors), strict=True):
        row(f"`{name}`", f"{column.mean():.1%}", f"{column.std():.1%}")


def toy_text(bench):
    heading("From 1,000 episodes: the mean score and its range.", "Task", "`mce`", "`robust_mce`")
    for id, kwargs in bench.cases(TOY_TEXT):
        task, seeds = ti.toy_text(id, kwargs), bench.seed_range(3)
        found = [[_scores(x, task, seed).score for seed in seeds] for x in (ti.MCE, ti.RobustMCE)]
        name = " ".join([id, *(f"{key}={value}" for key, value in kwargs.items())])
        row(name, *(spread(scores, ".3f") for scores in found))


def roil_c(bench):
    # Far from the seeds on which the method was designed.
    seeds = bench.seed_range(100, first=1000)
    heading("The mean score and its range.", "Task", "Samples", "On-policy", "Off-policy")
    for name, (make, samples) in bench.cases(ROIL_C.items()):
        samplings = [{"samples": samples, "off_policy": x} for x in (False, True)]
        found = [
            [_scores(ti.ROILC, make(seed=x), x, how).score for x in seeds] for how in samplings
        ]
        row(f"`{name}`", samples, *(spread(scores, ".3f") for scores in found))
