"""GAIL's training time, beside another checkout's."""

import statistics

from benchmark.peers import ROOT
from benchmark.runner import MeasurementError
from benchmark.tables import heading, row

NOTE = """GAIL with PPO on the built-in expert's episodes, without start-up. The two checkouts take
    turns, and the ratio is the median of this one's time over the baseline's."""
HOPPER = {"steps": 50_000, "envs": 32, "rollout": 64, "minibatch": 256, "learning_rate": 0.0015}
HOPPER |= {"discount": 0.99, "epochs": 5, "trace_decay": 0.95}
# The episodes shown, and the settings of PPO and of GAIL.
CASES = {"pendulum": (10, {}, {}), "hopper": (4, HOPPER, {"learning_rate": 0.003, "penalty": 0.1})}


def release(bench):
    if bench.baseline is None or not (bench.baseline / "torchirl").is_dir():
        raise MeasurementError("This section needs --baseline, another checkout of torchirl.")
    heading(NOTE, "Task", "Baseline", "This checkout", "Ratio", "Runs")
    for env, (episodes, ppo, gail) in CASES.items():
        work = {"env": env, "episodes": episodes, "gail": gail}
        work["ppo"] = ppo | {"steps": 4096} if bench.quick else ppo
        pairs = [
            [
                bench.job("our_sampled.gail", checkout=checkout, seed=seed, **work)["seconds"]
                for checkout in (bench.baseline, ROOT)
            ]
            for seed in bench.seed_range()
        ]
        ratio = statistics.median(ours / theirs for theirs, ours in pairs)
        row(f"`{env}`", *map(statistics.median, zip(*pairs, strict=True)), ratio, len(pairs))
