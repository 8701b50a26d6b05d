"""A simulator made ready for networks, and the way back to what the user gave."""

import copy
from typing import Any

import numpy as np
import torch

from torchirl.core.arrays import normalise_rows
from torchirl.core.env import Env
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.core.policy import Policy, Reward, TabularPolicy, TabularReward
from torchirl.core.spaces import Space, same_layout
from torchirl.envs.simulated import as_env
from torchirl.envs.tabular.stepped import SteppedModel
from torchirl.models.devices import checked_device
from torchirl.models.policy import NeuralPolicy
from torchirl.models.reward import NeuralReward


class EnvAdapter:
    """Makes networks for any environment, and delivers them in the user's terms.

    Attributes:
        env: The environment as a batched `Env`.
        mdp: The tabular model behind it, or None.
        device: Where the networks are.
    """

    def __init__(self, env: Any, device: str = "cpu") -> None:
        self.device = checked_device(device)
        self.env: Env = SteppedModel(env) if isinstance(env, TabularMDP) else as_env(env)
        self.mdp = self.env.mdp if isinstance(self.env, SteppedModel) else None

    def new_policy(self, hidden: Any, rng: np.random.Generator, **form: Any) -> NeuralPolicy:
        """An untrained policy for these spaces. `form` takes `NeuralPolicy`'s other arguments."""
        available = None if self.mdp is None else self.mdp.available | self.mdp.terminal[:, None]
        spaces = self.env.observation_space, self.env.action_space
        return NeuralPolicy(*spaces, hidden, rng, available=available, **form).to(self.device)

    def adopt(self, start: Any) -> NeuralPolicy:
        """A copy of a trained policy, to go on from."""
        if not isinstance(start, NeuralPolicy):
            raise InputError("start needs a policy that is a network; tabular runs deliver tables.")
        own, theirs = self.env.action_space, start.action_space
        self.check_spaces("starting policy", start.encoder.space, theirs)
        bounds = zip(vars(own).values(), vars(theirs).values(), strict=True)
        if not all(np.array_equal(*pair) for pair in bounds):
            raise InputError("The starting policy has other action bounds than this environment.")
        policy = copy.deepcopy(start).to(self.device)
        # A clone of a deterministic expert hardly varies, and so could never learn.
        policy.head.limit_spread(1 / np.e, np.inf)
        return policy

    def check_spaces(self, what: str, observations: Space, actions: Space) -> None:
        """Refuse a policy or reward, called `what`, that was made for other spaces."""
        own = self.env.observation_space, self.env.action_space
        if not all(map(same_layout, (observations, actions), own)):
            raise InputError(
                f"The {what} is for other observations or actions than this environment's."
            )

    @torch.no_grad()
    def deliver_policy(self, policy: NeuralPolicy) -> Policy:
        """A copy on the CPU; for a tabular model, a table in its labels."""
        if (mdp := self.mdp) is None:
            return copy.deepcopy(policy).cpu()
        states = np.arange(mdp.n_states)
        columns = [policy.log_prob(states, 0 * states + action) for action in range(mdp.n_actions)]
        chances = torch.stack(columns, dim=1).double().exp().cpu().numpy()
        return TabularPolicy(normalise_rows(chances * mdp.available), mdp.states, mdp.actions)

    @torch.no_grad()
    def deliver_reward(self, reward: NeuralReward) -> Reward:
        """A copy on the CPU; for a tabular model, a table in its labels."""
        if (mdp := self.mdp) is None:
            return copy.deepcopy(reward).cpu()
        moves = mdp.transitions.tocoo()
        entries = np.stack([*np.divmod(moves.row, mdp.n_actions), moves.col])
        parts = np.array_split(entries, moves.nnz // 4096 + 1, axis=1)
        by_move = np.concatenate([reward(*part) for part in parts])
        table = np.bincount(moves.row, moves.data * by_move, mdp.available.size).reshape(mdp.shape)
        if mdp.terminal.any():
            # A table pays an ending once, so all is given relative to the usual absorbing reward.
            endings = reward.after_ending(np.flatnonzero(mdp.terminal)) - reward.absorbing
            table -= float(reward.absorbing) * mdp.available
            table[mdp.terminal] = endings.cpu().numpy()[:, None] / (1 - min(mdp.discount, 0.999))
        return TabularReward(table, mdp.states, mdp.actions, {}, None, mdp.discount, mdp.terminal)
