"""Trains new MuJoCo experts by PPO on the true reward, and overwrites the weights that ship.

Usage: make_experts.py [hopper] [half_cheetah]
"""

import sys
from functools import partial

import numpy as np

import torchirl as ti
from torchirl.envs.simulated.mujoco import EXPERT_HIDDEN, expert_file
from torchirl.models.state import state_of

_PPO = partial(ti.PPO, steps=1_000_000, envs=32, rollout=64, minibatch=256, hidden=EXPERT_HIDDEN)
# A fall comes long after the misstep, so credit must reach far back.
HOPPER = _PPO(learning_rate=0.001, discount=0.995, epochs=8, trace_decay=0.95)
# Nothing falls, so short traces suffice, and each batch bears many epochs.
HALF_CHEETAH = _PPO(
    learning_rate=0.0015, discount=0.97, epochs=10, trace_decay=0.7, clip=0.3, entropy=0.03
)
# The Gymnasium id, the learner, and the least mean return of an expert.
TASKS = {
    "hopper": ("Hopper-v5", HOPPER, 2500),
    "half_cheetah": ("HalfCheetah-v5", HALF_CHEETAH, 4000),
}
SEEDS = 8


def make_expert(name):
    """RL can settle on a poor gait, so seeds are tried until one is good enough."""
    (id, learner, least), task = TASKS[name], getattr(ti, name)(test_episodes=100)
    for seed in range(SEEDS):
        policy = ti.RL(task.env, rl=learner, seed=seed).train().policy
        mean_return = task.evaluate(policy).policy_return
        print(f"{name}, seed {seed}: returns {mean_return:,.0f}", flush=True)
        if mean_return >= least:
            np.savez(expert_file(id), **state_of(policy))
            return
    sys.exit(f"No seed returned {least:,}, so the expert of {name} is unchanged.")


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        make_expert(name)
