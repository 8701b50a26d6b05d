import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import torchirl as ti
from tests.toys import Cue, short_ppo
from torchirl.core.spaces import Box, Discrete
from torchirl.models.policy import NeuralPolicy
from torchirl.rl.collector import Collector
from torchirl.rl.learner import Rival, Role
from torchirl.rl.ppo import advantages_and_returns, surrogate_loss
from torchirl.rl.sac import Minibatch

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
    batch = ti.Rollout(observations, None, reached, terminated, truncated, None, None, None)
    advantages, returns = advantages_and_returns(
        batch,
        np.ones((3, 2)),
        observations,
        lambda seen: seen,
        end_values=np.full((3, 2), -8.0),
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
    policy = NeuralPolicy(LINE, TWO_WAYS, [], rng, network=Echo)
    learner = ti.SAC(network=Echo).learner(policy, Role(0.5, 2.0, None), rng)
    reached, ended = torch.full((2, 1), 3.0), torch.tensor([False, True])
    targets = learner.targets(
        Minibatch(None, None, torch.ones(2), reached, ended, -4 * torch.ones(2), None)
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
    assert steps.is_own.mean() == pytest.approx(0.75, abs=0.03)
    assert not steps.actions.any()
    assert np.array_equal(steps.samples[:, 0], ~steps.is_own)
    assert np.array_equal(steps.next_observations[:, 1] > steps.observations[:, 1], ~steps.is_own)


@pytest.mark.parametrize(
    "learner", [ti.PPO(steps=8000, envs=16), ti.SAC(steps=2000, updates=16)], ids=type
)
def test_the_player_maximises_the_reward_and_the_opponent_minimises_it(learner):
    env = Cue()
    trainer = ti.RL(env, rl=learner, alpha=0.6)
    assert trainer.train().policy.act(env.batch([0, 1])).tolist() == [5, 6]
    assert trainer.method.players.rival.policy.act(env.batch([0, 1])).tolist() == [6, 5]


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


def test_the_surrogate_is_clipped_only_where_the_change_pays():
    ratios, advantages = torch.tensor([[1.5, 1.5, 0.5, 0.5, 1.1], [1, -1, 1, -1, 2]])
    loss = surrogate_loss(ratios.log(), advantages, 0.2)
    assert loss.item() == pytest.approx(-(1.2 - 1.5 + 0.5 - 0.8 + 2.2) / 5)


def test_ppo_logs_its_surrogate_its_kl_and_its_clipped_share(monkeypatch):
    calls = []

    def spy(log_ratios, advantages, clip):
        calls.append((log_ratios.detach().double().numpy(), advantages.double().numpy()))
        return surrogate_loss(log_ratios, advantages, clip)

    monkeypatch.setattr("torchirl.rl.ppo.surrogate_loss", spy)
    metrics = ti.RL(ti.pendulum().env, rl=short_ppo(learning_rate=0.02)).step()
    (log_ratios, advantages), ratios = calls[-1], np.exp(calls[-1][0])
    surrogate = np.minimum(ratios * advantages, ratios.clip(0.8, 1.2) * advantages).mean()
    assert metrics["policy_loss"] == pytest.approx(-surrogate, abs=1e-5)
    assert metrics["approx_kl"] == pytest.approx((ratios - 1 - log_ratios).mean(), abs=1e-5)
    assert metrics["clip_fraction"] == (abs(ratios - 1) > 0.2).mean() > 0


def test_a_replay_keeps_every_step_as_it_grows():
    replay, steps = ti.Replay(ti.Batch), np.arange(100)
    for part in np.split(steps, [1, 3, 40]):
        replay.add(ti.Batch(part, -part, part + 1, part == 99))
    assert np.array_equal(replay.steps.actions, -steps)
    drawn = replay.sample(50, np.random.default_rng(0))
    assert np.array_equal(drawn.next_observations, drawn.observations + 1)
