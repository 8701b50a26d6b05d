from dataclasses import replace

import numpy as np
import pytest
import torch

import torchirl as ti
from tests.oracles import random_model
from tests.toys import Cue, Network, Scaled, height_and_speed, short_ppo, short_sac
from torchirl.envs.simulated.pendulum import Pendulum
from torchirl.envs.tabular.task import TabularTask
from torchirl.experiment.saved import save_result
from torchirl.rl.episodes import run_episodes

METHODS = [ti.GAIL, ti.AIRL, ti.REIRL, ti.RobustMCE]
TASK = ti.pendulum()


@pytest.fixture(scope="module")
def demos():
    return TASK.demonstrate(episodes=4)


def weights(result):
    return torch.cat([part.ravel() for part in result.policy.parameters()])


@pytest.mark.parametrize(
    ("trainer", "name", "actions", "steps"),
    [
        (ti.GAIL, "pendulum", True, 80_000),
        (ti.GAIL, "pendulum", False, 80_000),
        (ti.GAIL, "mountain_car", True, 150_000),
        (ti.GAIL, "acrobot", True, 40_000),
        (ti.AIRL, "pendulum", True, 150_000),
        (ti.RobustMCE, "pendulum", False, 100_000),
        (ti.REIRL, "gaussian_grid", False, 200_000),
    ],
)
def test_imitation_reaches_the_expert(trainer, name, actions, steps):
    task, scores = getattr(ti, name)(), []
    for seed in range(3):
        shown = task.demonstrate(episodes=4, actions=actions, seed=seed)
        result = trainer(task.env, shown, rl=ti.PPO(steps=steps), seed=seed).train()
        scores.append(task.evaluate(result.policy).score)
    assert np.median(scores) > 0.87


def test_gail_from_one_recorded_episode(real_data):
    shown = ti.load_demos(real_data / "imitation" / "pendulum.npz", episodes=1)
    policies = (
        ti.GAIL("Pendulum-v1", shown, rl=ti.PPO(steps=80_000), seed=seed).train().policy
        for seed in range(3)
    )
    assert (
        np.median(
            [TASK.evaluate(each, recorded_return=shown.recorded_return).score for each in policies]
        )
        > 0.9
    )


def test_bc_copies_recorded_experts(real_data):
    for name in ("pendulum", "cartpole"):
        task, shown = getattr(ti, name)(), ti.load_demos(real_data / "imitation" / f"{name}.npz")
        result = ti.BC(task.env, shown).train()
        assert result.status == "converged"
        assert task.evaluate(result.policy, recorded_return=shown.recorded_return).score > 0.9


@pytest.mark.parametrize("flags", [True, False])
def test_short_bad_cartpole_demonstrations_make_a_short_lived_learner(flags):
    task, rng = ti.cartpole(), np.random.default_rng(0)

    class Leaning:
        def act(self, observations, rng=None):
            return (observations[:, 2] > 0).astype(int)

    shown = run_episodes(task.env, Leaning(), 10, rng, record=True).demonstrations
    shown = shown if flags else replace(shown, terminated=None, has_final=~shown.has_final)
    result = ti.GAIL("CartPole-v1", shown, rl=ti.PPO(steps=60_000)).train()
    lasted = run_episodes(task.env, result.policy, 100, rng).lengths.mean()
    assert lasted == pytest.approx(shown.lengths.mean(), rel=0.3)


def test_sampled_mce_approaches_the_exact_policy():
    model = random_model(0, 0.9, terminals=0)
    model = ti.TabularMDP(model.transitions, 0.9)
    task = TabularTask(
        model, model, model, np.array([[3.0], [-3], [0], [2], [-2], [1], [0]]) * np.ones(3)
    )
    shown = task.demonstrate(episodes=2000)
    exact = ti.MCE(model, shown).train().policy.probabilities
    sampled = ti.MCE(model, shown, rl="ppo").train().policy.probabilities
    distance = np.abs(sampled - exact).sum(axis=1).mean() / 2
    assert distance < 0.3 * np.abs(model.uniform_policy - exact).sum(axis=1).mean() / 2


