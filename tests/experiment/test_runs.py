"""What a run stores, and how it is taken up again."""

import csv
import json
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

import torchirl as ti
from torchirl.experiment.archive import load_tree, save_tree
from torchirl.experiment.choices import CONFIGS, GROUPS, choices, defaults_of
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.inputs import data_checksums
from torchirl.experiment.overrides import given_values, quoted_arguments
from torchirl.experiment.reports.groups import environments
from torchirl.experiment.reports.runs import find_runs
from torchirl.experiment.summary import summary

SAVED = Path(__file__).parent.parent / "fixtures" / "format1"
SMALL = ["algo=mce", "env=two_danger", "env.size=5", "env.discount=0.9", "pictures=false"]
FROM_LOG = ["algo=mce", "env=tables", "env.discount=0.9", "demos=file", "pictures=false"]
FROM_LOG += ["env.transitions=data/transitions.csv", "env.features=data/features.csv"]
SHORT_RL = ["algo=rl", "env.time_limit=20", "env.test_episodes=2", "rl.envs=16", "rl.rollout=8"]
SHORT_RL += ["rl.minibatch=64", "rl.hidden=[8]", "pictures=false"]
AWKWARD = ["a=b", "a,b", "[1]", "my (2) données", "it's", "{x}: #1", "007", "a\\,b"]


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(SAVED / "data", tmp_path / "data")


@pytest.fixture
def stop_at(monkeypatch):
    """Raises a signal once, after the given iteration."""

    def arm(iteration, number=signal.SIGINT):
        step, pending = ti.Trainer.step, [number]

        def step_and_signal(trainer):
            metrics = step(trainer)
            if trainer.iterations == iteration and pending:
                signal.raise_signal(pending.pop())
            return metrics

        monkeypatch.setattr(ti.Trainer, "step", step_and_signal)

    return arm


def record(folder):
    return json.loads(Path(folder, "result.json").read_text())


def test_a_run_names_its_choices_and_no_module(cli):
    cli("train", *SMALL, "reward=linear", "trust=true", "hydra.run.dir=run")
    text = Path("run/config.yaml").read_text()
    stored = yaml.safe_load(text)
    assert "_target_" not in text and "trust" not in stored and stored["format"] == 2
    chosen = [stored[group].get("_choice_") for group in GROUPS]
    assert chosen == ["mce", "two_danger", "expert", "linear", None]


def test_every_format_1_run_is_read_as_choices():
    for path in SAVED.rglob("config.yaml"):
        assert "_target_" not in str(RunFolder(path.parent).config()), path


@pytest.mark.parametrize("group", GROUPS)
def test_the_defaults_of_a_stored_run_are_those_that_hydra_composes(group):
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        for choice in choices(group):
            others = ["env=recorded"] if group == "algo" else ["algo=mce"]
            composed = OmegaConf.to_container(compose("config", [*others, f"{group}={choice}"]))
            settings = composed.get(group, {})
            settings.pop("_target_", None)
            assert settings == defaults_of(group, choice), choice


def test_a_sweep_of_format_1_goes_on_although_it_lacks_later_settings(cli, tmp_path):
    shutil.copytree(SAVED / "sweep", tmp_path / "sweep")
    first, _ = sorted(Path("sweep").glob("*/config.yaml"))
    stored = yaml.safe_load(first.read_text())
    del stored["algo"]["prior"], stored["env"]["test"], stored["checkpoint_seconds"]
    first.write_text(yaml.safe_dump(stored))
    before = record(first.parent)
    cli("train", "-m", *SMALL, "seed=0,1,2", "hydra.sweep.dir=sweep")
    assert record(first.parent) == before
    assert "<td>3</td>" in Path("sweep/report.html").read_text()
    assert not list(Path("sweep").glob("report.1.*"))


def test_a_sweep_is_refused_once_its_data_has_changed(cli, data):
    sweep = ["-m", *FROM_LOG, "demos.path=data/log.csv", "hydra.sweep.dir=sweep"]
    cli("train", *sweep, "seed=0")
    with (data / "log.csv").open("a") as log:
        log.write("99,worn,run,scrap,1\n")
    for seeds in ("seed=0,1", "seed=1"):
        assert "data/log.csv has changed" in cli("train", *sweep, seeds, fails=True)
    assert len(find_runs(Path("sweep"))) == 1

    cli("train", *FROM_LOG, "demos.path=data/log.csv", "seed=1", "hydra.run.dir=later")
    assert len(environments(find_runs(Path()))) == 2


@pytest.mark.parametrize("source", ["data", "data/*.csv", ["data/log.csv", "data/features.csv"]])
def test_checksums_cover_folders_patterns_lists_and_nested_settings(data, source):
    config = {"working_directory": str(data.parent), "reward": {}, "start": None}
    config |= {"demos": {"path": source}, "env": {"test": {"transitions": "data/swings.npz"}}}
    seen = [data_checksums(config)]
    for name in ("log.csv", "swings.npz"):
        (data / name).write_text("other")
        assert data_checksums(config) not in seen
        seen.append(data_checksums(config))


