"""Small environments and networks, as a user would write them."""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

import torchirl as ti


class Cue(gymnasium.Env):
    """Each step shows one of two cues, in the chosen form, and pays for naming it."""

    def __init__(self, form="box"):
        self.form = form
        self.action_space = spaces.Discrete(2, start=5)
        self.observation_space = {
            "box": spaces.Box(-1, 1, (2,)),
            "discrete": spaces.Discrete(2, start=3),
            "multi": spaces.MultiDiscrete([2, 3]),
            "image": spaces.Box(0, 255, (12, 12, 3), np.uint8),
            "dict": spaces.Dict(
                [
                    ("z", spaces.Discrete(2)),
                    ("a", spaces.Box(-1, 1, (2,))),
                    ("m", spaces.MultiBinary(2)),
                ]
            ),
        }[form]

    def show(self, cue):
        if self.form == "image":
            image = np.zeros((12, 12, 3), np.uint8)
            image[6 * cue : 6 * cue + 6] = 255
            return image
        return {
            "box": np.array([cue, 0], np.float32),
            "discrete": 3 + cue,
            "multi": np.array([cue, 2]),
            "dict": {"m": np.array([0, 1], np.int8), "z": cue, "a": np.zeros(2, np.float32)},
        }[self.form]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.cue = 0, int(self.np_random.integers(2))
        return self.show(self.cue), {}

    def step(self, action):
        reward = float(action == 5 + self.cue)
        self.steps, self.cue = self.steps + 1, int(self.np_random.integers(2))
        return self.show(self.cue), reward, False, self.steps == 8, {}

    def batch(self, cues):
        shown = [self.show(cue) for cue in cues]
        if self.form == "dict":
            return {key: np.array([each[key] for each in shown]) for key in shown[0]}
        return np.array(shown)

    def demonstrations(self):
        cues = np.random.default_rng(0).integers(2, size=(6, 9))
        cues = np.concatenate([cues, 1 - cues])
        return ti.Demonstrations.from_episodes([self.batch(row) for row in cues], 5 + cues[:, :-1])


class Network(torch.nn.Sequential):
    def __init__(self, inputs, outputs):
        super().__init__(torch.nn.Linear(inputs, 16), torch.nn.ELU(), torch.nn.Linear(16, outputs))


def height_and_speed(observations):
    """Features of a pendulum."""
    return np.stack([observations[:, 0], observations[:, 2] ** 2], axis=1)


def short_ppo(batches=3, **settings):
    return ti.PPO(steps=1024 + 256 * batches, envs=16, rollout=16, minibatch=128, **settings)


def short_sac(batches=3, **settings):
    return ti.SAC(steps=1024 + 64 * batches, updates=4, **settings)


class Scaled(gymnasium.Env):
    """Shows a number, in any units, and pays for answering it in any others. It can also fail."""

    def __init__(self, offset=0.0, gain=1.0, bound=1.0, fails_after=None):
        self.offset, self.gain, self.steps_left = offset, gain, fails_after or np.inf
        self.observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
        self.action_space = spaces.Box(-bound, bound, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.offset + self.np_random.uniform(-1, 1, 1), {}

    def step(self, action):
        self.steps_left -= 1
        if self.steps_left < 0:
            raise RuntimeError("the plant broke")
        return self.reset()[0], 0.0, False, False, {}

    def demonstrations(self):
        shown = np.random.default_rng(0).uniform(-1, 1, (10, 50, 1))
        return ti.Demonstrations.from_episodes(self.offset + shown, 0.9 * self.gain * shown)


class Ledge(gymnasium.Env):
    """Walk along a line. A goal on the right ends the episode, as does a fall on the left."""

    observation_space = spaces.Box(-2, 2, (1,))

    def __init__(self, discrete=False):
        self.action_space = spaces.Discrete(2) if discrete else spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.place = 0, self.np_random.uniform(-0.1, 0.1)
        return np.float32([self.place]), {}

    def step(self, action):
        push = action[0] if self.action_space.shape else 2 * action - 1
        self.steps, self.place = self.steps + 1, self.place + 0.1 * push
        has_ended = not -0.3 < self.place < 1
        return np.float32([self.place]), float(self.place >= 1), has_ended, self.steps == 30, {}

    def act(self, observations, rng=None):
        """The expert."""
        return np.ones((len(observations), *self.action_space.shape), self.action_space.dtype)


def short_anchored(batches=3, **settings):
    usual = {"updates": 8, "hidden": [32, 32], "minibatch": 64, "cloning_steps": 50, "warm_up": 8}
    return ti.AnchoredSAC(steps=1024 + 128 * batches, **usual | settings)
