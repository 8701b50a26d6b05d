"""imitation's GAIL, AIRL and BC on Pendulum."""

from itertools import count

import numpy as np
import torch
from imitation.algorithms.adversarial.airl import AIRL
from imitation.algorithms.adversarial.gail import GAIL
from imitation.algorithms.bc import BC
from imitation.data.types import Transitions
from imitation.policies.base import NormalizeFeaturesExtractor
from imitation.rewards.reward_nets import BasicRewardNet, BasicShapedRewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm
from stable_baselines3 import PPO

from benchmark.jobs.peer_sb3 import pendulums, policy_return
from benchmark.jobs.pendulum import race_to_expert

_ENDLESS = 10**9
_ADVERSARIES = {"gail": (GAIL, BasicRewardNet), "airl": (AIRL, BasicShapedRewardNet)}


def documented(algo, demos):
    """The examples on the GAIL and AIRL pages of imitation's documentation."""
    ppo = {"batch_size": 64, "gamma": 0.95, "n_epochs": 5, "learning_rate": 4e-4}
    rounds = {"demo_batch_size": 1024, "n_disc_updates_per_round": 8}
    if algo == "airl":
        ppo |= {"learning_rate": 5e-4, "clip_range": 0.1, "vf_coef": 0.1}
        rounds = {"demo_batch_size": 2048, "n_disc_updates_per_round": 16}
    rounds["gen_replay_buffer_capacity"] = 512
    return 8, ppo, {"normalize_input_layer": RunningNorm}, rounds


def retuned(algo, demos):
    """Many environments, large minibatches, and inputs scaled by the demonstrations."""
    columns = torch.from_numpy(np.hstack([demos.obs, demos.acts]))

    def standardise(width):
        return _Standardise(columns[:, :width])

    ppo = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "learning_rate": 2e-3}
    ppo |= {"gamma": 0.95, "gae_lambda": 0.9}
    ppo["policy_kwargs"] = {
        "features_extractor_class": NormalizeFeaturesExtractor,
        "features_extractor_kwargs": {"normalize_class": standardise},
    }
    widths = ["hid_sizes"] if algo == "gail" else ["reward_hid_sizes", "potential_hid_sizes"]
    reward = {"normalize_input_layer": standardise, **dict.fromkeys(widths, (64, 64))}
    return 64, ppo, reward, {"demo_batch_size": 256, "n_disc_updates_per_round": 4}


def imitate(algo, path, tuning, seed, **rules):
    demos = _transitions(path)
    shared = {"demonstrations": demos, "custom_logger": logger.configure("logs", format_strs=[])}

    def clone(report):
        torch.manual_seed(seed)
        env, batches = pendulums(1), count(1)
        spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
        trainer = BC(**spaces, rng=np.random.default_rng(seed), device="cpu", **shared)

        def on_batch():
            report(next(batches) * trainer.batch_size, lambda: policy_return(trainer.policy))

        trainer.train(n_batches=_ENDLESS, on_batch_end=on_batch, progress_bar=False)

    def compete(report):
        copies, ppo, reward, rounds = (retuned if tuning == "retuned" else documented)(algo, demos)
        env, (trainer_type, reward_type) = pendulums(copies), _ADVERSARIES[algo]
        player = PPO("MlpPolicy", env, seed=seed, device="cpu", **ppo)
        network = reward_type(env.observation_space, env.action_space, **reward)
        trainer = trainer_type(venv=env, gen_algo=player, reward_net=network, **rounds, **shared)
        trainer.train(
            _ENDLESS, lambda _: report(player.num_timesteps, lambda: policy_return(player))
        )

    return race_to_expert(clone if algo == "bc" else compete, path, **rules)


class _Standardise(torch.nn.Module):
    def __init__(self, rows):
        super().__init__()
        self.spread, self.centre = torch.std_mean(rows, dim=0)

    def forward(self, inputs):
        return (inputs - self.centre) / self.spread


def _transitions(path):
    """imitation's own loader would unpickle the file. Each episode has one more observation."""
    with np.load(path) as recorded:
        seen, actions, bounds = (recorded[name] for name in ("obs", "acts", "indices"))
    steps = np.arange(len(actions))
    rows = steps + bounds.searchsorted(steps, side="right")
    return Transitions(
        obs=seen[rows],
        acts=actions,
        next_obs=seen[rows + 1],
        dones=np.isin(steps + 1, [*bounds, len(steps)]),
        infos=np.array([{} for _ in steps]),
    )
