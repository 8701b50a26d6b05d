import sys

import gymnasium
import numpy as np
import pytest
from hydra import compose, initialize_config_dir

import torchirl as ti
from torchirl.experiment.choices import CONFIGS
from torchirl.rl.choice import choose_learner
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


def test_any_stock_model_loads_quietly_and_stays_in_process(with_mujoco, tmp_path, capfd):
    env = ti.gym_task("Walker2d-v5").env
    env.reset(2, np.random.default_rng(0))
    assert len(env._copies) == 2
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_copies_keep_the_edits_to_a_model(with_mujoco):
    mine = gymnasium.make("Hopper-v5")
    mine.unwrapped.model.opt.gravity[2], mine.unwrapped.frame_skip = -2, 7
    mine.unwrapped.model.body_mass[1] *= 3
    env = ti.as_env(mine)
    env.reset(2, np.random.default_rng(0))
    mine.reset(seed=int(np.random.default_rng(0).integers(2**31)))
    for action in np.random.default_rng(0).uniform(-1, 1, (3, 3)).astype(np.float32):
        reached = env.step(np.array([action, -action])).next_observations
        np.testing.assert_array_equal(reached[0], mine.step(action)[0])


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


@pytest.mark.parametrize("env", ["hopper", "half_cheetah"])
@pytest.mark.parametrize("algo", ["gail", "airl", "rl"])
def test_the_tuned_settings_choose_ppo_and_spare_a_named_learner(algo, env):
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        tuned, named = (
            compose("config", [f"algo={algo}", f"env={env}", f"rl={rl}"])
            for rl in ("auto", "anchored")
        )
    changes = {key: value for key, value in tuned.rl.items() if value is not None}
    assert isinstance(choose_learner(changes, False, {}), ti.PPO)
    assert named.rl.steps == ti.AnchoredSAC.steps
    assert named.algo.get("penalty") is None
