"""A simulator that waits, as for a device or a server."""

import time

import gymnasium
import numpy as np

import torchirl as ti
from benchmark.jobs.clock import timed


class Waiting(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float32)

    def __init__(self, seconds):
        self.seconds = seconds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(2, np.float32), {}

    def step(self, action):
        time.sleep(self.seconds)
        return action, 0.0, False, False, {}


def stepping(seconds, copies, steps, seed):
    """Steps a second, once the copies have been made and reset."""
    actions, rounds = np.zeros((copies, 2), np.float32), steps // copies
    single, ours = Waiting(seconds), ti.as_env(lambda: Waiting(seconds), time_limit=200)
    ours.reset(copies, np.random.default_rng(seed))
    serial = timed(lambda: [single.step(action) for _ in range(rounds) for action in actions])[0]
    batched = timed(lambda: [ours.step(actions) for _ in range(rounds)])[0]
    ours.close()
    return {"serial": rounds * copies / serial, "ours": rounds * copies / batched}
