import inspect
import json
import signal
import subprocess
import sys
import time
from dataclasses import MISSING, fields, is_dataclass
from pkgutil import resolve_name

import numpy as np
import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import torchirl as ti
from torchirl.experiment.archive import load_tree
from torchirl.experiment.choices import CONFIGS

KEYS = [
    "format",
    "algo",
    "env",
    "seed",
    "status",
    "seconds",
    "iterations",
    "env_steps",
    "return",
    "expert_return",
    "random_return",
    "score",
    "alpha",
    "feature_gap",
    "log_likelihood",
    "weights",
    "std_errors",
    "objective",
    "gap",
]
SHORT_GAIL = ["algo=gail", "rl.steps=80000", "algo.alpha=0.9", "pictures=false"]
TABLES = {
    "t.csv": "state,action,next_state,probability\nok,wait,ok,0.5\nok,wait,worn,0.5\n"
    "worn,wait,worn,1\nworn,=fix,ok,1\n",
    "f.csv": "state,action,repair\nok,wait,0\nworn,wait,0\nworn,=fix,1\n",
    "log.csv": "episode,state,action\n1,ok,wait\n1,worn,wait\n1,worn,wait\n1,worn,=fix\n",
}
OWN_TABLES = [
    "algo=mce",
    "env=tables",
    "env.transitions=t.csv",
    "env.features=f.csv",
    "env.discount=0",
    "demos=file",
    "demos.path=log.csv",
]


@pytest.fixture
def tables(tmp_path):
    for name, text in TABLES.items():
        (tmp_path / name).write_text(text)


def scalars(folder):
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def test_the_default_run_writes_its_folder_and_its_summary(command, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path / "fonts"))  # As on a first run.
    done = command("train")
    (folder,) = (tmp_path / "runs").iterdir()
    record = json.loads((folder / "result.json").read_text())
    assert set(KEYS) <= record.keys()
    assert (record["algo"], record["env"], record["status"]) == (
        "robust_mce",
        "objectworld",
        "converged",
    )
    assert record["score"] > 0.95
    assert all(word in done.stdout for word in ("score", "alpha", str(folder)))
    assert "robust_mce: " in done.stderr
    assert "fontManager" not in done.stdout + done.stderr
    assert "HYDRA" not in done.stdout and "0 is a random policy" in done.stdout
    assert len(scalars(folder)["train/feature_gap"]) == record["iterations"]
    assert len((folder / "metrics.csv").read_text().splitlines()) == record["iterations"] + 1
    assert ti.objectworld().evaluate(ti.load_policy(folder)).score == pytest.approx(record["score"])
    assert (folder / "reward.csv").read_text().startswith("state,action,reward\n")


