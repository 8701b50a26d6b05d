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
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from benchmark.peers import ROOT, interpreter
from benchmark.sections import SECTIONS

_THREAD_LIMITS = [f"{name}_NUM_THREADS" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")]
_RSS_A_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10
_REPEATS = 5


class MeasurementError(Exception):
    pass


@dataclass(frozen=True)
class Bench:
    """The command's options, and a folder for files that jobs hand to each other."""

    data: Path | None
    seeds: int | None
    quick: bool
    threads: int
    full: bool
    cap: float
    max_states: int
    baseline: Path | None
    algos: list[str] | None
    tasks: list[str] | None
    steps: int | None
    one_episode: bool
    presets: list[str] | None
    sweeps: Path | None
    scratch: Path
    #: CPU seconds survive a busy machine, but would hide the gain from threads.
    by_wall_clock: bool

    def seed_range(self, usual=_REPEATS, first=0):
        return range(first, first + (self.seeds or (1 if self.quick else usual)))

    def cases(self, cases):
        """Under --quick, only the first."""
        return list(cases)[: 1 if self.quick else None]

    def chosen(self, given, known, usual=None):
        """The names that an option gave, or else the `usual` ones among the `known`."""
        for name in set(given or ()) - set(known):
            raise MeasurementError(f"There is no {name} here. Choose from {', '.join(known)}.")
        return given or self.cases(usual or known)

    def file(self, name):
        if self.data is None or not (self.data / name).exists():
            raise MeasurementError(f"This section needs --data, a folder that holds {name}.")
        return self.data / name

    def limits(self):
        """The environment variables that hold every library to --threads."""
        return dict.fromkeys([*_THREAD_LIMITS, "POLARS_MAX_THREADS"], str(self.threads))

    def command(self, *overrides):
        """The record of a training command."""
        return self._process("torchirl.train", *overrides, "hydra.run.dir=run")

    def job(self, name, *, peer=None, checkout=ROOT, **arguments):
        """The figures of `name`, a function in `jobs` such as "our_sampled.imitate"."""
        given = json.dumps(arguments, default=str)
        return self._process("benchmark.jobs", name, given, peer=peer, checkout=checkout)

    def medians(self, name, *, allowance=math.inf, **arguments):
        """Of a job, over seeds 0, 1, 2 and so on."""
        return self.repeat(lambda seed: self.job(name, seed=seed, **arguments), allowance)

    def repeat(self, measure, allowance=math.inf):
        """The median of each figure of `measure(seed)`, and the number of `runs`.

        Repeats end early once most would be `capped` whatever the rest did or, without --full,
        once they have taken `allowance` seconds.
        """
        runs, seeds = [], self.seed_range()
        for seed in seeds:
            runs.append(measure(seed))
            is_settled = sum(run.get("capped", 0) for run in runs) > len(seeds) / 2
            if is_settled or (not self.full and sum(run["whole"] for run in runs) > allowance):
                break
        return medians_of(runs)

    def _process(self, module, *arguments, peer=None, checkout=ROOT):
        """The run/result.json that a module writes, with its whole seconds and peak memory."""
        command = [interpreter(peer) if peer else sys.executable, "-m", module, *arguments]
        variables = {
            **os.environ,
            **self.limits(),
            "PYTHONPATH": os.pathsep.join([str(ROOT / "scripts"), str(checkout)]),
            "BENCH_CLOCK": "wall" if self.by_wall_clock else "cpu",
            "BENCH_LAUNCHED": str(launched := time.time()),
        }
        with TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
            with subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log) as p:
                if peer and hasattr(os, "sched_setaffinity"):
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


def run_section(name, bench):
    os.environ.update(bench.limits())
    try:
        resolve_name(f"benchmark.sections.{SECTIONS[name][0]}:{name}")(bench)
    except MeasurementError as error:
        sys.exit(str(error))


def medians_of(runs):
    return {key: _median([run[key] for run in runs]) for key in runs[0]} | {"runs": len(runs)}


def _median(values):
    """For anything but numbers, the first run speaks for all."""
    is_numeric = all(isinstance(value, int | float) for value in values)
    return statistics.median(values) if is_numeric else values[0]
