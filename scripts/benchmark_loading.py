"""Time `load_demos` on large logs against polars' bare read of the same file.

python scripts/benchmark_loading.py [--rows 10000000]
"""

import argparse
import resource
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from torchirl.data.demos import load_demos

LAYOUTS = ("text actions", "numbers only", "vectors", "interleaved", "shuffled")
EPISODE_LENGTH = 100


def write_log(path: Path, layout: str, rows: int) -> None:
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


def measure(read: Callable[[Path], Any], path: Path) -> tuple[float, float]:
    """The best of five times in seconds, and the first reading's peak memory in GB (on Linux)."""
    read(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return min(timeit.repeat(lambda: read(path), number=1, repeat=5)), peak


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that no measurement inherits another's memory."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    print(f"{'log':14}{'polars s':>10}{'ours s':>10}{'ratio':>8}{'peak GB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for layout in LAYOUTS:
            in_new_process(write_log, path, layout, rows)
            bare, _ = in_new_process(measure, pl.read_csv, path)
            ours, peak = in_new_process(measure, load_demos, path)
            print(f"{layout:14}{bare:10.2f}{ours:10.2f}{ours / bare:8.1f}{peak:10.2f}")


if __name__ == "__main__":
    main()
