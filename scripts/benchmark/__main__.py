"""Measures every figure in torchirl's docs, and prints Markdown tables."""

import argparse
import os
import platform
import re
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.runner import Bench, run_section
from benchmark.sections import SECTIONS, SPEED


def positive(text):
    if int(text) < 1:
        raise ValueError
    return int(text)


def folder(text):
    return Path(text).resolve()


def names(text):
    return text.split(",")


def parse_options():
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    add, data = parser.add_argument, os.environ.get("TORCHIRL_TEST_DATA")
    add("sections", nargs="*", metavar="SECTION", help="default: those that measure speed")
    add("--list", action="store_true", help="name the sections")
    add("--data", type=folder, default=data, help="the test data (default: $TORCHIRL_TEST_DATA)")
    add("--seeds", "--repeats", type=positive, help="default: as many as the docs used")
    add("--quick", action="store_true", help="only see that it runs; the figures mean nothing")
    add("--threads", type=positive, default=1, help="above 1, by the wall clock (default: 1)")
    add = parser.add_argument_group("speed").add_argument
    add("--full", action="store_true", help="repeat the slow rows too, and train rl for longer")
    add("--cap", type=positive, default=150, help="seconds to reach a goal (default: 150)")
    add("--max-states", type=positive, default=10**6, help="the largest model (default: 1000000)")
    add("--baseline", type=folder, help="for release: another checkout of torchirl")
    add = parser.add_argument_group("control and mujoco").add_argument
    add("--algos", type=names, help="such as gail,bc")
    add("--tasks", type=names, help="such as hopper,ant")
    add("--steps", type=positive, help="in place of the default budget")
    add("--one-episode", action="store_true", help="learn from one episode of states alone")
    add = parser.add_argument_group("figures").add_argument
    add("--presets", type=names, help="such as roil_grid,rust")
    add("--sweeps", type=folder, help="keep the runs here, so a second call runs only what is new")
    options = parser.parse_intermixed_args()
    for name in set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {name}; --list names them")
    return vars(options)


def processor():
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.+)", info.read_text())
    return named[1] if named else platform.machine()


def main():
    options = parse_options()
    if options.pop("list"):
        print("\n".join(f"{name:<16}{summary}" for name, (_, summary) in SECTIONS.items()))
        return
    chosen, threads, failed = options.pop("sections") or SPEED, options["threads"], []
    print(
        f"# Benchmark\n\n{processor()}, {os.cpu_count()} cores, {threads} in use; Python "
        f"{platform.python_version()}. Times are medians, in "
        f"{'CPU' if threads == 1 else 'wall-clock'} seconds. Memory is the whole process's peak."
    )
    with TemporaryDirectory() as scratch:
        bench = Bench(scratch=Path(scratch), by_wall_clock=threads > 1, **options)
        for name in chosen:
            print(f"\n## {name}", flush=True)
            started = time.monotonic()
            # In a process of its own, so that its imports add to no later section's memory.
            section = get_context("spawn").Process(target=run_section, args=(name, bench))
            section.start()
            section.join()
            if section.exitcode:
                failed.append(name)
            print(f"{name} took {time.monotonic() - started:.0f} s.", file=sys.stderr)
    if failed:
        sys.exit(f"These sections failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
