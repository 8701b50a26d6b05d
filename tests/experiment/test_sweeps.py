import csv
import json
import signal
import subprocess
import sys

import pytest
import yaml
from hydra import compose, initialize_config_dir

from torchirl.experiment.choices import CONFIGS

QUICK = ["algo=mce", "demos=occupancy", "pictures=false", "hydra.sweep.dir=sweep"]


def report(tmp_path):
    with (tmp_path / "sweep/report.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def python(tmp_path, code, *arguments):
    """The training command, after some `code`."""
    line = [sys.executable, "-c", f"{code}\nfrom torchirl.train import main\nmain()", *arguments]
    return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_a_failed_job_does_not_lose_the_rest(command, tmp_path, launcher):
    workers = ["hydra.launcher.n_jobs=2"] if launcher == "joblib" else []
    done = command("train", "-m", *QUICK, "algo.alpha=7,1", f"hydra/launcher={launcher}", *workers)
    assert done.returncode == 1
    assert done.stderr.endswith("Error: 1 of 2 runs did not finish. The report says why.\n")
    good, bad = report(tmp_path)
    assert float(good["score"]) == pytest.approx(1, abs=1e-4)
    assert (bad["algo.alpha"], bad["status"]) == ("7", "failed")
    assert "at most 1; got 7" in bad["reason"]


def test_ctrl_c_stops_a_sweep_and_a_longer_one_takes_it_up(command, tmp_path):
    interrupt = f"""
import signal
from torchirl.experiment.logbook import Logbook
add = Logbook.add
def add_and_interrupt(self, metrics):
    add(self, metrics)
    if metrics["alpha"] == 0.95 and len(self.rows) == 2:
        signal.raise_signal({int(signal.SIGINT)})
Logbook.add = add_and_interrupt"""
    assert python(tmp_path, interrupt, "-m", *QUICK, "algo.alpha=1,0.95,0.9").returncode == 130
    stopped, finished = sorted(tmp_path.glob("sweep/*/result.json"))
    assert json.loads(stopped.read_text())["status"] == "interrupted"
    record, early_rows = finished.read_text(), (stopped.parent / "metrics.csv").read_text()

    done = command("train", "-m", *QUICK, "algo.alpha=0.99,1,0.95")
    assert done.returncode == 0, done.stderr
    assert finished.read_text() == record  # It holds the seconds, which no second run would match.
    assert (stopped.parent / "metrics.csv").read_text().startswith(early_rows)
    assert "mce: 2it" in done.stderr
    assert [row["status"] for row in report(tmp_path)] == ["converged"] * 3


def test_ctrl_c_after_training_keeps_the_run_and_still_stops_the_sweep(tmp_path):
    interrupt = f"""
import signal
from torchirl.experiment import run
judge = run.judge
run.judge = lambda *given: signal.raise_signal({int(signal.SIGINT)}) or judge(*given)"""
    assert python(tmp_path, interrupt, "-m", *QUICK, "seed=0,1").returncode == 130
    (path,) = tmp_path.glob("sweep/*/result.json")
    assert json.loads(path.read_text())["status"] == "converged"


def test_optuna_maximises_the_score_past_failed_and_unscored_trials(command, tmp_path):
    # With noise 1 no policy beats a random one, so there is no score.
    study = ["hydra/sweeper=optuna", "hydra/sweeper/sampler=grid"]
    study += ["env.test.noise=0,1,7", "algo.alpha=1,0.9"]
    study += ["env.expert.noise=0.2", "hydra.sweeper.storage=sqlite:///study.db"]
    done = command("train", "-m", *QUICK, *study)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.stderr.count("has no score, so it counts as the worst") == 2
    best = yaml.safe_load((tmp_path / "sweep/optimization_results.yaml").read_text())
    assert best["best_params"]["env.test.noise"] == 0
    assert best["best_value"] == max(float(row["score"] or 0) for row in report(tmp_path))


@pytest.mark.parametrize(
    ("choice", "extra"),
    [("hydra/launcher=submitit_slurm", "submitit"), ("hydra/sweeper=optuna", "optuna")],
)
def test_a_missing_extra_names_its_install_command(tmp_path, choice, extra):
    done = python(tmp_path, "import hydra_plugins; hydra_plugins.__path__ = []", "-m", choice)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f'pip install ".[{extra}]"' in done.stderr


def test_help_describes_every_choice(command):
    described = dict(
        line.split(maxsplit=1)
        for line in command("train", "--help").stdout.partition("The settings")[0].splitlines()
        if line.startswith("  ")
    )
    choices = [path for path in CONFIGS.glob("*/*.yaml") if path.parent.name != "tuned"]
    assert set(described) == {path.stem for path in choices}
    assert described["bc"].startswith("Behavioural cloning")


@pytest.mark.parametrize("preset", sorted(x.stem for x in CONFIGS.glob("experiment/*.yaml")))
def test_every_preset_sweeps_settings_that_exist(preset):
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        hydra = compose("config", [f"experiment={preset}"], return_hydra_config=True).hydra
        swept = {
            key: values for key, values in (hydra.sweeper.params or {}).items() if key != "seed"
        }
        lasts = [f"{key}={values.rpartition(',')[2]}" for key, values in swept.items()]
        compose("config", [f"experiment={preset}", *lasts])
    assert hydra.mode.name == "MULTIRUN"


def test_a_preset_ends_with_its_figure(command, tmp_path):
    fewer = ["algo.alpha=1,0.9", "env.expert.noise=0.2", "hydra.sweep.dir=sweep"]
    done = command("train", "experiment=mismatch_linear", *fewer)
    assert done.returncode == 0, done.stderr
    robust, plain = (float(row["score"]) for row in report(tmp_path))
    assert plain < 0.999 < robust
    assert (tmp_path / "sweep/report_plots/1_return_against_algo.alpha.png").is_file()


def test_rusts_preset_gives_his_table(command, tmp_path, real_data):
    tables = f"tables='{real_data / 'rust_bus'}'"
    assert command("train", "experiment=rust", tables, "hydra.sweep.dir=sweep").returncode == 0
    page = (tmp_path / "sweep/report.html").read_text(encoding="utf-8")
    assert "<td>replacement_cost</td><td>10.07" in page and "<td>-163.584</td>" in page
