"""Writing and reading a large log."""

import numpy as np
import polars as pl

import torchirl as ti
from benchmark.jobs.clock import peak_megabytes, timed

EPISODE_LENGTH = 100


def write(path, layout, rows):
    rng = np.random.default_rng(0)
    episode, time = np.divmod(np.arange(rows), EPISODE_LENGTH)
    log = pl.DataFrame({"episode": episode, "time": time})
    if layout == "vectors":
        names = ["obs_0", "obs_1", "obs_2", "action"]
        log = log.with_columns(pl.Series(name, rng.normal(size=rows).round(4)) for name in names)
    else:
        actions = pl.Series([0, 1, 2] if layout == "numbers only" else ["keep", "repair", "sell"])
        log = log.with_columns(
            state=rng.integers(10_000, size=rows), action=actions.gather(rng.integers(3, size=rows))
        )
    if layout == "interleaved":
        log = log.sort("time", "episode")
    if layout == "shuffled":
        log = log.sample(fraction=1, shuffle=True, seed=0)
    log.write_csv(path)
    return {}


def read(path, is_bare):
    reader = pl.read_csv if is_bare else ti.load_demos
    reader(path)
    return {"peak": peak_megabytes(), "seconds": min(timed(reader, path)[0] for _ in range(5))}
