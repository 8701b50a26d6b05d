"""Behavioural cloning: maximum likelihood, stopped on held-out episodes."""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import torch

from torchirl.algorithms.sampled.stage import Stage
from torchirl.core import checks
from torchirl.core.arrays import Array, Tree
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.seeds import random_stream
from torchirl.core.trainer import Metrics, Status, Trainer
from torchirl.models.adam import FlatAdam
from torchirl.models.devices import threads_for, torch_threads
from torchirl.models.heads import CategoricalHead
from torchirl.models.weights import load_weights, to_array, weights_of

_STEPS_AN_ITERATION = 25
# With fewer episodes, single steps are held out; with fewer steps than this too, none are.
_FEWEST = 5
_MOST_HELD_OUT = 5000
# After this many iterations without a gain the rate halves, and after so many halvings it stops.
_PATIENCE, _HALVINGS = 6, 4
_LEAST_GAIN = 1e-3


@dataclass(eq=False, repr=False)
class BC(Trainer):
    """Delivers the policy that did best on a fifth of the episodes, which it never trains on.

    Args:
        env: Only its observation and action spaces are used.
        network: The user's `network(inputs, outputs)` in place of `hidden`, or its dotted name.
        max_iterations: Of 25 gradient steps each.
    """

    env: Any
    demos: Demonstrations
    _: KW_ONLY
    hidden: Sequence[int] = (64, 64)
    network: Any = None
    learning_rate: float = 3e-3
    minibatch: int = 256
    max_iterations: int = 1000
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        super().__init__()
        checks.positive("learning_rate", self.learning_rate)
        self.minibatch = checks.integer("minibatch", self.minibatch, 1, 10**6)
        checks.integer("max_iterations", self.max_iterations)
        self._stage = Stage(self.env, self.device)
        demos = self._stage.conform(self.demos)
        if demos.actions is None:
            raise InputError(
                "BC needs actions, and the demonstrations have none. Record them, or use gail, "
                "reirl or mce, which learn from states alone."
            )
        self._notes = demos.notes
        self._observations, self._actions = demos.observations, demos.actions
        self._rng = random_stream(self.seed, "cloning")
        self._training, self._held_out = _split(demos, self._rng)
        self._policy = self._stage.new_policy(
            checks.widths("hidden", self.hidden), self.network, self._rng
        )
        self._policy.encoder.standardise(demos.observations, demos.observations)
        self._policy.head.fit_to(demos.actions)
        self._optimiser = FlatAdam(self._policy, max_norm=10.0)
        self._threads = threads_for(self._policy, self.minibatch)
        self._best: Tree = {
            "weights": weights_of(self._policy),
            "loss": np.inf,
            "stalls": 0,
            "halvings": 0,
        }

    @torch.no_grad()
    def _advance(self) -> Metrics:
        best = self._best
        with torch_threads(self._threads):
            for _ in range(_STEPS_AN_ITERATION):
                steps = self._training[self._rng.integers(len(self._training), size=self.minibatch)]
                self._add_gradient(steps)
                self._optimiser.step(self.learning_rate / 2 ** best["halvings"])
            loss = self._loss(steps)
            held_out_loss, weights = self._validate()

        stalls = 0 if held_out_loss < best["loss"] - _LEAST_GAIN else best["stalls"] + 1
        self._best = {
            **best,
            "stalls": stalls % _PATIENCE,
            "halvings": best["halvings"] + stalls // _PATIENCE,
        }
        if held_out_loss < best["loss"]:
            self._best |= {"weights": weights, "loss": held_out_loss}
        if self._best["halvings"] == _HALVINGS:
            self.status = Status.CONVERGED
        elif self.iterations + 1 >= self.max_iterations:
            self.status = Status.BUDGET_SPENT
        return {"loss": loss.item(), "held_out_loss": held_out_loss}

    def _add_gradient(self, steps: Array) -> None:
        """That of `_loss`."""
        policy = self._policy
        acting = policy.forward_pass(policy.encoder.encode(self._observations[steps]))
        actions = torch.from_numpy(self._actions[steps]).to(acting.outputs.device)
        log_probs, pull = policy.head.log_prob(acting.outputs, policy.head.to_draws(actions))
        acting.add_gradient(pull(torch.full_like(log_probs, -1 / len(steps))))

    def _loss(self, steps: Array) -> torch.Tensor:
        return -self._policy.log_density(self._observations[steps], self._actions[steps]).mean()

    def _validate(self) -> tuple[float, Tree]:
        """The held-out loss, and the weights to deliver if it is the best."""
        policy, steps, weights = self._policy, self._held_out, weights_of(self._policy)
        if isinstance(policy.head, CategoricalHead):
            return self._loss(steps).item(), weights
        outputs = policy.outputs(policy.encoder.encode(self._observations[steps]))
        misses = outputs - policy.head.to_draws(outputs.new_tensor(self._actions[steps]))
        # For a deterministic expert the fitted spread shrinks until a few misses swamp the
        # likelihood. So the mode is judged alone, and the held-out misses set the spread.
        weights["head.log_std"] = to_array(misses.square().mean(dim=0).clamp(min=1e-8).log() / 2)
        return misses.abs().mean().clamp(min=1e-4).log().item(), weights

    def _outcome(self) -> dict[str, Any]:
        best = copy.deepcopy(self._policy)
        load_weights(best, self._best["weights"])
        return {
            "policy": self._stage.deliver_policy(best),
            "env_steps": 0,
            "warnings": list(self._notes),
        }

    def _state(self) -> Tree:
        return {
            "optimiser": self._optimiser.state_dict(),
            "best": self._best,
            "rng": self._rng.bit_generator.state,
        }

    def _restore(self, state: Tree) -> None:
        self._optimiser.load_state_dict(state["optimiser"])
        self._best, self._rng.bit_generator.state = state["best"], state["rng"]


def _split(demos: Demonstrations, rng: np.random.Generator) -> tuple[Array, Array]:
    """The steps to train on, and those to stop on."""
    steps = np.arange(len(demos))
    if len(demos) < _FEWEST:
        return steps, steps
    groups = demos.episode_of_step if demos.n_episodes >= _FEWEST else steps
    is_held_out = (rng.permutation(groups[-1] + 1) % _FEWEST == 0)[groups]
    return steps[~is_held_out], rng.permutation(steps[is_held_out])[:_MOST_HELD_OUT]
