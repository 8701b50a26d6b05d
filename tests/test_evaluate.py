import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import torchirl as ti
from tests.toys import Cue
from torchirl.evaluate import evaluate


def test_a_run_scores_the_same_again_and_worse_on_slippery_ground(train, command, tmp_path):
    record = train("algo=mce", "demos.holdout=0.2")
    assert evaluate(tmp_path / "run", {})["return"] == pytest.approx(record["return"])
    slippery = json.loads(command("evaluate", "run", "env.test.noise=0.3", "--json").stdout)
    expected = ti.two_danger(test={"noise": 0.3}).evaluate(ti.load_policy(tmp_path / "run"))
    assert slippery["return"] == pytest.approx(expected.policy_return)
    assert slippery["return"] < record["return"] - 5
    assert evaluate(tmp_path / "run", {"env.noise": 0.3}) == slippery
    details = record["details"]
    assert details["held_out_log_likelihood"] > details["held_out_baseline_log_likelihood"]
    with pytest.raises(ti.InputError, match=r"cannot change.*env\.test\.noise"):
        evaluate(tmp_path / "run", {"env.size": 5})


def test_choice_scores_by_hand():
    mdp = ti.TabularMDP(np.full((2, 2, 2), 0.5), 0.9)
    policy = ti.TabularPolicy(np.array([[0.8, 0.2], [0.4, 0.6]]), mdp.states, mdp.actions)
    demos = ti.Demonstrations.from_episodes([[0, 1, 1]], [[0, 1, 0]])
    assert ti.choice_scores(mdp, policy, demos) == pytest.approx(
        {
            "log_likelihood": np.log([0.8, 0.6, 0.4]).mean(),
            "accuracy": 2 / 3,
            "baseline_log_likelihood": np.log([2.5 / 4, 1.5 / 4, 2.5 / 4]).mean(),
            "baseline_accuracy": 2 / 3,
        }
    )


@pytest.mark.parametrize("make", [ti.pendulum, ti.cartpole])
def test_a_cloned_network_predicts_fresh_choices_better_than_the_baseline(make):
    task = make()
    shown = task.demonstrate(episodes=40)
    policy = ti.BC(task.env, shown, max_iterations=20).train().policy
    scores = ti.choice_scores(task.env, policy, task.demonstrate(seed=1), shown)
    assert scores["log_likelihood"] > scores["baseline_log_likelihood"] + 0.1
    assert scores.get("error", 0) <= scores.get("baseline_error", 0)
    assert scores.get("accuracy", 1) > scores.get("baseline_accuracy", 0)


def test_an_exported_policy_runs_without_torchirl(train, command, tmp_path):
    train("algo=bc", "algo.max_iterations=2", "pictures=false")
    assert command("evaluate", "run", "--export", "policy.pt2").returncode == 0
    seen = [[1.0, 0, 0], [0, 1, -3], [-1, 0, 5]]
    code = (
        "import sys; sys.modules['torchirl'] = None; import torch; "
        f"print(torch.export.load('policy.pt2').module()(torch.tensor({seen})).tolist())"
    )
    printed = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True
    )
    np.testing.assert_allclose(
        json.loads(printed.stdout), ti.load_policy(tmp_path / "run").act(seen), atol=1e-6
    )


@pytest.mark.parametrize("form", ["dict", "image", "table"])
def test_other_observations_export_too(form, tmp_path):
    if form == "table":
        policy, seen = ti.two_danger().expert, np.array([5, 99, 42])
        tensors = torch.from_numpy(seen)
    else:
        env = Cue(form)
        policy, seen = (
            ti.BC(env, env.demonstrations(), max_iterations=2).train().policy,
            env.batch([0, 1, 1]),
        )
        tensors = (
            {
                key: torch.tensor(x, dtype=torch.float32 if key == "a" else torch.int64)
                for key, x in seen.items()
            }
            if form == "dict"
            else torch.tensor(seen)
        )
    ti.export_policy(policy, tmp_path / "policy.pt2")
    assert (
        torch.export.load(tmp_path / "policy.pt2").module()(tensors).tolist()
        == policy.act(seen).tolist()
    )