def test_the_users_own_files_survive_runs_failures_and_reports(cli):
    names = ["run/overview.png", "run/error.txt", "run/policy.py", "report.csv", "report.html"]
    names += ["report_plots/1_score_against_algo.alpha.png", "report_plots/me_against_you.png"]
    names += ["sweep/algo.alpha=7/error.txt"]
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    cli("train", *SMALL[:-1], "hydra.run.dir=run")
    cli("train", *SMALL, "algo.alpha=0.9", "hydra.run.dir=other")
    for _ in range(2):
        cli("train", "-m", "algo.alpha=7", "hydra.sweep.dir=sweep", fails=True)
        assert "report.1.html" in cli("report", ".")
    assert {Path(name).read_text() for name in names} == {"mine"}
    ours = {path.name for path in Path().rglob("*.1.*")}
    assert {"overview.1.png", "error.1.txt", "report.1.csv"} <= ours
    assert not list(Path().rglob("*.2.*"))
    assert "at most 1; got 7" in Path("report.1.html").read_text()

    Path("work").mkdir()
    Path("work/metrics.csv").write_text("mine")
    assert "overwrite metrics.csv" in cli("train", *SMALL, "hydra.run.dir=work", fails=True)


@pytest.mark.parametrize("name", AWKWARD)
def test_any_path_works_and_its_resume_line_can_be_pasted(cli, data, stop_at, capsys, name):
    shutil.copy(data / "log.csv", f"{name}.csv")
    Path(name).mkdir()
    stop_at(1)
    cli("train", *FROM_LOG, f"demos.path={name}.csv", f"hydra.run.dir={name}", fails=True)
    line = capsys.readouterr().out.partition("To go on: ")[2]
    cli("train", *shlex.split(line)[3:])
    assert record(name)["status"] == "converged"


def test_paths_in_a_sweep_and_a_jobs_folder_as_a_path(cli, data):
    for name in ("é,1.csv", "b=2.csv"):
        shutil.copy(data / "log.csv", name)
    cli("train", "-m", *FROM_LOG, "demos.path=é,1.csv,b=2.csv", "hydra.sweep.dir=a,b (é)")
    runs = find_runs(Path("a,b (é)"))
    assert {run.settings["demos.path"] for run in runs if run.record} == {"é,1.csv", "b=2.csv"}
    saved = ["algo=rl", "reward=saved", f"reward.run={runs[0].path}", "demos=none"]
    cli("train", *FROM_LOG[1:3], *FROM_LOG[4:], *saved)


def test_what_hydra_reads_rightly_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("1").touch()
    plain = ["-m", "seed=1", "seed=range(3)", "a=0,1", "a=[8,8]", "+a={g:1}", "~a", "start=null"]
    plain += ["demos.path='a=b'", "hydra.sweep.dir=x/${seed}", "--config-dir", "a=é"]
    assert quoted_arguments(plain) == plain
    texts = quoted_arguments(["a=[vitesse é,x]", "b=Choix (é), fin", "hydra.run.dir=1e3"])
    assert [*given_values(texts).values()] == [["vitesse é", "x"], "Choix (é), fin", "1e3"]


def test_hydra_may_change_the_working_folder(cli, data):
    cli("train", *FROM_LOG, "demos.path=data/log.csv", "hydra.job.chdir=true")
    assert record(*Path("runs").iterdir())["status"] == "converged"


@pytest.mark.parametrize(
    ("arguments", "key", "first", "second"),
    [
        (SHORT_RL, "rl.steps", 1280, 1536),
        ([*SHORT_RL, "rl=sac", "rl.updates=2"], "rl.steps", 1280, 1536),
        (["algo=roil", "env.size=4", "algo.solver=columns"], "algo.max_iterations", 2, 4),
        (["algo=tabular_gail", "env.size=4"], "algo.max_iterations", 2, 4),
        (SMALL[:-1], "algo.max_iterations", 2, 4),
        (["algo=bc", "demos.episodes=1", *SHORT_RL[1:3]], "algo.max_iterations", 2, 4),
    ],
)
def test_a_run_that_spent_its_budget_is_extended(cli, arguments, key, first, second):
    cli("train", *arguments, f"{key}={first}", "pictures=false", "hydra.run.dir=run")
    early = Path("run/metrics.csv").read_text()
    assert "at least" in cli("train", "resume=run", f"{key}={first - 1}", fails=True)
    assert key in cli("train", "resume=run", "seed=1", fails=True)
    assert (record("run")["status"], record("run")["iterations"]) == ("budget_spent", 2)
    cli("train", "resume=run", f"{key}={second}")
    assert record("run")["iterations"] == 4
    rows = [list(csv.reader(x.splitlines())) for x in (early, Path("run/metrics.csv").read_text())]
    assert [row[0] for row in rows[1][1:]] == ["1", "2", "3", "4"]
    assert all(old == new[: len(old)] for old, new in zip(*rows, strict=False))
    group, name = key.split(".")
    assert RunFolder(Path("run")).config()[group][name] == second


