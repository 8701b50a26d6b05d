"""Check ROIL's published pattern on both 40×40 tasks, and roil_c's scores from few samples."""

import argparse
import sys
from functools import partial
from itertools import product

import numpy as np

import torchirl as ti

ALGORITHMS = {
    "lpal": ti.LPAL,
    "tabular_gail": ti.TabularGAIL,
    "nbc": ti.NBC,
    "roil": ti.ROIL,
    "roil_p": ti.ROILP,
    "roil_c": ti.ROILC,
}
# Their policies take the demonstrated actions, so none may have less robust regret than ROIL's.
CONSISTENT = ("nbc", "roil_p", "roil_c", "expert")
SAMPLES = (100, 1000, 10_000)
SAMPLINGS = {"on-policy": False, "off-policy": True}
TASKS = {
    "color_grid": ti.color_grid,
    "driving": ti.driving,
    "random_mdp": partial(ti.random_mdp, features=20, expert_temperature=0),
}
TARGETS = {"color_grid": (100, 0.97), "driving": (1000, 0.95), "random_mdp": (1000, 0.95)}


def trial(env: str, sampling: str, samples: int, seed: int, names: list[str]) -> tuple:
    """The task, its demonstrations, and the policy of each algorithm."""
    task = TASKS[env](seed=seed)
    demos = task.demonstrate(samples=samples, off_policy=SAMPLINGS[sampling], seed=seed)
    policies = {}
    for name in names:
        settings = {"seed": seed} if name in ("roil_p", "roil_c") else {}
        policies[name] = ALGORITHMS[name](task.env, demos, **settings).train().policy
    return task, demos, policies


def verdict(claim: str, holds: bool) -> bool:
    print(f"  {'ok' if holds else 'FAILED'}: {claim}", flush=True)
    return holds


def check_pattern(env: str, sampling: str, seeds: range) -> bool:
    scores = {name: np.zeros((len(SAMPLES), len(seeds))) for name in ALGORITHMS}
    regrets = {name: np.zeros((len(SAMPLES), len(seeds))) for name in [*ALGORITHMS, "expert"]}
    for (row, samples), (column, seed) in product(enumerate(SAMPLES), enumerate(seeds)):
        task, demos, policies = trial(env, sampling, samples, seed, list(ALGORITHMS))
        for name, policy in policies.items():
            scores[name][row, column] = task.evaluate(policy).score
        for name, policy in {**policies, "expert": task.expert}.items():
            regrets[name][row, column] = ti.robust_regret(task.env, demos, policy)

    print(f"{env}, {sampling}: mean score and robust regret at {SAMPLES} samples")
    for name in ALGORITHMS:
        score = " / ".join(f"{mean:5.2f}" for mean in scores[name].mean(axis=1))
        regret = " / ".join(f"{mean:.4g}" for mean in regrets[name].mean(axis=1))
        print(f"  {name:<13} {score}    {regret}")
    rivals = np.min([regrets[name] for name in CONSISTENT], axis=0)
    roil, lpal = scores["roil"].mean(axis=1), scores["lpal"].mean(axis=1)
    claims = {
        "ROIL's score rises with the samples": (np.diff(roil) > 0).all(),
        "ROIL's robust regret falls": (np.diff(regrets["roil"].mean(axis=1)) < 0).all(),
        "no consistent policy has less": (regrets["roil"] <= rivals * (1 + 1e-6) + 1e-7).all(),
    }
    if SAMPLINGS[sampling]:
        claims["LPAL stays below 0.5"] = lpal.max() < 0.5
    return sum(not verdict(*claim) for claim in claims.items()) == 0


def check_roil_c(env: str, sampling: str, seeds: range) -> bool:
    samples, target = TARGETS[env]
    trials = (trial(env, sampling, samples, seed, ["roil_c"]) for seed in seeds)
    scores = np.array([task.evaluate(policies["roil_c"]).score for task, _, policies in trials])
    claim = (
        f"roil_c on {env}, {samples} {sampling}: mean {scores.mean():.4f}, least "
        f"{scores.min():.4f}, {np.count_nonzero(scores < target)} of {len(seeds)} below {target}"
    )
    return verdict(claim, scores.mean() >= target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["pattern", "roil_c"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    check, envs = {
        "pattern": (check_pattern, ["color_grid", "driving"]),
        "roil_c": (check_roil_c, list(TARGETS)),
    }[options.check]
    outcomes = [check(env, sampling, seeds) for env, sampling in product(envs, SAMPLINGS)]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
