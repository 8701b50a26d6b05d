"""Trains the MuJoCo experts on the true reward, and overwrites the weights that ship.

Usage: make_experts.py [hopper] [half_cheetah]
"""

import sys
import time

import numpy as np

import torchirl as ti
from torchirl.envs.simulated.mujoco import EXPERT_HIDDEN, expert_file
from torchirl.models.policy import NeuralPolicy
from torchirl.models.weights import weights_of
from torchirl.rl.episodes import run_episodes


def trained(env, learner, start=None, **settings):
    return ti.RL(env, rl=learner(hidden=EXPERT_HIDDEN, **settings), start=start).train().policy


def rescaled_by(scout, env):
    """An untrained policy whose inputs are standardised by what `scout` sees."""
    seen = run_episodes(env, scout, 10, np.random.default_rng(0), record=True).demonstrations
    rng = np.random.default_rng(0)
    policy = NeuralPolicy(env.observation_space, env.action_space, EXPERT_HIDDEN, rng)
    policy.encoder.standardise(None, seen.observations)
    return policy


def hopper(env):
    """Random play falls at once, so a hopping gait lies far outside the range that it shows."""
    shared = {"minibatch": 256, "trace_decay": 0.95}
    scouting = {"envs": 32, "rollout": 64, "learning_rate": 1.5e-3, "discount": 0.99, "epochs": 5}
    final = {"envs": 16, "rollout": 128, "learning_rate": 1e-3, "discount": 0.995, "epochs": 8}
    scout = trained(env, ti.PPO, steps=500_000, **shared, **scouting)
    return trained(env, ti.PPO, rescaled_by(scout, env), steps=700_000, **shared, **final)


def half_cheetah(env):
    """SAC finds a gait in few steps, and PPO, whose steps cost a tenth as much, steadies it."""
    runner = trained(env, ti.SAC, steps=200_000, rollout=8, learning_rate=2e-3)
    settings = {"envs": 32, "rollout": 128, "learning_rate": 7e-4, "discount": 0.98, "epochs": 5}
    return trained(env, ti.PPO, runner, steps=800_000, **settings)


RECIPES = {"hopper": (hopper, "Hopper-v5"), "half_cheetah": (half_cheetah, "HalfCheetah-v5")}

if __name__ == "__main__":
    for name in sys.argv[1:] or RECIPES:
        (recipe, id), task, started = RECIPES[name], getattr(ti, name)(), time.process_time()
        expert = recipe(task.env)
        seconds = time.process_time() - started
        np.savez(expert_file(id), **weights_of(expert))
        print(f"{name}: returns {task.evaluate(expert).policy_return:,.0f}, in {seconds:.0f} s")
