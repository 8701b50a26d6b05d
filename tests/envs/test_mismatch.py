from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import torchirl as ti
from tests.toys import Cue, short_ppo
from torchirl.rl.episodes import RandomPolicy, run_episodes


class Sledge(gymnasium.Env):
    """Its colour is a setting on which nothing depends."""

    observation_space = action_space = gymnasium.spaces.Box(-9, 9, (1,))

    def __init__(self, wind=0.0):
        self.settings, self.wind = {"drag": 0.2, "colour": 1.0}, wind

    def get_physics(self):
        return self.settings

    def set_physics(self, values):
        self.settings |= values

    def set_observation(self, observation):
        self.speed = observation

    def reset(self, *, seed=None, options=None):
        self.speed = np.zeros(1, np.float32)
        return self.speed, {}

    def step(self, action):
        self.speed = (1 - self.settings["drag"]) * self.speed + 0.1 * action + self.wind
        return self.speed, 0.0, False, False, {}


gymnasium.register("Sledge-v0", Sledge, max_episode_steps=50)


def random_play(env, episodes=4):
    policy, rng = RandomPolicy(env.action_space), np.random.default_rng(0)
    return run_episodes(env, policy, episodes, rng, sample=True, record=True).demonstrations


def test_factors_change_mujocos_model_and_nothing_else():
    task = ti.gym_task("Hopper-v5", mass=2, gear=0.5, test={"mass": 3, "gravity": 1.2})
    stock = gymnasium.make("Hopper-v5").unwrapped.model
    for env, (mass, gravity) in ((task.env, (2, 1)), (task.test_env, (3, 1.2))):
        env.reset(1, np.random.default_rng(0))
        model = env._copies[0].unwrapped.model
        np.testing.assert_allclose(model.body_mass, mass * stock.body_mass)
        np.testing.assert_allclose(model.opt.gravity, gravity * stock.opt.gravity)
        np.testing.assert_allclose(model.actuator_gear, 0.5 * stock.actuator_gear)
        np.testing.assert_allclose(model.dof_damping, stock.dof_damping)


def test_a_setting_that_the_environment_lacks_is_refused():
    with pytest.raises(ti.InputError, match=r"no physical setting mass\. It has drag, colour"):
        ti.gym_task("Sledge-v0", mass=2)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_mujocos_physics_are_read_from_an_experts_steps(noise):
    task = ti.hopper(expert={"mass": 0.7, "gravity": 1.2})
    demos = task.demonstrate(episodes=2)
    jitter = np.random.default_rng(0).normal(size=demos.observations.shape)
    seen = demos.observations + noise * demos.observations.std(axis=0) * jitter
    found = ti.measure_mismatch(task.env, replace(demos, observations=seen))
    assert found.ratios["gravity"] == pytest.approx(1.2, rel=0.1 if noise else 0.01)
    assert found.ratios["mass"] / found.ratios["gear"] == pytest.approx(
        0.7, rel=0.1 if noise else 0.01
    )
    assert found.matters


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (ti.pendulum, "mass"),
        (ti.acrobot, "torque"),
        (ti.cartpole, "force"),
        (ti.mountain_car, "force"),
    ],
)
def test_built_in_simulators_are_measured_and_match_themselves(make, setting):
    stock = make().env
    task = make(expert={setting: 1.5 * stock.physics[setting]})
    found = ti.measure_mismatch(stock, random_play(task.expert_env))
    assert found.matters
    assert found.remaining_miss < found.miss / 10
    assert not ti.measure_mismatch(stock, random_play(stock)).matters


def test_it_says_what_it_found_what_it_cannot_tell_and_what_nothing_explains():
    task = ti.gym_task("Sledge-v0", expert={"drag": 0.1})
    found = ti.measure_mismatch(task.env, random_play(task.expert_env))
    assert found.physics["drag"] == pytest.approx(0.1, rel=0.01)
    assert "drag is 0.5 of yours" in str(found)
    assert "cannot tell its colour" in str(found)
    windy = ti.measure_mismatch(task.env, random_play(ti.gym_task("Sledge-v0", {"wind": -2}).env))
    assert windy.matters
    assert windy.remaining_miss > 0.1


def test_imitation_warns_of_a_simulator_that_cannot_reproduce_the_demonstrations():
    task = ti.pendulum(expert={"mass": 0.6})
    result = ti.GAIL(task.env, task.demonstrate(episodes=2), rl=short_ppo()).result()
    assert "cannot reproduce the demonstrations" in result.warnings[0]


def test_a_simulator_whose_state_cannot_be_set_is_refused():
    with pytest.raises(ti.InputError, match="set_observation"):
        ti.measure_mismatch(Cue(), Cue().demonstrations())


def test_a_setting_that_shows_in_few_steps_is_found():
    balancing = ti.pendulum(expert={"gravity": 13})
    assert ti.measure_mismatch(balancing.env, balancing.demonstrate(episodes=4)).matters
    galloping = ti.half_cheetah(expert={"friction": 0.5}, time_limit=300)
    found = ti.measure_mismatch(galloping.env, galloping.demonstrate(episodes=1))
    assert found.changed == ["friction"]
    assert found.ratios["friction"] == pytest.approx(0.5, rel=0.02)


def test_a_changed_model_that_matches_reports_its_own_factors_and_no_miss():
    task = ti.hopper(gravity=1.1, time_limit=400)
    found = ti.measure_mismatch(task.env, task.demonstrate(episodes=2))
    assert found.physics["gravity"] == pytest.approx(1.1)
    assert found.miss < 1e-3
