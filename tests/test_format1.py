"""Runs that release 0.1.0 saved still load, evaluate, export and resume."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import torchirl as ti

SAVED = Path(__file__).parent / "fixtures" / "format1"
RUNS = sorted(path.parent.name for path in SAVED.glob("*/config.yaml"))
STOPPED = [name for name in RUNS if name.startswith("stopped")]


@pytest.fixture
def copies(tmp_path):
    """The runs name their data, and each other, relative to the working folder."""

    def copy(*names):
        for name in {"data", "mce", "robust_mce", "bc", "airl", *names}:
            shutil.copytree(SAVED / name, tmp_path / name)

    return copy


def has_user_code(name):
    return "_own_" in name


def record(folder):
    return json.loads((folder / "result.json").read_text())


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", RUNS)
def test_policies_and_rewards_give_what_they_gave(name):
    then = np.load(SAVED / name / "outputs.npz")
    seen, is_tabular = then["observations"], "probabilities" in then
    policy = ti.load_policy(SAVED / name, trust=has_user_code(name))
    if is_tabular:
        np.testing.assert_array_equal(policy.probabilities, then["probabilities"])
        np.testing.assert_array_equal(policy.act(seen), then["actions"])
    else:
        np.testing.assert_allclose(policy.act(seen), then["actions"], atol=1e-5)
    if "rewards" in then:
        reward = ti.load_reward(SAVED / name, trust=has_user_code(name))
        following = {} if is_tabular else {"next_observations": seen[::-1].copy()}
        with torch.no_grad():
            now = np.asarray(reward(seen, then["actions"], **following))
        np.testing.assert_allclose(now, then["rewards"], atol=1e-5)


@pytest.mark.parametrize("name", RUNS)
def test_runs_evaluate_to_their_return(cli, copies, name):
    copies(name)
    figures = json.loads(cli("evaluate", name, "--json", f"trust={has_user_code(name)}"))
    then = record(SAVED / name)["return"]
    assert figures["return"] == (None if then is None else pytest.approx(then, rel=1e-3))


@pytest.mark.parametrize("name", ["mce", "roil", "bc_recorded", "gail_discrete", "bc_own_network"])
def test_policies_export(cli, copies, name):
    copies(name)
    cli("evaluate", name, "--export", "policy.pt2", f"trust={has_user_code(name)}")
    then = np.load(SAVED / name / "outputs.npz")
    actions = torch.export.load("policy.pt2").module()(torch.from_numpy(then["observations"]))
    np.testing.assert_allclose(actions, then["actions"], atol=1e-5)


@pytest.mark.parametrize("name", STOPPED)
def test_stopped_runs_go_on_to_their_end(cli, copies, tmp_path, name):
    copies(name)
    cli("train", f"resume={name}")
    then, now = record(SAVED / name), record(tmp_path / name)
    assert then["status"] == "interrupted" != now["status"]
    assert now["iterations"] > then["iterations"]
    earlier, logged = (rows(root / name / "metrics.csv") for root in (SAVED, tmp_path))
    assert len(logged) == now["iterations"]
    assert all(old.items() <= new.items() for old, new in zip(earlier, logged, strict=False))
    ti.load_policy(tmp_path / name)


def test_a_stopped_fit_reaches_the_weights_of_a_fresh_one(cli, copies, tmp_path):
    copies("stopped_mce")
    cli("train", "resume=stopped_mce")
    small = ["env.size=5", "env.discount=0.9", "pictures=false"]
    cli("train", "algo=mce", *small, "hydra.run.dir=fresh")
    resumed, fresh = (record(tmp_path / name)["weights"] for name in ("stopped_mce", "fresh"))
    assert resumed == pytest.approx(fresh, abs=1e-3)


def test_new_runs_build_on_old_policies_and_rewards(cli, copies, tmp_path):
    copies()
    short = ["env.time_limit=20", "env.test_episodes=4", "rl.steps=2000", "rl.envs=16"]
    short += ["rl.hidden=[8]", "pictures=false"]
    cli("train", "algo=rl", *short, "start=bc", "reward=saved", "reward.run=airl")
    what_if = ["env=two_danger", "env.size=5", "env.discount=0.9", "env.noise=0.2"]
    what_if += ["reward=saved", "reward.run=mce", "pictures=false"]
    cli("train", "algo=rl", *what_if, "hydra.run.dir=what_if")
    expected = record(SAVED / "rl_saved_tabular")["return"]
    assert record(tmp_path / "what_if")["return"] == pytest.approx(expected, rel=1e-3)


def test_a_sweep_is_reported_on(cli, copies, tmp_path):
    copies("sweep")
    cli("report", "sweep")
    then, now = (rows(root / "sweep" / "report.csv") for root in (SAVED, tmp_path))
    assert [(row["run"], row["score"]) for row in now] == [(r["run"], r["score"]) for r in then]