@pytest.mark.parametrize("trainer", METHODS)
@pytest.mark.parametrize("form", ["discrete", "multi", "dict", "image"])
def test_every_kind_of_observation(trainer, form, tmp_path):
    env = Cue(form)
    result = trainer(env, env.demonstrations(), inputs="state_action", rl=short_ppo(15)).train()
    seen = env.batch([0, 1, 1])
    assert result.policy.act(seen).tolist() == [5, 6, 6]
    save_result(tmp_path, result, None)
    assert np.array_equal(ti.load_reward(tmp_path)(seen, [5, 5, 6]), result.reward(seen, [5, 5, 6]))


@pytest.mark.parametrize("form", ["discrete", "multi", "dict", "image"])
def test_bc_and_sac_read_every_kind_of_observation_and_keep_pixels_small(form):
    env = Cue(form)
    seen = env.batch([0, 1])
    assert ti.BC(env, env.demonstrations(), max_iterations=3).train().policy.act(seen).tolist() == [
        5,
        6,
    ]
    trainer = ti.GAIL(env, env.demonstrations(), rl=short_sac(15))
    assert trainer.train().policy.act(seen).tolist() == [5, 6]
    if form == "image":
        assert (
            trainer.state_dict()["trainer"]["players"]["player"]["replay"]["observations"].dtype
            == np.uint8
        )


@pytest.mark.parametrize("learner", [short_ppo, short_sac])
def test_alpha_1_is_no_opponent_and_one_seed_is_one_result(demos, learner):
    plain = ti.REIRL(TASK.env, demos, rl=learner()).train()
    assert torch.equal(
        weights(ti.RobustREIRL(TASK.env, demos, rl=learner(), alpha=1).train()), weights(plain)
    )
    for change in ({"alpha": 0.9}, {"seed": 1}):
        assert not torch.equal(
            weights(ti.REIRL(TASK.env, demos, rl=learner(), **change).train()), weights(plain)
        )


@pytest.mark.parametrize("trainer", METHODS)
@pytest.mark.parametrize("learner", [short_ppo, short_sac])
def test_the_environments_rewards_play_no_part(demos, trainer, learner):
    class Unpaid(Pendulum):
        def advance(self, states, actions, rng):
            states, rewards, ended = super().advance(states, actions, rng)
            return states, rewards * np.nan, ended

    paid, unpaid = (
        trainer(env, demos, rl=learner(), alpha=0.9).train() for env in (Pendulum(), Unpaid())
    )
    assert torch.equal(weights(paid), weights(unpaid))


def test_bare_arrays_of_ten_float64_steps_train_and_airl_names_what_it_lacks(demos):
    bare = ti.load_demos(
        (demos.observations[:10].astype(float), demos.actions[:10, 0].astype(float))
    )
    cloned = ti.BC(TASK.env, bare, max_iterations=10).train().policy
    assert np.abs(cloned.act(demos.observations[:10]) - demos.actions[:10]).mean() < 0.5
    assert ti.GAIL(TASK.env, bare, rl=short_ppo()).train().iterations == 3
    with pytest.raises(ti.InputError, match="AIRL needs next observations"):
        ti.AIRL(TASK.env, bare)


def test_states_alone_suit_some_methods_and_the_rest_refuse(demos):
    states = demos.without_actions()
    for trainer in (ti.GAIL, ti.REIRL, ti.MCE):
        assert trainer(TASK.env, states, rl=short_ppo()).train().reward.inputs != "state_action"
    for trainer in (ti.BC, ti.AIRL):
        with pytest.raises(ti.InputError, match="needs actions"):
            trainer(TASK.env, states)


def test_episodes_of_unequal_length_are_used_whole(demos):
    parts = [slice(0, 30), slice(200, 250), slice(400, 480)]
    shown = ti.Demonstrations.from_episodes(
        [demos.observations[p] for p in parts], [demos.actions[p] for p in parts]
    )
    used = ti.GAIL(TASK.env, shown, rl=short_ppo()).expert.steps
    assert np.array_equal(used.observations, np.concatenate([demos.observations[p] for p in parts]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda d: replace(d, actions=100 * d.actions),
            r"episode 0, step \d+: column 0 of the action",
        ),
        (lambda d: replace(d, observations=d.observations[:, :2]), r"shape \(2,\), but .* \(3,\)"),
        (lambda d: replace(d, actions=np.full(len(d), "left")), "takes numbers"),
        (lambda d: ti.Occupancy(np.ones(3)), "needs sampled Demonstrations"),
    ],
)
@pytest.mark.parametrize("trainer", [ti.GAIL, ti.BC])
def test_demonstrations_that_do_not_fit_are_refused(demos, trainer, change, message):
    with pytest.raises(ti.InputError, match=message):
        trainer(TASK.env, change(demos))


