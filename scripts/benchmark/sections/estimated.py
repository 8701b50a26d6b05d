"""`mce` from a log alone, so with estimated transitions."""

from functools import partial

import numpy as np

import torchirl as ti
from benchmark import logs
from benchmark.tables import heading, row, spread

RUST = {"replacement_cost": (10.075, 1.582), "mileage_cost": (2.293, 0.639)}
# The model, and each log's episodes and their horizon.
MODELS = {
    "Random, 30 states": (partial(ti.random_mdp, 30), 250, 20),
    "Random, 30 states, a longer log": (partial(ti.random_mdp, 30), 2500, 20),
    "Dense, 30 states": (logs.dense, 250, 20),
    "Engine wear, 40 states": (logs.bus, 50, 100),
    "Engine wear, half kept by a repair": (partial(logs.bus, 0.5), 50, 100),
    "Exogenous states": (logs.exogenous, 250, 20),
    "5 × 5 `two_danger`, noise 0.2": (partial(ti.two_danger, 5, 0.2), 250, 20),
    "5 × 5 `two_danger`, deterministic": (partial(ti.two_danger, 5), 250, 20),
}
COVERAGE = """Many logs of one model. Each weight of each log either gets a 95% interval or is
    declined one. Coverage is of the intervals given, and by weight of those given in most logs."""


def estimated(bench):
    _recovery(bench)
    _coverage(bench)
    _rust(bench)


def _fit(task, **shown):
    demos = task.demonstrate(**shown)
    return ti.MCE(logs.estimated(task, demos), demos).train()


def _misses(task, result):
    return np.array(list(result.weights.values())) - logs.true_weights(task)


def _recovery(bench):
    scores, errors = [], []
    for seed in bench.seed_range(10):
        task = ti.random_mdp(seed=seed)
        result = _fit(task, seed=seed)
        scores.append(task.evaluate(result.policy).score)
        errors.append(
            np.linalg.norm(_misses(task, result)) / np.linalg.norm(logs.true_weights(task))
        )
    heading("`random_mdp`'s default log: the mean and range.", "Score", "‖ŵ − w‖ / ‖w‖")
    row(spread(scores, ".3f"), spread(errors, ".1%"))


def _coverage(bench):
    heading(COVERAGE, "Model", "Rows", "Logs with errors", "Weights", "Coverage", "By weight")
    for name, (make, episodes, horizon) in bench.cases(MODELS.items()):
        task, seeds = make(), bench.seed_range(200)
        # Each weight's miss, in standard errors.
        misses = np.full((len(seeds), len(logs.true_weights(task))), np.nan)
        for seed in seeds:
            result = _fit(task, episodes=episodes, horizon=horizon, seed=seed)
            if result.std_errors:
                errors = np.array(list(result.std_errors.values()), dtype=float)
                misses[seed] = _misses(task, result) / errors
        given, covered = ~np.isnan(misses), abs(misses) <= 1.96
        usual = given.mean(axis=0) > 0.5
        by_weight = covered.sum(axis=0)[usual] / given.sum(axis=0)[usual]
        row(
            name,
            episodes * horizon,
            f"{given.any(axis=1).mean():.1%}",
            f"{given.mean():.1%}",
            f"{covered.sum() / given.sum():.1%}" if given.any() else None,
            f"{by_weight.min():.1%} to {by_weight.max():.1%}" if usual.any() else None,
        )


def _rust(bench):
    demos = ti.load_demos(bench.file("rust_bus/decisions.csv"), columns={"episode": "bus"})
    model = ti.load_model(
        features=bench.file("rust_bus/features.csv"), discount=0.9999, demos=demos
    )
    result = ti.MCE(model, demos).train()
    heading("Rust's log alone, with standard errors.", "Weight", "Ours", "Table IX")
    for name, published in RUST.items():
        ours = result.weights[name], result.std_errors[name]
        row(f"`{name}`", *(f"{weight:.3f} ({error:.3f})" for weight, error in (ours, published)))