def test_own_tables_give_the_logit_and_load_no_torch(tables, tmp_path):
    code = "import sys, torchirl.train as t; t.main(); assert 'torch' not in sys.modules"
    line = [sys.executable, "-c", code, *OWN_TABLES, "hydra.run.dir=run"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    record = json.loads((tmp_path / "run" / "result.json").read_text())
    assert record["weights"] == pytest.approx({"repair": np.log(1 / 2)}, abs=1e-4)
    assert record["std_errors"] == pytest.approx({"repair": 1.5**0.5}, abs=1e-3)
    assert record["score"] is None
    assert "repair" in done.stdout
    assert "worn,'=fix,0.333" in (tmp_path / "run" / "policy.csv").read_text()
    assert ti.load_policy(tmp_path / "run").act(["worn"]).tolist() == ["wait"]


@pytest.mark.parametrize(
    ("arguments", "edit", "message"),
    [
        (OWN_TABLES, ("t.csv", "worn,0.5", "worn,0.4"), "t.csv, line 2"),
        (OWN_TABLES, ("f.csv", "fix,1", "fix,NaN"), "f.csv, line 4"),
        (OWN_TABLES, ("log.csv", "1,ok", "1,new"), "log.csv, line 2: the state 'new'"),
        (OWN_TABLES, ("log.csv", "ok,wait", "ok,=fix"), "line 2: the action '=fix' is unavailable"),
        (OWN_TABLES, ("t.csv", "probability", "weight"), "probability"),
        ([*OWN_TABLES[:-1], "demos.path=none.csv"], None, "none.csv"),
        (["algo.alpha=1.5"], None, "alpha"),
        (["env.discount=2"], None, "discount"),
        (["env.size=big"], None, "size must be a whole number"),
        (["env.size=1000000"], None, "would need about"),
        (["algo.alhpa=1"], None, "alhpa"),
        (["algo=roil", "reward=mlp"], None, "no use for the reward"),
        (["algo=roil", "env=pendulum"], None, "tabular"),
        (["algo=mce", "+algo.speed=1"], None, "speed"),
        (["demos.path=log.csv"], None, "goes with demos=file"),
        (["env=null"], None, "--help lists them"),
        (["resume=nowhere"], None, "not a run folder"),
    ],
)
def test_bad_input_gets_one_message(cli, tables, tmp_path, arguments, edit, message):
    if edit:
        (tmp_path / edit[0]).write_text(TABLES[edit[0]].replace(*edit[1:]))
    error = cli("train", *arguments, fails=True)
    assert error.startswith("Error: ") and message in error
    assert not list(tmp_path.glob("runs/*"))


def test_bad_input_gets_no_traceback(command):
    done = command("train", "algo.alpha=1.5")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


def test_a_finished_run_is_never_overwritten(command, train, tmp_path):
    train("algo=mce")
    before = (tmp_path / "run" / "result.json").read_bytes()
    for again in (["algo=mce"], ["algo=mce", "seed=1"]):
        assert command("train", *again, "hydra.run.dir=run").returncode == 1
    assert command("train", "resume=run").returncode == 0
    assert (tmp_path / "run" / "result.json").read_bytes() == before


def test_a_run_does_not_go_on_with_changed_data(command, train, tables, tmp_path):
    train(*OWN_TABLES, "pictures=false")
    (tmp_path / "run" / "result.json").unlink()
    (tmp_path / "log.csv").write_text(TABLES["log.csv"] + "2,worn,wait\n")
    assert "log.csv has changed" in command("train", "resume=run").stderr


def test_runs_that_are_stopped_or_killed_resume_to_the_unbroken_result(command, train, tmp_path):
    unbroken = train(*SHORT_GAIL, folder="unbroken")
    checkpoint, rng = tmp_path / "run" / "checkpoint.npz", np.random.default_rng(0)
    arguments = [*SHORT_GAIL, "checkpoint_seconds=0", "hydra.run.dir=run"]
    for stop in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        saved_at = checkpoint.stat().st_mtime_ns if checkpoint.exists() else 0
        line = [sys.executable, "-m", "torchirl.train", *arguments]
        with subprocess.Popen(
            line, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while not checkpoint.exists() or checkpoint.stat().st_mtime_ns == saved_at:
                assert process.poll() is None
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.1))
            process.send_signal(stop)
        if stop != signal.SIGKILL:
            assert (
                json.loads((tmp_path / "run" / "result.json").read_text())["status"]
                == "interrupted"
            )
        arguments = ["resume=run"]
    assert command("train", "resume=run").returncode == 0
    assert (
        json.loads((tmp_path / "run" / "result.json").read_text())["return"] == unbroken["return"]
    )
    np.testing.assert_equal(
        *(load_tree(tmp_path / name / "policy.npz") for name in ("run", "unbroken"))
    )
    logged = scalars(tmp_path / "run")
    assert [event.step for event in logged["train/feature_gap"]] == list(
        range(1, unbroken["iterations"] + 1)
    )
    assert {
        "train/return",
        "train/episode_length",
        "train/discriminator_accuracy",
        "train/steps_per_second",
    } <= logged.keys()


def test_a_diverging_run_says_so_and_keeps_a_policy(command, tmp_path):
    done = command("train", *SHORT_GAIL, "rl.learning_rate=1e30", "hydra.run.dir=run")
    assert done.returncode == 1
    assert "diverged" in done.stderr
    assert "Traceback" not in done.stderr
    assert np.isfinite(ti.load_policy(tmp_path / "run").act([[1.0, 0, 0]])).all()


def test_own_config_folder_environment_and_network(train, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CONFIGS.parent))
    (tmp_path / "mine" / "env").mkdir(parents=True)
    (tmp_path / "mine" / "env" / "cue.yaml").write_text("_target_: tests.toys.Cue\nform: box\n")
    rows = [f"{row // 8},{row % 2},0,{5 + row % 2}" for row in range(24)]
    (tmp_path / "log.csv").write_text("\n".join(["episode,obs_0,obs_1,action", *rows]))
    common = ["--config-dir=mine", "env=cue", "demos=file", "demos.path=log.csv"]
    cloned = train(
        *common, "algo=bc", "algo.network=tests.toys.Network", "algo.max_iterations=3", folder="bc"
    )
    tuned = train(*common, "algo=gail", "start=bc", "trust=true", "rl.steps=6000")
    assert cloned["return"] == tuned["return"] == 8


@pytest.mark.parametrize(
    "path",
    [
        path
        for group in ("algo", "env", "reward", "rl")
        for path in sorted((CONFIGS / group).glob("*.yaml"))
        if path.stem != "auto"
    ],
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_yaml_and_python_defaults_are_equal(path):
    content = yaml.safe_load(path.read_text()) or {"_target_": "builtins.dict"}
    spec = content.get("algo", content)
    target = resolve_name(spec.pop("_target_"))
    if is_dataclass(simulator := getattr(target, "args", [target])[0]):
        defaults = {
            field.name: field.default for field in fields(simulator) if field.default is not MISSING
        }
    else:
        parameters = inspect.signature(target).parameters.values() if spec else []
        defaults = {
            each.name: each.default for each in parameters if each.default is not each.empty
        }
    for name in spec.keys() & defaults.keys() - {"expert", "test", "trust"}:
        assert spec[name] == (
            list(defaults[name]) if isinstance(defaults[name], tuple) else defaults[name]
        ), name
