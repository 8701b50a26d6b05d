import sys

import numpy as np
import pytest

import torchirl as ti
from torchirl.rl.episodes import run_episodes


@pytest.fixture
def with_mujoco(tmp_path, monkeypatch):
    pytest.importorskip("mujoco")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "least"), [("hopper", 2500), ("half_cheetah", 4000)])
def test_experts_returns(with_mujoco, name, least):
    task = getattr(ti, name)()
    assert run_episodes(task.env, task.expert, 4, np.random.default_rng(0)).returns.mean() >= least


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(ti.InputError, match=r'pip install "\.\[mujoco\]"'):
        ti.hopper()


def test_demonstrating_prints_nothing_and_leaves_no_log(with_mujoco, tmp_path, capfd):
    assert len(ti.half_cheetah(time_limit=5).demonstrate(episodes=2)) == 10
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_the_expert_serves_any_dynamics_whose_observations_it_can_read(with_mujoco):
    task = ti.hopper(time_limit=50, test={"reset_noise_scale": 0.01}, test_episodes=4)
    assert task.evaluate(task.expert).score == 1
    assert ti.hopper({"exclude_current_positions_from_observation": False}).expert is None


@pytest.mark.parametrize(
    ("settings", "named"), [({"kwargs": {"wings": 2}}, "wings"), ({"time_limit": 0}, "time_limit")]
)
def test_bad_settings_are_named(with_mujoco, settings, named):
    with pytest.raises(ti.InputError, match=named):
        ti.hopper(**settings)


def test_two_cores_give_the_same_steps_as_one(with_mujoco, cores):
    task, runs = ti.hopper(time_limit=20), []
    for count in (1, 2):
        cores(count)
        runs.append(task.demonstrate(episodes=16).observations)
    np.testing.assert_array_equal(*runs)
