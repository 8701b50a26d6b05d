"""The default learner on users' simulators, and what episodes' ends teach."""

from dataclasses import replace

import numpy as np
import pytest

import torchirl as ti
from tests.toys import Ledge, short_anchored, short_ppo
from torchirl.experiment.saved import save_result
from torchirl.rl.episodes import run_episodes


def episodes(env, policy, count=5):
    return run_episodes(ti.as_env(env), policy, count, np.random.default_rng(0), record=True)


def shown_on(env):
    return episodes(env, env).demonstrations


def test_the_default_learner_goes_by_the_simulator_and_the_data():
    env = Ledge()
    demos = shown_on(env)
    assert ti.GAIL(env, demos).learner_settings == ti.AnchoredSAC()
    assert ti.GAIL(env, demos.without_actions()).learner_settings.steps == 300_000
    assert ti.GAIL(env, demos, rl={"steps": 5000}).learner_settings == ti.AnchoredSAC(steps=5000)
    assert ti.GAIL(env, demos, rl={"epochs": 2}).learner_settings == ti.PPO(epochs=2)
    assert ti.RL(ti.pendulum().env).method.learner_settings == ti.PPO()
    with pytest.raises(ti.InputError, match="No one learner has the settings epochs, updates"):
        ti.GAIL(env, demos, rl={"epochs": 2, "updates": 2})


def test_a_learner_takes_a_tabular_models_discount():
    task = ti.two_danger(4)
    demos = task.demonstrate(episodes=5)
    assert ti.GAIL(task.env, demos, rl=short_ppo(discount=0.99)).result().discount == 0.99
    with pytest.raises(ti.InputError, match=r"Set env\.discount"):
        ti.GAIL(task.env, demos, rl=short_ppo(discount=0.97))


@pytest.mark.parametrize("trainer", [ti.GAIL, ti.AIRL, ti.REIRL, ti.MCE])
@pytest.mark.parametrize("discrete", [False, True])
def test_every_method_tells_a_goal_from_a_fall(trainer, discrete):
    env = Ledge(discrete)
    result = trainer(env, shown_on(env), rl=short_anchored(12)).train()
    assert episodes(env, result.policy).returns.mean() == 1


@pytest.mark.parametrize("discrete", [False, True])
def test_states_alone_anchor_the_learner(discrete):
    env = Ledge(discrete)
    demos = shown_on(env)
    result = ti.GAIL(env, demos.without_actions(), rl=short_anchored(16, actor_rate=3)).train()
    assert np.abs(result.policy.act(demos.observations) - demos.actions).mean() < 0.2


@pytest.mark.parametrize("flags", [True, False])
def test_the_reward_of_an_ending_depends_on_where_it_was_and_is_saved(flags, tmp_path):
    env = Ledge()
    demos = shown_on(env) if flags else replace(shown_on(env), terminated=None)
    result = ti.AIRL(env, demos, rl=short_ppo(20)).train()
    assert episodes(env, result.policy).returns.mean() == 1
    save_result(tmp_path, result, None)
    reward = ti.load_reward(tmp_path)
    fall, goal = reward.after_ending(np.float32([[-0.35], [1.05]])).tolist()
    assert goal > fall + 2
    assert (reward.after_ending(np.linspace(-2, 2, 41)[:, None]) <= reward.absorbing).all()
    assert ti.RL(env, reward=reward, rl=short_ppo()).method.players.player.temperature == 1


def clips(demos, starts, lengths):
    spans = [slice(a, a + n) for a, n in zip(demos.bounds[:-1] + starts, lengths, strict=True)]
    return ti.Demonstrations.from_episodes(
        *([part[span] for span in spans] for part in (demos.observations, demos.actions))
    )


def test_clips_without_flags_teach_no_fall():
    task, rng = ti.cartpole(), np.random.default_rng(0)
    shown = clips(task.demonstrate(), 0, rng.integers(30, 120, 10))
    policy = ti.GAIL(task.env, shown, rl={"steps": 60_000}).train().policy
    assert task.evaluate(policy).score > 0.75


def test_training_stops_where_every_demonstration_was_cut():
    task = ti.mountain_car()
    demos = task.demonstrate()
    trainer = ti.GAIL(task.env, clips(demos, 0, [40] * 10), rl=short_ppo(6))
    lengths = [trainer.step()["episode_length"] for _ in range(6)]
    assert lengths[-1] < 50
    assert "cut off within 40 steps" in trainer.result().warnings[0]
    later = ti.GAIL(task.env, clips(demos, np.arange(0, 50, 5), [40] * 10), rl=short_ppo())
    assert later.collector.horizon is None


def test_a_run_logs_scores_on_the_way_and_an_error_at_the_end(cli, tmp_path):
    cli("train", "algo=gail", "rl.steps=8000", "pictures=false", "hydra.run.dir=run")
    (events,) = (tmp_path / "run").glob("events.*")
    assert b"evaluation/score" in events.read_bytes()
    assert b"test/score_error" in events.read_bytes()
