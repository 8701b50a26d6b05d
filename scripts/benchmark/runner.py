"""Runs each measurement in a process and a folder of its own, and takes medians."""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.peers import ROOT, interpreter

_THREAD_LIMITS = [f"{name}_NUM_THREADS" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")]
_RSS_A_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class MeasurementError(Exception):
    pass


@dataclass(frozen=True)
class Bench:
    """The command's options, and a folder for files that jobs hand to each other."""

    data: Path
    repeats: int
    threads: int
    cap: float
    max_states: int
    full: bool
    scratch: Path
    #: CPU seconds survive a busy machine, but would hide the gain from threads.
    by_wall_clock: bool

    def job(self, name, *, peer=None, **arguments):
        """The figures of `name`, a function in `jobs` such as "ours.imitate"."""
        python = interpreter(peer) if peer else sys.executable
        return self.process(python, "benchmark.jobs", name, json.dumps(arguments, default=str))

    def process(self, python, module, *arguments):
        """The run/result.json that a module writes, with its whole seconds and peak memory."""
        variables = {
            **os.environ,
            **dict.fromkeys([*_THREAD_LIMITS, "POLARS_MAX_THREADS"], str(self.threads)),
            "PYTHONPATH": str(ROOT / "scripts"),
            "BENCH_CLOCK": "wall" if self.by_wall_clock else "cpu",
            "BENCH_LAUNCHED": str(launched := time.time()),
        }
        command = [python, "-m", module, *arguments]
        with TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
            with subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log) as p:
                if hasattr(os, "sched_setaffinity"):
                    # JAX has no setting that limits all of its threads.
                    os.sched_setaffinity(p.pid, sorted(os.sched_getaffinity(0))[-self.threads :])
                _, status, usage = os.wait4(p.pid, 0)
            elapsed = time.time() - launched
            if status:
                log.seek(0)
                raise MeasurementError(f"{' '.join(arguments)} failed:\n{log.read()[-3000:]}")
            figures = json.loads(Path(folder, "run/result.json").read_text())
        whole = elapsed if self.by_wall_clock else usage.ru_utime + usage.ru_stime
        return {**figures, "whole": whole, "megabytes": usage.ru_maxrss / _RSS_A_MEGABYTE}

    def medians(self, name, *, allowance=math.inf, **arguments):
        """Of a job, over seeds 0, 1, 2 and so on."""
        return self.repeat(lambda seed: self.job(name, seed=seed, **arguments), allowance)

    def repeat(self, measure, allowance=math.inf):
        """The median of each figure of `measure(seed)`, and the number of `runs`.

        Repeats end early once most would be `capped` whatever the rest did or, without --full,
        once they have taken `allowance` seconds.
        """
        runs = []
        for seed in range(self.repeats):
            runs.append(measure(seed))
            is_settled = sum(run.get("capped", 0) for run in runs) > self.repeats / 2
            if is_settled or (not self.full and sum(run["whole"] for run in runs) > allowance):
                break
        return {key: _median([run[key] for run in runs]) for key in runs[0]} | {"runs": len(runs)}


def _median(values):
    """For anything but numbers, the first run speaks for all."""
    is_numeric = all(isinstance(value, int | float) for value in values)
    return statistics.median(values) if is_numeric else values[0]
