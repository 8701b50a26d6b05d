"""Someone else's run executes no code that it names, unless the person who opens it says so."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

import torchirl as ti
from torchirl.core.user_code import allowing_user_code
from torchirl.experiment.archive import load_tree, save_tree

SAVED = Path(__file__).parent.parent / "fixtures" / "format1"
CALL = {"_target_": "stranger.call"}
# Each is merged into the run's config.
WORLDS = {
    "env": {"env": CALL},
    "demos": {"demos": CALL},
    "nested": {"env": {"mass": CALL}},
    "in a list": {"env": {"mass": [[CALL]]}},
    "through our module": {"env": {"_target_": "torchirl.import_module", "_args_": ["stranger"]}},
    "our unlisted class": {"env": {"_target_": "torchirl.RL", "_args_": ["stranger:Thing-v0"]}},
    "gym id": {
        "env": {"_target_": "torchirl.envs.simulated.builders.gym_task", "id": "stranger:Thing-v0"}
    },
    "toy text id": {"env": {"_target_": "torchirl.toy_text", "id": "stranger:Thing-v0"}},
    "gym kwargs": {
        "env": {
            "_target_": "torchirl.envs.simulated.builders.gym_task",
            "id": "Pendulum-v1",
            "kwargs": {"g": CALL},
        }
    },
}
TRAINERS = {
    "algo": {"algo": CALL},
    "algo's own env": {"algo": {"env": "stranger:Thing-v0"}},
    "policy network": {"rl": {"network": "stranger.call"}},
    "reward network": {"reward": {"network": "stranger:call", "hidden": None}},
    "features": {"algo": {"features": "stranger.call"}},
    "start": {"start": "tainted"},
    "reward.run": {"reward": {"_target_": "torchirl.load_reward", "run": "tainted", "trust": True}},
}


@pytest.fixture
def received(tmp_path, monkeypatch):
    """Makes a stopped run with the given changes. It must never import the module `stranger`."""
    (tmp_path / "stranger.py").write_text("def call(*_, **__):\n    raise SystemExit('called')\n")
    monkeypatch.syspath_prepend(tmp_path)
    for source, name in [("data", "data"), ("stopped_gail_ppo", "run"), ("airl", "tainted")]:
        shutil.copytree(SAVED / source, tmp_path / name)
    for path in (tmp_path / "tainted").glob("[pr]*.npz"):
        save_tree(path, load_tree(path) | {"user_code": "stranger:call"})

    def make(changes):
        path = tmp_path / "run" / "config.yaml"
        config = yaml.safe_load(path.read_text()) | {"trust": True}
        for key, value in changes.items():
            is_setting = isinstance(value, dict) and "_target_" not in value
            config[key] = config[key] | value if is_setting else value
        path.write_text(yaml.safe_dump(config))

    yield make
    assert sys.modules.pop("stranger", None) is None


@pytest.mark.parametrize("route", WORLDS | TRAINERS)
def test_no_setting_runs_code(cli, received, route):
    received((WORLDS | TRAINERS)[route])
    assert "trust=true" in cli("train", "resume=run", fails=True)
    if route in WORLDS:
        assert "trust=true" in cli("evaluate", "run", fails=True)
    cli("report", "run")


def test_no_saved_policy_or_reward_runs_code(cli, received, tmp_path):
    for arguments in (["tainted"], ["tainted", "--export", "policy.pt2"]):
        assert "trust=true" in cli("evaluate", *arguments, fails=True)
    assert "trust=true" in cli("train", "algo=gail", "start=tainted", fails=True)
    saved = ["algo=rl", "reward=saved", "reward.run=tainted"]
    assert "trust=true" in cli("train", *saved, fails=True)
    for name in ("stranger:call", "", None):
        save_tree(tmp_path / "run/policy.npz", {"kind": "user_class", "user_code": name})
        with pytest.raises(ti.InputError):
            ti.load_policy("run")


def test_a_setting_that_the_first_check_does_not_know_is_stopped_at_the_import(received):
    task = ti.pendulum()
    with allowing_user_code(False), pytest.raises(ti.InputError, match="trust=true"):
        ti.BC(task.env, task.demonstrate(episodes=1), network="stranger.call")


@pytest.mark.parametrize("choice", ["../../stranger", "stranger.call", ["gym"]])
def test_a_choice_must_be_a_listed_one(cli, received, choice):
    received({"format": 2, "env": {"_target_": None}})
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    Path("run/config.yaml").write_text(
        yaml.safe_dump(config | {"env": {"_choice_": choice}, "demos": {}})
    )
    Path("run/checkpoint.npz").unlink()
    assert "This torchirl has no env=" in cli("evaluate", "run", fails=True)


def test_interpolations_stay_text(cli, received, monkeypatch):
    monkeypatch.setenv("PRIVATE", "1.5")
    received({"env": {"mass": "${oc.decode:${oc.env:PRIVATE}}"}})
    assert "${oc.decode" in cli("train", "resume=run", fails=True)


def test_a_run_does_not_choose_the_working_folder(cli, received, tmp_path, monkeypatch):
    """Python may import from there. The run's data is found all the same."""
    received({"working_directory": str(tmp_path)})
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    entered = []
    monkeypatch.setattr("os.chdir", entered.append)
    assert "return" in cli("evaluate", "../run")
    assert not entered


def test_links_among_a_runs_drafts_are_not_written_through(cli, received, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    (tmp_path / "run/.report.csv.part").symlink_to(tmp_path / "thesis.txt")
    cli("report", "run")
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_trust_runs_the_code(cli, received):
    received(WORLDS["env"])
    assert cli("train", "resume=run", "trust=true", fails=True) == "called"
    assert cli("evaluate", "run", "trust=true", fails=True) == "called"
    del sys.modules["stranger"]
