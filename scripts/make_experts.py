"""Trains new MuJoCo experts by `algo=rl`, and overwrites the weights that ship.

Usage: make_experts.py [hopper] [half_cheetah]
"""

import subprocess
import sys
from tempfile import TemporaryDirectory

import numpy as np

import torchirl as ti
from torchirl.envs.simulated.mujoco import expert_file
from torchirl.models.state import state_of

# The Gymnasium id, and the least mean return of an expert.
TASKS = {"hopper": ("Hopper-v5", 2500), "half_cheetah": ("HalfCheetah-v5", 4000)}
SEEDS = 8


def trained(name, seed):
    settings = ["algo=rl", f"env={name}", f"seed={seed}", "pictures=false"]
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "torchirl.train", *settings, f"hydra.run.dir={folder}/run"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return ti.load_policy(f"{folder}/run")


def make_expert(name):
    """RL can settle on a poor gait, so seeds are tried until one is good enough."""
    (id, least), task = TASKS[name], getattr(ti, name)(test_episodes=100)
    for seed in range(SEEDS):
        policy = trained(name, seed)
        mean_return = task.evaluate(policy).policy_return
        print(f"{name}, seed {seed}: returns {mean_return:,.0f}", flush=True)
        if mean_return >= least:
            np.savez(expert_file(id), **state_of(policy))
            return
    sys.exit(f"No seed returned {least:,}, so the expert of {name} is unchanged.")


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        make_expert(name)
