from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

import torchirl as ti
from tests.toys import short_ppo, short_sac
from torchirl.models.adam import Adam


@pytest.mark.parametrize(
    ("make", "reward"),
    [(ti.two_danger, "linear"), (ti.two_danger, "mlp"), (ti.gridworld, "linear")],
)
def test_a_tabular_reward_transfers_to_other_dynamics(make, reward):
    old, new = make(), make(noise=0.3)
    fit = ti.MCE(old.env, old.demonstrate(), reward=reward).train()
    assert_allclose(
        ti.RL(old.env, reward=fit.reward).train().policy.probabilities,
        fit.policy.probabilities,
        atol=1e-7,
    )
    assert new.evaluate(ti.RL(new.env, reward=fit.reward).train().policy).score > 0.95


def test_what_if_a_cost_changed():
    def model(cost, names=("cost", "idle")):
        columns = {"cost": [0.0, cost], "idle": [0.0, 0.0]}
        features = np.array([columns[name] for name in names]).T[None]
        return ti.TabularMDP(np.ones((1, 2, 1)), 0.9, features=features, feature_names=names)

    fit = ti.MCE(model(1), ti.Demonstrations.from_episodes([[0] * 4], [[0, 0, 0, 1]])).train()
    doubled = ti.RL(model(2, ("idle", "cost")), reward=fit.reward).train()
    assert doubled.policy.probabilities[0, 1] == pytest.approx(1 / (1 + 3**2), abs=1e-5)
    with pytest.raises(ti.InputError, match="fitted to the features cost, idle"):
        ti.RL(model(2, ("cost",)), reward=fit.reward)


def test_one_command_trains_on_a_saved_reward_under_a_changed_mass(train):
    train("algo=airl", "rl.steps=150000", "pictures=false", folder="learned")
    record = train(
        "algo=rl",
        "env.mass=1.3",
        "reward=saved",
        "reward.run=learned",
        "rl=ppo",
        "rl.steps=150000",
        "pictures=false",
    )
    assert record["score"] > 0.85


def test_a_model_without_a_reward_is_refused():
    with pytest.raises(ti.InputError, match="no true reward"):
        ti.RL(ti.two_danger().env)


def test_a_what_if_on_a_model_estimated_from_the_log(train, tmp_path):
    (tmp_path / "log.csv").write_text(
        "episode,state,action\n" + "1,a,wait\n1,a,fix\n1,a,wait\n1,a,wait\n"
    )
    for cost in (1, 2):
        (tmp_path / f"{cost}.csv").write_text(f"state,action,cost\na,wait,0\na,fix,{cost}\n")
    common = ["env=tables", "demos=file", "demos.path=log.csv", "pictures=false"]
    train("algo=mce", "env.features=1.csv", *common, folder="fit")
    train("algo=rl", "env.features=2.csv", "reward=saved", "reward.run=fit", *common)
    assert ti.load_policy(tmp_path / "run").probabilities[0, 0] == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize("learner", [short_ppo, short_sac])
def test_frozen_parts_of_a_starting_policy_stay_as_they_are(learner):
    env = ti.pendulum().env
    start = ti.RL(env, rl=learner()).train().policy
    start.network.weight_1.requires_grad_(False)
    start.head.log_std.requires_grad_(False)
    trained = ti.RL(env, rl=learner(), start=start).train().policy
    assert trained.network.weight_1.equal(start.network.weight_1)
    assert trained.head.log_std.equal(start.head.log_std)
    assert not trained.network.weight_2.equal(start.network.weight_2)


def test_going_back_after_ctrl_c_within_an_update_is_exact(monkeypatch):
    unbroken, trainer = (ti.RL(ti.pendulum().env, rl=short_sac()) for _ in range(2))
    trainer.step()
    saved = trainer.state_dict()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Adam, "step", Mock(side_effect=KeyboardInterrupt))
        trainer.step()
    trainer.load_state_dict(saved)
    seen = np.eye(3)
    np.testing.assert_array_equal(*(each.train().policy.act(seen) for each in (unbroken, trainer)))


def test_a_checkpoint_without_statistics_goes_on_with_those_of_random_play():
    stopped, resumed = (ti.RL(ti.pendulum().env, rl=short_ppo()) for _ in range(2))
    stopped.step()
    saved = stopped.state_dict()
    del saved["trainer"]["encoder"]
    resumed.load_state_dict(saved)
    assert (resumed.iterations, resumed.train().status) == (1, "budget_spent")
