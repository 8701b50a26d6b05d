"""imitation's tabular MCE."""

from itertools import count

import numpy as np
import torch
from imitation.algorithms.mce_irl import MCEIRL, mce_occupancy_measures
from imitation.rewards.reward_nets import BasicRewardNet
from imitation.util import logger
from seals.base_envs import TabularModelPOMDP

from benchmark.jobs.feature_gap import relative_gap
from benchmark.jobs.race import race


def mce(path, horizon, learning_rate, goal, cap, seed):
    with np.load(path) as model:
        features = model["features"]
        env = TabularModelPOMDP(
            transition_matrix=model["transitions"],
            observation_matrix=features.astype(np.float32),
            reward_matrix=model["reward"],
            initial_state_dist=model["start"],
            horizon=horizon,
        )
    _, expert_visits = mce_occupancy_measures(env)

    def train(report):
        steps = count(1)

        # It has no callback, and each call of `train` would plan once more.
        class Reporting(MCEIRL):
            def _train_step(self, observations):
                reward, visits = super()._train_step(observations)
                report(next(steps), lambda: relative_gap(features, visits, expert_visits))
                return reward, visits

        torch.manual_seed(seed)
        spaces = env.observation_space, env.action_space
        Reporting(
            expert_visits,
            env,
            BasicRewardNet(*spaces, use_action=False, hid_sizes=[]),
            np.random.default_rng(seed),
            optimizer_kwargs={"lr": learning_rate},
            # Only the shared rule may end the fit.
            linf_eps=0,
            grad_l2_eps=0,
            custom_logger=logger.configure("logs", format_strs=[]),
        ).train(max_iter=10**9)

    return race(train, lambda gap: gap <= goal, cap=cap)
