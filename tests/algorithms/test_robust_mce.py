import numpy as np
import pytest

import torchirl as ti
from tests.oracles import dense
from torchirl.envs.tabular.task import TabularTask

# Viano et al. (2021), from their result files: α against expert noise 0, 0.05, ..., 0.2.
PUBLISHED = {
    1.0: [-15.0, -16.0, -17.5, -19.0, -20.9],
    0.95: [-13.5, -14.0, -14.8, -15.8, -17.3],
    0.9: [-13.3, -13.5, -13.6, -14.0, -14.8],
    0.85: [-13.3, -13.3, -13.4, -13.5, -13.7],
    0.8: [-13.4, -13.3, -13.3, -13.3, -13.4],
}


def fit(task, demos, **settings):
    result = ti.RobustMCE(task.env, demos, **settings).train()
    return result, task.evaluate(result.policy)


@pytest.mark.parametrize("alpha", PUBLISHED)
def test_the_authors_table(alpha):
    returns = []
    for noise in (0, 0.05, 0.1, 0.15, 0.2):
        task = ti.two_danger(expert={"noise": noise})
        result, _ = fit(
            task, task.expert_occupancy(), reward="linear", alpha=alpha, optimizer="adam"
        )
        chain = np.einsum("sa,sat->st", result.policy.probabilities, dense(task.env))
        value = np.zeros(100)
        for _ in range(1000):
            value = task.reward[:, 0] + chain @ value
        returns.append(value.mean())
    assert returns == pytest.approx(PUBLISHED[alpha], abs=0.3)


def test_a_neural_reward_on_objectworld_needs_the_opponent():
    robust, plain = [], []
    for seed in range(5):
        task = ti.objectworld(seed=seed)
        demos = task.demonstrate(seed=seed)
        robust.append(fit(task, demos, seed=seed)[1].score)
        plain.append(fit(task, demos, seed=seed, alpha=1)[1].score)
    assert np.mean(robust) > 0.95
    assert np.mean(plain) < 0.88


@pytest.mark.parametrize("make", [ti.two_danger, ti.gridworld])
@pytest.mark.parametrize("noise", [0, 0.1, 0.2])
def test_automatic_alpha_closes_the_gap_and_never_harms(make, noise):
    task = make(expert={"noise": noise})
    for seed in range(3):
        for actions in (True, False):
            demos = task.demonstrate(actions=actions, seed=seed)
            plain = fit(task, demos, reward="linear", alpha=1)[1].policy_return
            result, scores = fit(task, demos, reward="linear")
            assert result.status == "converged"
            assert scores.policy_return >= plain - 0.02 * abs(plain)
            if noise and actions:
                assert scores.policy_return - plain >= 0.8 * (scores.expert_return - plain)


def test_automatic_alpha_from_an_exact_occupancy():
    for noise, expected in [(0, 1.0), (0.2, 0.91)]:
        task = ti.random_mdp(expert={"noise": noise})
        result, _ = fit(task, task.expert_occupancy(), reward="linear")
        assert result.alpha == pytest.approx(expected, abs=0.01)


def test_slips_that_help_the_expert_bring_no_opponent():
    base = ti.random_mdp(60)
    best = dense(base.env)[np.arange(60), base.expert.probabilities.argmax(axis=1)]
    helped = ti.TabularMDP(0.7 * dense(base.env) + 0.3 * best[:, None], 0.95)
    task = TabularTask(base.env, helped, base.env, base.reward)
    assert fit(task, task.demonstrate(), reward="linear")[0].alpha == 1


@pytest.mark.parametrize("make", [ti.two_danger, ti.gridworld])
@pytest.mark.parametrize("reward", ["linear", "mlp"])
def test_an_unreachable_target_is_reported(make, reward):
    task = make()
    result, _ = fit(task, task.demonstrate(), reward=reward, alpha=0.8)
    assert result.details["reachable"] is False
    assert any("cannot match" in warning for warning in result.warnings)
    assert np.abs(result.reward.values).max() < 1e5
    assert result.std_errors is None
    assert fit(task, task.demonstrate(), reward=reward, alpha=1)[0].details["reachable"]
