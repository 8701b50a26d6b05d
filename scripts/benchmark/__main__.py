"""Measures torchirl beside its peers, and prints Markdown tables."""

import argparse
import os
import platform
import re
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.runner import Bench, MeasurementError
from benchmark.sections import all_algorithms, cores, imitating, limits, mce, rl, rust, scale

SECTIONS = {
    **{algo: partial(imitating.report, algo=algo) for algo in ("gail", "airl", "bc")},
    "rl": rl.report,
    "mce": mce.report,
    "rust": rust.report,
    "scale": scale.report,
    "cores": cores.report,
    "all_algorithms": all_algorithms.report,
    "limits": limits.report,
}


def parse_options():
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; default: all")
    add("--data", type=Path, required=True, help="holds imitation/pendulum.npz and rust_bus/")
    add("--repeats", type=int, default=5, help="runs behind each median (default: 5)")
    add("--threads", type=int, default=1, help="for both sides (default: 1)")
    add("--cap", type=float, default=150, help="seconds allowed to reach a goal (default: 150)")
    add("--max-states", type=int, default=10**6, help="the largest model (default: 1000000)")
    add("--full", action="store_true", help="repeat the slow rows too, and train rl for longer")
    options = parser.parse_intermixed_args()
    for name in set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {name}; choose from {', '.join(SECTIONS)}")
    if min(options.repeats, options.threads, options.cap, options.max_states) <= 0:
        parser.error("--repeats, --threads, --cap and --max-states must be positive")
    options.data = options.data.resolve()
    for name in ("imitation/pendulum.npz", "rust_bus/decisions.csv"):
        if not (options.data / name).is_file():
            parser.error(f"{options.data} holds no {name}")
    return options


def processor():
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.+)", info.read_text())
    return named[1] if named else platform.machine()


def main():
    settings = vars(parse_options())
    names, threads, failed = settings.pop("sections") or SECTIONS, settings["threads"], []
    print(
        f"# Benchmark\n\n{processor()}, {os.cpu_count()} cores, {threads} in use; Python "
        f"{platform.python_version()}. Medians, in {'CPU' if threads == 1 else 'wall-clock'} "
        "seconds. Memory is the peak of the whole process."
    )
    with TemporaryDirectory() as scratch:
        bench = Bench(scratch=Path(scratch), by_wall_clock=threads > 1, **settings)
        for name in names:
            print(f"\n## {name}", flush=True)
            started = time.monotonic()
            try:
                SECTIONS[name](bench)
            except MeasurementError as error:
                failed.append(name)
                print(error, file=sys.stderr)
            print(f"{name} took {time.monotonic() - started:.0f} s.", file=sys.stderr)
    if failed:
        sys.exit(f"These sections failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
