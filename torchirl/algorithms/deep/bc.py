"""Behavioural cloning: maximum likelihood, stopped on held-out episodes."""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import torch

from torchirl.algorithms.base.deep import DeepTrainer
from torchirl.algorithms.base.expert import ExpertBatches
from torchirl.core import checks
from torchirl.core.arrays import Array, Tree
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics, Status
from torchirl.models.adam import Adam
from torchirl.models.devices import threads_for, torch_threads
from torchirl.models.distributions import Gaussian
from torchirl.models.networks import training
from torchirl.models.perceptron import using_kernel
from torchirl.models.state import restore, state_of, to_array

_STEPS_AN_ITERATION = 25
# With fewer episodes, single steps are held out; with fewer steps than this too, none are.
_FEWEST = 5
_MOST_HELD_OUT = 5000
# After this many iterations without a gain the rate halves, and after so many halvings it stops.
_PATIENCE, _HALVINGS = 6, 4
_LEAST_GAIN = 1e-3


@dataclass(eq=False, repr=False)
class BC(DeepTrainer):
    """Behavioural cloning: fits a policy to the demonstrated actions, and takes no steps.

    It delivers the policy that did best on a fifth of the episodes, which it never trains on.
    Of `env`, only the observation and action spaces are used.

    Args:
        demos: Steps with actions.
        hidden: The widths of the policy's hidden layers.
        network: The user's `network(inputs, outputs)` in place of `hidden`, or its dotted name.
        distribution: The user's `ActionDistribution` class, or its dotted name.
        learning_rate: It halves whenever the held-out loss stops falling.
        minibatch: The steps in one gradient step.
        max_grad_norm: Gradients are clipped to this norm.
        max_iterations: Of 25 gradient steps each.
    """

    demos: Demonstrations
    _: KW_ONLY
    hidden: Sequence[int] = (64, 64)
    network: Any = None
    distribution: Any = None
    learning_rate: float = 3e-3
    minibatch: int = 256
    max_grad_norm: float = 10.0
    max_iterations: int = 1000

    def setup(self) -> None:
        checks.positive("learning_rate", self.learning_rate)
        self.minibatch = checks.integer("minibatch", self.minibatch, 1, 10**6)
        checks.integer("max_iterations", self.max_iterations)
        self.expert = ExpertBatches(self.demos, self.adapter.env)
        demos = self.expert.demos
        if demos.actions is None:
            raise InputError(
                "BC needs actions, and the demonstrations have none. Record them, or use gail, "
                "reirl or mce, which learn from states alone."
            )
        self._rng = random_stream(self.seed, "cloning")
        self._training, self._held_out = _split(demos, self._rng)
        hidden = checks.widths("hidden", self.hidden)
        self.policy = policy = self.adapter.new_policy(
            hidden, self._rng, network=self.network, distribution=self.distribution
        )
        policy.encoder.standardise(demos.observations, demos.observations)
        policy.head.fit_to(demos.actions)
        max_norm = checks.positive("max_grad_norm", self.max_grad_norm)
        self._optimiser = Adam(policy.parameters(), max_norm)
        self._threads = threads_for(policy, self.minibatch)
        self._best: Tree = {"weights": state_of(policy), "loss": np.inf, "stalls": 0, "halvings": 0}

    def loss(self, observations: Array, actions: Array) -> torch.Tensor:
        """−mean log π(a|s), less a term that does not depend on the policy."""
        head, encoder = self.policy.head, self.policy.encoder
        outputs = self.policy.outputs(encoder(observations))
        return -head.log_prob(outputs, head.to_samples(encoder.tensors(actions))).mean()

    def advance(self) -> Metrics:
        best, shown = self._best, self.expert.steps
        with torch_threads(self._threads), using_kernel(), torch.enable_grad():
            for _ in range(_STEPS_AN_ITERATION):
                rows = self._training[self._rng.integers(len(self._training), size=self.minibatch)]
                with training(self.policy.network):
                    loss = self.loss(shown.observations[rows], shown.actions[rows])
                self._optimiser.zero_grad()
                loss.backward()
                self._optimiser.step(self.learning_rate / 2 ** best["halvings"])
            held_out_loss, weights = self._validate()
        if not loss.isfinite():
            raise TrainingError("Training diverged: the loss is not finite. Lower learning_rate.")

        stalls = 0 if held_out_loss < best["loss"] - _LEAST_GAIN else best["stalls"] + 1
        best.update(stalls=stalls % _PATIENCE, halvings=best["halvings"] + stalls // _PATIENCE)
        if held_out_loss < best["loss"]:
            best.update(weights=weights, loss=held_out_loss)
        if best["halvings"] == _HALVINGS:
            self.status = Status.CONVERGED
        elif self.iterations + 1 >= self.max_iterations:
            self.status = Status.BUDGET_SPENT
        return {"loss": loss.item(), "held_out_loss": held_out_loss}

    def has_budget_left(self) -> bool:
        return self.iterations < self.max_iterations

    def outcome(self) -> dict[str, Any]:
        best = restore(copy.deepcopy(self.policy), self._best["weights"])
        notes = list(self.expert.demos.notes)
        return {"policy": self.adapter.deliver_policy(best), "env_steps": 0, "warnings": notes}

    def parts(self) -> dict[str, Any]:
        learning = {"policy": self.policy, "optimiser": self._optimiser, "rng": self._rng}
        return learning | {"best": self._best}

    @torch.no_grad()
    def _validate(self) -> tuple[float, Tree]:
        """The held-out loss, and the weights to deliver if it is the best."""
        policy, steps = self.policy, self.expert.steps[self._held_out]
        weights = state_of(policy)
        if type(policy.head) is not Gaussian:
            return self.loss(steps.observations, steps.actions).item(), weights
        outputs = policy.outputs(policy.encoder(steps.observations))
        misses = outputs - policy.head.to_samples(outputs.new_tensor(steps.actions))
        # For a deterministic expert the fitted spread shrinks until a few misses swamp the
        # likelihood. So the mode is judged alone, and the held-out misses set the spread.
        weights["head.log_std"] = to_array(misses.square().mean(dim=0).clamp(min=1e-8).log() / 2)
        return misses.abs().mean().clamp(min=1e-4).log().item(), weights


def _split(demos: Demonstrations, rng: np.random.Generator) -> tuple[Array, Array]:
    """The steps to train on, and those to stop on."""
    steps = np.arange(len(demos))
    if len(demos) < _FEWEST:
        return steps, steps
    groups = demos.episode_of_step if demos.n_episodes >= _FEWEST else steps
    is_held_out = (rng.permutation(groups[-1] + 1) % _FEWEST == 0)[groups]
    return steps[~is_held_out], rng.permutation(steps[is_held_out])[:_MOST_HELD_OUT]