def test_a_run_that_converged_is_left_as_it_was(cli):
    cli("train", *SMALL, "hydra.run.dir=run")
    before = {path: path.read_bytes() for path in Path("run").glob("[!.]*")}
    assert "converged" in cli("train", "resume=run", "algo.max_iterations=999", fails=True)
    assert before == {path: path.read_bytes() for path in Path("run").glob("[!.]*")}


def test_a_launchers_time_limit_finds_the_run_saved(cli, stop_at):
    def give_up(*_):
        (path,) = Path("sweep").glob("*/checkpoint.npz")
        raise RuntimeError(f"Not requeued at {load_tree(path)['trainer']['iterations']}.")

    sweep = ["-m", *SMALL, "hydra.sweep.dir=sweep"]
    stop_at(2, signal.SIGUSR2)
    before = signal.signal(signal.SIGUSR2, give_up)
    try:
        assert "1 of 1 runs did not finish" in cli("train", *sweep, fails=True)
    finally:
        signal.signal(signal.SIGUSR2, before)
    (run,) = find_runs(Path("sweep"))
    assert run.status == "unfinished" and "Not requeued at 2." in run.reason
    cli("train", *sweep)
    assert record(run.path)["status"] == "converged" and not (run.path / "error.txt").exists()


@pytest.mark.parametrize(("given", "planned"), [([], 0.9), (["env.discount=0.99"], 0.99)])
def test_a_what_if_keeps_the_fits_discount_unless_one_is_given(cli, given, planned):
    saved = ["algo=rl", "env=two_danger", "env.size=5", "reward=saved", "pictures=false"]
    cli("train", *saved, f"reward.run={SAVED / 'mce'}", *given, "hydra.run.dir=run")
    task = ti.two_danger(size=5, discount=planned)
    expected = task.evaluate(ti.load_policy("run")).policy_return
    assert record("run")["return"] == pytest.approx(expected)
    assert json.loads(cli("evaluate", "run", "--json"))["return"] == pytest.approx(expected)


def spying_env(demos, held_out):
    spying_env.saw = demos.n_episodes, held_out.n_episodes
    return ti.load_model("data/transitions.csv", "data/features.csv", discount=0.9)


def test_an_environment_is_built_without_the_held_out_episodes(cli, data):
    Path("mine/env").mkdir(parents=True)
    Path("mine/env/spy.yaml").write_text(f"_target_: {__name__}.spying_env\n")
    log = ["demos=file", "demos.path=data/log.csv", "demos.holdout=0.25", "pictures=false"]
    cli("train", "--config-dir=mine", "algo=mce", "env=spy", *log)
    assert spying_env.saw == (30, 10)


def test_other_demonstrations_are_read_as_the_runs_own_were(cli, data):
    for name, rows in {"own.csv": slice(1, 100), "other.csv": slice(100, None)}.items():
        lines = (data / "log.csv").read_text().splitlines()
        Path(name).write_text("\n".join([lines[0].replace("episode", "unit"), *lines[rows]]))
    own = ["demos.path=own.csv", "demos.columns.episode=unit", "hydra.run.dir=run"]
    cli("train", *FROM_LOG, *own)
    figures = json.loads(cli("evaluate", "run", "--demos", "other.csv", "--json"))
    assert figures["held_out_log_likelihood"] > figures["held_out_baseline_log_likelihood"]


def test_the_summary_shows_text_and_explains_figures():
    shown = RunFolder(SAVED / "mce_given").record() | {"discount": 0.9}
    shown |= {"unused": ["column 'colour'"], "notes": ["3 actions were clipped."]}
    shown["details"] |= {"terminal_states": "scrap", "rewards": [[0.5]]}
    text = " ".join(summary(shown, Path("run")).split())
    expected = ["discount 0.9", "terminal states scrap", "column 'colour'", "Note: 3 actions"]
    assert all(part in text for part in [*expected, "impossible moves 0 demonstrated moves"])
    assert "rewards" not in text


def test_the_summary_explains_errors_and_endings_and_gives_a_note_once():
    shown = RunFolder(SAVED / "mce_given").record() | {"score_error": 0.5}
    shown |= {"notes": ["3 actions were clipped."], "warnings": ["3 actions were clipped."]}
    shown["details"] |= {"shunned_pairs": 2, "dead_ends": "bridge"}
    text = " ".join(summary(shown, Path("run")).split())
    expected = ["score error 0.5 its standard", "shunned pairs 2 those", "dead ends bridge those"]
    assert all(part in text for part in expected)
    assert text.count("clipped") == 1


def test_torchs_own_states_are_saved_whole(tmp_path):
    layer = torch.nn.Linear(2, 1)
    state = {"weights": layer.state_dict(), "moments": {0: {"step": torch.tensor(3.0)}}}
    save_tree(tmp_path / "state.npz", state)
    loaded = load_tree(tmp_path / "state.npz")
    layer.load_state_dict(loaded["weights"])
    assert loaded["moments"][0]["step"].equal(torch.tensor(3.0))
    with pytest.raises(ti.InputError, match="cannot be saved"):
        save_tree(tmp_path / "state.npz", {"a": np.array([layer], dtype=object)})
