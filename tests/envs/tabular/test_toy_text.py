import gymnasium
import numpy as np
import pytest

import torchirl as ti


@pytest.mark.parametrize(
    ("name", "terminals"), [("FrozenLake-v1", 5), ("CliffWalking-v1", 1), ("Taxi-v4", 4)]
)
def test_exact_returns_match_play_in_gymnasium(name, terminals):
    task = ti.toy_text(name, discount=0.95)
    assert task.env.terminal.sum() == terminals
    env, choices, returns = gymnasium.make(name), task.expert.probabilities.argmax(axis=1), []
    for seed in range(400):
        state, total, weight, is_over = env.reset(seed=seed)[0], 0.0, 1.0, False
        while not is_over:
            state, reward, terminated, truncated, _ = env.step(int(choices[state]))
            total, weight, is_over = total + weight * reward, weight * 0.95, terminated or truncated
        returns.append(total)
    margin = 4 * np.std(returns) / 20 + 1e-8
    assert task.evaluate(task.expert).policy_return == pytest.approx(np.mean(returns), abs=margin)


def test_an_environment_without_a_table_is_refused():
    with pytest.raises(ti.InputError, match="env=gym"):
        ti.toy_text("CartPole-v1")


def test_an_argument_that_the_table_leaves_out_is_refused():
    with pytest.raises(ti.InputError, match="fickle_passenger=True changes nothing"):
        ti.toy_text("Taxi-v4", {"fickle_passenger": True})
    assert ti.toy_text("FrozenLake-v1", {"is_slippery": True, "map_name": "4x4"}).env.n_states == 16
