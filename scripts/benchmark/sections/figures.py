"""The presets: the tables of docs/reproductions.md, and the plots in docs/figures."""

import subprocess
import sys

import numpy as np
from PIL import Image

import torchirl as ti
from benchmark.peers import ROOT
from benchmark.tables import heading, row
from torchirl.experiment.assembly import build_setting
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.reports.groups import split
from torchirl.experiment.reports.runs import find_runs

NOISE, SAMPLES, ALPHA = "env.expert.noise", "demos.samples", "algo.alpha"
AUTHORS_HORIZON = 1000


def undiscounted_return(run):
    """The measure in Viano et al.'s result files."""
    task = build_setting(RunFolder(run.path).config()).task
    policy, value = ti.load_policy(run.path).probabilities, np.zeros(task.env.n_states)
    for _ in range(AUTHORS_HORIZON):
        value = (policy * (task.reward + task.env.expected_next(value))).sum(axis=1)
    return float(task.env.start @ value)


def score(run):
    return run.figures["score"]


def robust_regret(run):
    return run.figures["robust_regret"]


SINGLE_RUNS = ["chebyshev", "overview", "rust"]
# The settings of a table's rows and of its columns, what fills the cells, and what is plotted.
ROIL = [score, robust_regret], ["score", "robust_regret"]
SWEEPS = {
    "mismatch_linear": ([ALPHA], NOISE, [undiscounted_return], ["return"]),
    "mismatch_neural": ([ALPHA], NOISE, [score], ["return"]),
    "mismatch_continuous": ([ALPHA], NOISE, [score], ["return"]),
    "alpha_choice": ([NOISE], ALPHA, [undiscounted_return], ["return"]),
    "roil_grid": (["demos.off_policy", "algo"], SAMPLES, *ROIL),
    "roil_driving": (["demos.off_policy", "algo"], SAMPLES, *ROIL),
    "roil_eta": ([SAMPLES], "algo.eta", *ROIL),
}


def figures(bench):
    for name in bench.chosen(bench.presets, [*SINGLE_RUNS, *SWEEPS]):
        sweep, plots = _run(bench, name), ["overview"]
        if name in SWEEPS:
            rows, column, cells, plotted = SWEEPS[name]
            plots = [f"1_{figure}_against_{column}" for figure in plotted]
            runs = find_runs(sweep)
            for cell in cells:
                _table(
                    f"`{name}`: the mean {cell.__name__} by `{column}`.", runs, rows, column, cell
                )
        path = (bench.scratch if bench.quick else ROOT / "docs/figures") / f"{name}.png"
        _join([next(sweep.glob(f"*/{plot}.png")) for plot in plots], path)
        print(f"\nDrew {path}.", flush=True)


def _run(bench, name):
    sweep = (bench.sweeps or bench.scratch) / name
    overrides = ["-m", "algo=mce"] if name == "overview" else [f"experiment={name}"]
    if name == "rust":
        overrides.append(f"tables='{bench.file('rust_bus')}'")
    if name in SWEEPS and (bench.seeds or bench.quick):
        overrides.append(f"seed=range({len(bench.seed_range())})")
    command = [sys.executable, "-m", "torchirl.train", *overrides, f"hydra.sweep.dir='{sweep}'"]
    subprocess.run(command, check=True, cwd=ROOT, stdout=subprocess.DEVNULL)
    return sweep


def _table(note, runs, rows, column, cell):
    heading(note, *rows, *(value for (value,) in split(runs, [column])))
    for values, alike in split(runs, rows).items():
        means = [np.mean(list(map(cell, seeds))) for seeds in split(alike, [column]).values()]
        row(*map(str, values), *(f"{mean:.3f}" for mean in means))


def _join(parts, path):
    """Narrow plots go side by side, and wide ones above each other."""
    images = [np.asarray(Image.open(part).convert("RGB")) for part in parts]
    height, width, _ = images[0].shape
    joined = np.concatenate(images, axis=0 if width > 1.5 * height else 1)
    Image.fromarray(joined).quantize(256).save(path, optimize=True)
