import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import torchirl as ti
from tests.toys import Cue
from torchirl.core.spaces import Box, Discrete
from torchirl.models.adam import FlatAdam
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.batch import Batch
from torchirl.rl.collector import Collector
from torchirl.rl.learner import Rival, Role
from torchirl.rl.ppo import advantages_and_returns, surrogate_slopes
from torchirl.rl.twin_critics import TwinCritics

LINE = Box(np.array([-9.0]), np.array([9.0]))
TWO_WAYS = Discrete(np.array(2), np.array(0))


class Echo(torch.nn.Linear):
    """Every output is the first input."""

    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs, bias=False)
        torch.nn.init.ones_(self.weight)


def test_ppo_targets_at_a_time_limit_and_at_a_termination():
    # Two copies take three steps. In the second, one hits the time limit and the other terminates.
    observations = np.array([[1.0, 1], [2, 2], [5, 5]])
    reached = np.array([[2.0, 2], [3, 3], [6, 6]])
    terminated, truncated = np.zeros((2, 3, 2), dtype=bool)
    truncated[1, 0] = terminated[1, 1] = True
    batch = Batch(observations, None, reached, terminated, truncated, None, None, None)
    advantages, returns = advantages_and_returns(
        batch,
        np.ones((3, 2)),
        observations,
        lambda seen: seen,
        end_value=-8.0,
        discount=0.5,
        decay=0.8,
    )
    limit, ending, last = 1 + 0.5 * 3 - 2, 1 + 0.5 * -8 - 2, 1 + 0.5 * 6 - 5
    first = 1 + 0.5 * 2 - 1
    expected = [[first + 0.4 * limit, first + 0.4 * ending], [limit, ending], [last, last]]
    assert_allclose(advantages, expected)
    assert_allclose(returns, expected + observations)


def test_sac_targets_at_a_time_limit_and_at_a_termination():
    rng = np.random.default_rng(0)
    policy = NeuralPolicy(LINE, TWO_WAYS, [], rng, Echo)
    learner = ti.SAC(network=Echo).learner(policy, Role(0.5, 2.0, None), rng)
    targets = learner.targets(
        torch.ones(2), torch.full((2, 1), 3.0), torch.tensor([False, True]), -4.0
    )
    assert_allclose(targets, [1 + 0.5 * (3 + 2 * np.log(2)), 1 + 0.5 * -4 / (1 - 0.5)], rtol=1e-6)


def test_the_opponent_takes_its_share_of_moves_and_the_players_choice_is_kept():
    env, rng = ti.cartpole().env, np.random.default_rng(0)
    player, opponent = (
        NeuralPolicy(env.observation_space, env.action_space, [], rng) for _ in range(2)
    )
    with torch.no_grad():
        player.network.bias_1[0] = opponent.network.bias_1[1] = 100
    steps = Collector(env, 50, 0).collect(40, player, Rival(opponent, 0.25)).flat()
    assert steps.own.mean() == pytest.approx(0.75, abs=0.03)
    assert not steps.actions.any()
    assert np.array_equal(steps.moves[:, 0], ~steps.own)
    assert np.array_equal(steps.next_observations[:, 1] > steps.observations[:, 1], ~steps.own)


@pytest.mark.parametrize(
    "learner", [ti.PPO(steps=8000, envs=16), ti.SAC(steps=2000, updates=16)], ids=type
)
def test_the_player_maximises_the_reward_and_the_opponent_minimises_it(learner):
    env = Cue()
    trainer = ti.RL(env, rl=learner, alpha=0.6)
    assert trainer.train().policy.act(env.batch([0, 1])).tolist() == [5, 6]
    assert trainer._players.rival.policy.act(env.batch([0, 1])).tolist() == [6, 5]


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        (ti.pendulum, ti.PPO(steps=100_000)),
        (ti.cartpole, ti.PPO()),
        (ti.pendulum, ti.SAC(steps=10_000)),
    ],
    ids=["ppo-continuous", "ppo-discrete", "sac-continuous"],
)
def test_rl_solves_its_task(task, learner):
    task = task()
    scores = [
        task.evaluate(ti.RL(task.env, rl=learner, seed=seed).train().policy).score
        for seed in range(2)
    ]
    assert min(scores) > 0.85


def test_ppos_slopes_are_those_of_the_clipped_surrogate():
    log_ratios, advantages = torch.tensor(np.random.default_rng(0).normal(0, 0.3, (2, 200)))
    ratios = log_ratios.requires_grad_().exp()
    (-torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages).mean()).backward()
    assert_allclose(surrogate_slopes(log_ratios.detach(), advantages, 0.2), log_ratios.grad)


@pytest.mark.parametrize("actions", [LINE, TWO_WAYS])
def test_the_twin_critics_gradients_are_autograds(actions):
    rng = np.random.default_rng(0)
    policy = NeuralPolicy(LINE, actions, [], rng)
    critics = TwinCritics(policy, ti.SAC(hidden=[8]), rng)
    reference = copy.deepcopy(critics)
    FlatAdam(critics)
    inputs, targets, *columns = torch.tensor(rng.normal(size=(2 + policy.head.width, 30))).float()
    inputs, codes = inputs[:, None], torch.stack(columns, dim=1).requires_grad_()
    values = torch.stack(
        [
            twin(torch.cat([inputs, codes], 1))[:, 0]
            if actions is LINE
            else (twin(inputs) * codes).sum(1)
            for twin in reference.twins
        ]
    )
    (by_codes,) = torch.autograd.grad(values.amin(0).sum(), codes, retain_graph=True)
    (values - targets).square().mean().backward()
    with torch.no_grad():
        lower, slopes = critics.value_and_slopes(inputs, codes)
        critics.add_error_gradient(inputs, codes, targets)
    assert_allclose(lower, values.detach().amin(0), atol=1e-5)
    assert_allclose(slopes, by_codes, atol=1e-5)
    for ours, theirs in zip(critics.parameters(), reference.parameters(), strict=True):
        assert_allclose(ours.grad, theirs.grad, atol=1e-4)
