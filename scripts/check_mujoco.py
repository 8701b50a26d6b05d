"""Scores imitation on MuJoCo through the command line, so with the settings that ship.

Usage: check_mujoco.py [ALGO ...]
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

SEEDS = 5


def run(algo, env, seed):
    """The run's record, with the CPU seconds of its whole command."""
    settings = [f"algo={algo}", f"env={env}", f"seed={seed}", "pictures=false"]
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "torchirl.train", *settings, f"hydra.run.dir={folder}/run"]
        before = cpu_seconds()
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        record = json.loads(Path(folder, "run", "result.json").read_text())
    return record | {"cpu_seconds": cpu_seconds() - before}


def cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def show(algo, env):
    records = [run(algo, env, seed) for seed in range(SEEDS)]
    score, achieved, expert, steps, seconds = (
        np.median([record[name] for record in records])
        for name in ("score", "return", "expert_return", "env_steps", "cpu_seconds")
    )
    listed = " ".join(f"{record['score']:.3f}" for record in records)
    figures = " | ".join(f"{value:,.0f}" for value in (achieved, expert, steps, seconds))
    print(f"| `{env}` | `{algo}` | {score:.3f} | {listed} | {figures} |", flush=True)


if __name__ == "__main__":
    print("| `env` | `algo` | Score | By seed | Return | Expert's | Steps | CPU seconds |")
    print("|---" * 8 + "|")
    for algo in sys.argv[1:] or ("gail", "bc", "airl"):
        for env in ("hopper", "half_cheetah"):
            show(algo, env)
