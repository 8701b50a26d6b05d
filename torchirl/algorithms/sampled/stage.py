"""A simulator made ready for networks, and the way back to what the user gave."""

import copy
from typing import Any

import numpy as np
import torch

from torchirl.core.arrays import Array, normalise_rows
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import Policy, Reward, TabularPolicy, TabularReward
from torchirl.core.spaces import same_layout
from torchirl.envs.conform import conform
from torchirl.envs.simulated import as_env
from torchirl.envs.tabular.stepped import SteppedModel
from torchirl.models.devices import checked_device
from torchirl.models.heads import CategoricalHead, GaussianHead
from torchirl.models.policy import NeuralPolicy
from torchirl.models.reward import NeuralReward


class Stage:
    """`env` is an `Env`, a tabular model, or anything Gymnasium's that `as_env` takes."""

    def __init__(self, env: Any, device: str) -> None:
        self.device = checked_device(device)
        self.env: Env = SteppedModel(env) if isinstance(env, TabularMDP) else as_env(env)
        self.mdp = self.env.mdp if isinstance(self.env, SteppedModel) else None

    def conform(self, demos: Demonstrations) -> Demonstrations:
        return conform(demos, self.env)

    def new_policy(self, hidden: Any, network: Any, rng: np.random.Generator) -> NeuralPolicy:
        available = None if self.mdp is None else self.mdp.available | self.mdp.terminal[:, None]
        spaces = self.env.observation_space, self.env.action_space
        return NeuralPolicy(*spaces, hidden, rng, network, available).to(self.device)

    def adopt(self, start: Any) -> NeuralPolicy:
        """A copy of a trained policy, to go on from."""
        if not isinstance(start, NeuralPolicy):
            raise InputError("start needs a policy that is a network; tabular runs deliver tables.")
        self.check_spaces("starting policy", start.encoder.space, start.action_space)
        policy, actions = copy.deepcopy(start).to(self.device), self.env.action_space
        if isinstance(policy.head, GaussianHead):
            if not all(
                map(np.array_equal, vars(actions).values(), vars(start.action_space).values())
            ):
                raise InputError(
                    "The starting policy has other action bounds than this environment."
                )
            # A clone of a deterministic expert hardly varies, and so could never learn.
            policy.head.log_std.data.clamp_(min=-1.0)
        return policy

    def check_spaces(self, what: str, observations: Any, actions: Any) -> None:
        if not same_layout(observations, self.env.observation_space) or not same_layout(
            actions, self.env.action_space
        ):
            raise InputError(
                f"The {what} is for other observations or actions than this environment's."
            )

    @torch.no_grad()
    def deliver_policy(self, policy: NeuralPolicy) -> Policy:
        """A copy on the CPU; for a tabular model, a table in its labels."""
        if self.mdp is None:
            return copy.deepcopy(policy).cpu()
        assert isinstance(policy.head, CategoricalHead)
        outputs = policy.outputs(policy.encoder.encode(np.arange(self.mdp.n_states)))
        chances = policy.head.log_probs(outputs)[:, 0].double().exp().cpu().numpy()
        return TabularPolicy(
            normalise_rows(chances * self.mdp.available), self.mdp.states, self.mdp.actions
        )

    def deliver_reward(self, reward: NeuralReward) -> Reward:
        if self.mdp is None:
            return copy.deepcopy(reward).cpu()
        mdp, moves = self.mdp, self.mdp.transitions.tocoo()
        states, actions = np.divmod(moves.row, mdp.n_actions)
        parts: list[Array] = np.array_split(
            np.stack([states, actions, moves.col]), moves.nnz // 4096 + 1, axis=1
        )
        # A tabular model's terminal states are worth 0, so rewards are given relative to that.
        by_move = (
            np.concatenate([reward(*part) for part in parts])
            - float(reward.absorbing) * mdp.terminal.any()
        )
        table = np.bincount(moves.row, moves.data * by_move, mdp.available.size).reshape(mdp.shape)
        return TabularReward(table, mdp.states, mdp.actions, {})