@pytest.mark.parametrize("action", [2, 0.5])
def test_a_discrete_action_outside_the_space_is_refused(action):
    shown = ti.Demonstrations.from_episodes([np.zeros((3, 4))], [[0, action]])
    with pytest.raises(ti.InputError, match=r"step 1: column 0 .* whole numbers from 0 to 1"):
        ti.GAIL("CartPole-v1", shown)


def test_settings_of_exact_planning_are_refused_on_a_simulator(demos):
    for setting in ({"optimizer": "adam"}, {"objective": "likelihood"}):
        with pytest.raises(ti.InputError, match="does not apply to a simulator"):
            ti.MCE(TASK.env, demos, **setting)


@pytest.mark.parametrize("learner", [short_ppo, short_sac])
def test_a_diverging_run_stops_and_keeps_its_last_good_state(demos, learner):
    trainer = ti.GAIL(TASK.env, demos, rl=learner(20, learning_rate=1e30))
    with pytest.raises(ti.TrainingError, match=r"diverged.*Lower the learning rates"):
        trainer.train()
    assert np.isfinite(
        trainer.result().policy.act(demos.observations, np.random.default_rng(0))
    ).all()


@pytest.mark.parametrize("learner", ["ppo", "sac"])
def test_a_cloned_policy_is_the_first_policy_of_gail_and_rl(demos, learner):
    cloned = ti.BC(TASK.env, demos, hidden=[32], max_iterations=3).train().policy
    before = cloned.act(demos.observations)
    for trainer in (
        ti.GAIL(TASK.env, demos, rl=learner, start=cloned),
        ti.RL(TASK.env, rl=learner, start=cloned),
    ):
        assert np.array_equal(trainer.result().policy.act(demos.observations), before)
        trainer.step()
    assert np.array_equal(cloned.act(demos.observations), before)
    with pytest.raises(ti.InputError, match="other observations or actions"):
        ti.RL("CartPole-v1", start=cloned)


def test_the_users_features_get_weights_and_their_code_loads_only_when_trusted(demos, tmp_path):
    result = ti.REIRL(
        TASK.env, demos, features=height_and_speed, rl=short_ppo(20, network=Network)
    ).train()
    assert result.weights["feature_0"] > 0
    save_result(tmp_path, result, None)
    with pytest.raises(ti.InputError, match=r"tests\.toys:Network.*trust=True"):
        ti.load_policy(tmp_path)
    seen = demos.observations
    assert np.array_equal(ti.load_policy(tmp_path, trust=True).act(seen), result.policy.act(seen))
    assert np.array_equal(ti.load_reward(tmp_path, trust=True)(seen), result.reward(seen))


@pytest.mark.parametrize(
    "units", [{"offset": 1e9}, {"gain": 100, "bound": np.inf}, {"bound": 1e4}], ids=str
)
def test_the_units_of_observations_and_actions_do_not_matter(units):
    env = Scaled(**units)
    shown = env.demonstrations()
    for trainer in (ti.BC(env, shown, max_iterations=8), ti.GAIL(env, shown, rl=short_ppo(30))):
        misses = trainer.train().policy.act(shown.observations) - shown.actions
        assert np.abs(misses).mean() < 0.2 * env.gain


def test_the_robust_forms_have_an_opponent(demos):
    for trainer, alpha in ((ti.RobustMCE, 0.9), (ti.RobustREIRL, 0.9), (ti.MCE, 1)):
        assert trainer(TASK.env, demos).result().alpha == alpha


def test_an_environment_that_fails_leaves_the_last_good_policy():
    trainer = ti.GAIL(lambda: Scaled(fails_after=100), Scaled().demonstrations(), rl=short_ppo(10))
    with pytest.raises(ti.TrainingError, match=r"Iteration 3: .*toys\.py.*the plant broke"):
        trainer.train()
    assert trainer.result().iterations == 2


def test_cloning_needs_no_simulator():
    shown = Scaled().demonstrations()
    task = ti.recorded(shown)
    policy = ti.BC(task.env, shown, max_iterations=8).train().policy
    assert ti.choice_scores(task.env, policy, shown)["error"] < 0.1
    with pytest.raises(ti.InputError, match="no simulator"):
        ti.GAIL(task.env, shown)
