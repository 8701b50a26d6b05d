import subprocess
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from omegaconf import OmegaConf

import torchirl as ti
from torchirl.core.errors import InputError
from torchirl.envs.simulated import Pendulum, builders
from torchirl.envs.simulated.builders import acrobot, cartpole, gym_task, pendulum
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.envs.task import Scores
from torchirl.rl.episodes import RandomPolicy, run_episodes

CONF = Path(__file__).parents[3] / "conf" / "env"
IDLE = RandomPolicy(Pendulum.action_space)


def test_demonstrations_follow_the_seed_and_can_leave_out_actions():
    task = acrobot()
    shown, states_only = task.demonstrate(episodes=3), task.demonstrate(episodes=3, actions=False)
    assert shown.terminated.tolist() == [True] * 3
    np.testing.assert_array_equal(shown.actions, task.expert.act(shown.observations))
    np.testing.assert_array_equal(states_only.observations, shown.observations)
    assert states_only.actions is None
    assert (task.demonstrate(episodes=3, seed=1).observations[0] != shown.observations[0]).any()


def test_the_expert_demonstrates_in_its_own_dynamics():
    task = cartpole(force=5, expert={"force": 20, "gravity": None})
    assert (task.env.force, task.expert_env.force, task.test_env.force) == (5, 20, 5)
    shown = task.demonstrate(episodes=1)
    speed_changes = abs(shown.next_observations - shown.observations)[:, 1]
    assert speed_changes.mean() == pytest.approx(0.39, abs=0.01)


def test_the_expert_of_the_test_dynamics_scores_one():
    task = pendulum(test={"mass": 1.5})
    scores = task.evaluate(Pendulum(mass=1.5).make_expert(), recorded_return=-1.0)
    assert scores.score == 1
    assert scores.random_return == pytest.approx(-1230, abs=70)
    assert 30 < scores.resolution < 60
    assert task.evaluate(task.expert).score < 1


@pytest.mark.parametrize("changes", [None, {"mass": 1.5}])
def test_a_recorded_return_counts_when_the_test_dynamics_are_the_experts(changes):
    task = pendulum(expert=changes, test=changes, test_episodes=5)
    assert task.evaluate(IDLE, recorded_return=-123.0).expert_return == -123


def test_an_equal_test_environment_keeps_the_recorded_return():
    def expert_return(expert, test):
        envs = (ti.as_env(each, time_limit=5) for each in (expert, expert, test))
        return SimulatedTask(*envs, 2).evaluate(IDLE, recorded_return=-7.0).expert_return

    make = partial(gymnasium.make, "Pendulum-v1")
    assert expert_return("Pendulum-v1", "Pendulum-v1") == -7
    assert expert_return(make, make) == -7
    assert expert_return(make(), make()) == -7
    assert expert_return(make(), make(g=1.0)) is None


def test_references_are_run_once(monkeypatch):
    task, counts = pendulum(time_limit=10, test_episodes=6), []

    def counted(env, policy, count, *arguments, **settings):
        counts.append(count)
        return run_episodes(env, policy, count, *arguments, **settings)

    monkeypatch.setattr("torchirl.envs.simulated.task.run_episodes", counted)
    quick, full = task.evaluate(IDLE, episodes=2), task.evaluate(IDLE)
    assert counts == [6, 6, 2, 6]
    assert quick.expert_return == full.expert_return


@pytest.mark.parametrize("settings", [{}, {"episodes": 10}, {"recorded_return": 0.0}])
def test_the_score_error_is_the_spread_of_scores_over_seeds(settings):
    task = pendulum(time_limit=30, test_episodes=40)
    runs = [task.evaluate(IDLE, seed=seed, **settings) for seed in range(60)]
    scores, errors = np.array([(x.score, x.score_error) for x in runs if x.score is not None]).T
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(scores.std(), rel=0.3)


def test_nan_rewards_give_no_returns():
    class Unpaid(Pendulum):
        def advance(self, *arguments):
            states, rewards, terminated = super().advance(*arguments)
            return states, rewards * np.nan, terminated

    assert SimulatedTask(*[Unpaid()] * 3, test_episodes=3).evaluate(IDLE) == Scores()


def test_a_gym_task_has_no_expert_but_a_recorded_one():
    task = gym_task("Pendulum-v1", time_limit=10)
    with pytest.raises(InputError, match=r"demos=file demos\.path="):
        task.demonstrate()
    assert task.evaluate(IDLE).score is None
    assert task.evaluate(IDLE, recorded_return=0.0).score == pytest.approx(0, abs=0.1)


def test_a_gym_task_is_scored_with_the_test_kwargs():
    def scores(**settings):
        task = gym_task("Pendulum-v1", time_limit=10, **settings)
        return task.evaluate(IDLE, recorded_return=-1.0)

    changed, direct = scores(test={"g": 2.0}), scores(kwargs={"g": 2.0})
    assert changed.policy_return == direct.policy_return != scores().policy_return
    assert changed.expert_return is None
    assert scores(expert={"g": 2.0}, test={"g": 2.0}) == direct


@pytest.mark.parametrize(
    ("build", "settings", "message"),
    [
        (pendulum, {"test": {"mass": -1}}, "In the test dynamics, mass"),
        (pendulum, {"test_episodes": 1}, "test_episodes"),
        (gym_task, {}, "env.id="),
        (gym_task, {"id": "Pendulum-v1", "kwargs": 3}, "kwargs must map"),
    ],
)
def test_bad_settings_are_refused(build, settings, message):
    with pytest.raises(InputError, match=message):
        build(**settings)


@pytest.mark.parametrize(
    "name", ["acrobot", "cartpole", "gaussian_grid", "mountain_car", "pendulum"]
)
def test_configs_list_every_parameter_with_its_default(name):
    task = getattr(builders, name)()
    defaults = asdict(task.env)
    follow = dict.fromkeys(defaults.keys() - {"time_limit"})
    assert OmegaConf.load(CONF / f"{name}.yaml") == defaults | {
        "_target_": f"{builders.__name__}.{name}",
        "test_episodes": task.test_episodes,
        "expert": follow,
        "test": follow,
    }


def test_built_in_tasks_import_no_heavy_library():
    code = f"import sys, {builders.__name__}; print({{'torch', 'gymnasium'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
