import csv
import itertools
from types import SimpleNamespace

import pytest
import yaml
from matplotlib.figure import Figure

from torchirl.core.errors import InputError
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.reports import plots
from torchirl.experiment.reports.groups import environments, estimate, split, varied
from torchirl.experiment.reports.jobs import job_name, save_failure
from torchirl.experiment.reports.runs import find_runs
from torchirl.experiment.reports.settings import flat_settings
from torchirl.experiment.reports.writing import write_report


@pytest.fixture
def add_run(tmp_path):
    """Writes a run's config, and unless `score` is ... its record too."""
    numbers = itertools.count()

    def add(score=..., names=("mce", "lake"), seed=0, began="/", record=None, **groups):
        folder = RunFolder(tmp_path / f"{next(numbers):02}")
        folder.path.mkdir()
        names = dict(zip(("algo", "env"), names, strict=True))
        config = {"seed": seed, **groups, "names": names, "working_directory": began}
        (folder.path / "config.yaml").write_text(yaml.safe_dump(config))
        if score is not ...:
            empty = {"details": {}, "warnings": [], "weights": None, "std_errors": None}
            outcome = {"format": 1, "status": "converged", "score": score}
            folder.save_record(outcome | empty | (record or {}))
        return folder

    return add


def lines_of(plot, monkeypatch):
    """For each panel's title, the points of each line."""
    monkeypatch.setattr(plots, "render", lambda panels, **_: panels)
    found = {}
    for panel in plot.png():
        panel(axes := Figure().add_subplot())
        found[axes.get_title()] = {x.get_label(): x.get_xydata().tolist() for x in axes.lines}
    return found


def test_seeds_are_grouped_with_students_interval(add_run, tmp_path):
    for seed, score in [(0, 1.0), (1, 2.0), (2, 3.0), (2, 3.0)]:
        add_run(score, seed=seed, algo={"alpha": 0.9, "prior": 1})
    add_run(5.0, algo={"alpha": 1, "prior": 1})
    runs = write_report(tmp_path)
    assert varied(runs) == ["algo.alpha"]
    mean, margin = estimate(split(runs, ["algo.alpha"])[0.9,], "score")
    assert (mean, margin) == pytest.approx((2, 4.3027 / 3**0.5), abs=1e-4)
    page = (tmp_path / "report.html").read_text()
    assert "<td>0.9</td><td>3</td><td>2 ± 2.5</td>" in page
    assert page.count("src=") == page.count('src="data:image/png') == 1
    assert (tmp_path / "report_plots/1_score_against_algo.alpha.png").is_file()


def test_an_algorithms_own_defaults_did_not_vary_but_its_environment_did(add_run, tmp_path):
    add_run(1.0, ("roil_p", "lake"), algo={"keep": 0.1}, env={"size": 5})
    add_run(1.0, ("roil_c", "lake"), algo={"keep": 0.5, "more": 1}, env={"size": 6})
    assert varied(find_runs(tmp_path)) == ["algo", "env.size"]


def test_every_other_setting_gets_its_own_line_or_panel(add_run, tmp_path, monkeypatch):
    for noise, alpha, size in itertools.product([0, 1, 2], [1, 2], [5, 6]):
        details = {"details": {"robust_regret": -noise}}
        settings = {"algo": {"alpha": alpha}, "env": {"size": size, "noise": noise}}
        add_run(100 * size + 10 * alpha + noise, record=details, **settings)
    chosen = {plot.title: plot for plot in plots.choose_plots(find_runs(tmp_path))}
    assert list(chosen) == [
        "score against env.noise",
        "robust regret against env.noise",
        "score against env.size",
        "score against algo.alpha",
    ]
    panels = lines_of(chosen["score against env.noise"], monkeypatch)
    assert list(panels) == ["env.size=5", "env.size=6"]
    assert panels["env.size=6"] == {
        "1": [[0, 610], [1, 611], [2, 612]],
        "2": [[0, 620], [1, 621], [2, 622]],
    }


def test_a_random_search_is_a_scatter(add_run, tmp_path, monkeypatch):
    for trial in range(3):
        add_run(trial, algo={"alpha": trial, "prior": -trial})
    plot = next(plots.choose_plots(find_runs(tmp_path)))
    (points,) = lines_of(plot, monkeypatch)["other settings vary too"].values()
    assert points == [[0, 0], [1, 1], [2, 2]]


def test_environments_and_data_files_are_never_pooled(add_run, tmp_path):
    add_run(1.0, ("mce", "lake"))
    add_run(1.0, ("mce", "gym"), env={"id": "Ant-v5"})
    add_run(1.0, ("mce", "gym"), env={"id": "Hopper-v5"})
    for began in ("/north", "/south"):
        add_run(1.0, ("mce", "tables"), began=began, demos={"path": "log.csv"})
    assert list(environments(find_runs(tmp_path))) == [
        "env=gym, env.id=Ant-v5",
        "env=gym, env.id=Hopper-v5",
        "env=lake",
        "env=tables, demos.path=/north/log.csv",
        "env=tables, demos.path=/south/log.csv",
    ]


def test_failed_and_unfinished_runs_are_listed_with_the_reason(add_run, tmp_path):
    refused, killed, damaged = add_run(), add_run(), add_run()
    add_run(0.5, record={"status": "interrupted"})
    save_failure(refused, refused.config(), InputError("alpha is\ntoo large."))
    (damaged.path / "result.json").write_text("{")
    runs = write_report(tmp_path)
    assert [run.status for run in runs] == ["failed", "unfinished", "failed", "unfinished"]
    page = (tmp_path / "report.html").read_text()
    reasons = ["alpha is too large.", f"resume={killed.path}", "cannot be read", "was interrupted"]
    assert all(reason in page for reason in reasons)


def test_labels_stay_text_in_the_page_and_the_table(add_run, tmp_path):
    script = '"><script>alert(1)</script>'
    for label in (script, "=1+1", "$_$ 東京"):
        outcome = {"weights": {script: 1.0}, "warnings": [script]}
        add_run(-0.5, ("mce", script), record=outcome, env={"layout": label})
    failed = add_run()
    save_failure(failed, failed.config(), InputError(f"={script}"))
    write_report(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "東京" in page
    with (tmp_path / "report.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert (rows[1]["env.layout"], rows[1]["score"]) == ("'=1+1", "-0.5")
    assert rows[3]["reason"] == f"'={script}"


def test_job_names_are_safe_and_distinct():
    assert job_name("algo.alpha=0.9,seed=1") == "algo.alpha=0.9,seed=1"
    names = {job_name(text) for text in ["p=../a", "p=.._a", "p=..:a", "x" * 500, "x" * 501, ""]}
    assert len(names) == 6
    assert all(0 < len(name) < 140 and "/" not in name for name in names)


def test_the_command_refuses_a_folder_with_no_runs(command):
    done = command("report", "nowhere")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "There are no runs in nowhere" in done.stderr


def test_the_users_own_environments_are_told_apart_by_their_code():
    configs = [{"names": {"env": "own"}, "env": {"_target_": name}} for name in ("my.A", "my.B")]
    runs = [SimpleNamespace(settings=flat_settings(config)) for config in configs]
    assert list(environments(runs)) == ["env=own, env._target_=my.A", "env=own, env._target_=my.B"]
