"""Run the presets, copy their plots to docs/figures, and print the tables of reproductions.md.

    python scripts/make_figures.py FOLDER [NAME ...] [--tables RUST_TABLES]

The sweeps are kept in FOLDER, so a second call runs only what is missing.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

import torchirl as ti
from torchirl.experiment.assembly import build_setting
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.reports.groups import caption, split
from torchirl.experiment.reports.runs import Run, find_runs

FIGURES = Path(__file__).resolve().parent.parent / "docs" / "figures"
OVERVIEW = ["-m", "algo=mce"]
NOISE, SAMPLES = "env.expert.noise", "demos.samples"
# The files of each sweep that make its figure.
PLOTS = {
    "overview": ["*/overview.png"],
    "mismatch_linear": [f"*/1_return_against_{NOISE}.png"],
    "mismatch_neural": [f"*/1_return_against_{NOISE}.png"],
    "alpha_choice": ["*/1_return_against_algo.alpha.png"],
    "roil_grid": [f"*/1_return_against_{SAMPLES}.png", f"*/1_robust_regret_*_{SAMPLES}.png"],
    "roil_driving": [f"*/1_return_against_{SAMPLES}.png", f"*/1_robust_regret_*_{SAMPLES}.png"],
    "roil_eta": ["*/1_return_against_algo.eta.png", "*/1_robust_regret_*_algo.eta.png"],
    "chebyshev": ["*/overview.png"],
    "rust": ["*/overview.png"],
    "mismatch_continuous": [f"*/1_return_against_{NOISE}.png"],
}
AUTHORS_HORIZON = 1000


def undiscounted_return(run: Run) -> float:
    """The measure in Viano et al.'s result files."""
    task = build_setting(RunFolder(run.path).config()).task
    policy, value = ti.load_policy(run.path).probabilities, np.zeros(task.env.n_states)
    for _ in range(AUTHORS_HORIZON):
        value = (policy * (task.reward + task.env.expected_next(value))).sum(axis=1)
    return float(task.env.start @ value)


def score(run: Run) -> float:
    return run.figures["score"]


# The settings of the rows, that of the columns, and what fills the cells.
TABLES = {
    "mismatch_linear": (["algo.alpha"], NOISE, undiscounted_return),
    "mismatch_neural": (["algo.alpha"], NOISE, score),
    "mismatch_continuous": (["algo.alpha"], NOISE, score),
    "alpha_choice": (["algo.alpha"], NOISE, undiscounted_return),
    "roil_grid": (["demos.off_policy", "algo"], SAMPLES, score),
    "roil_driving": (["demos.off_policy", "algo"], SAMPLES, score),
    "roil_eta": ([SAMPLES], "algo.eta", score),
}


def print_table(runs: list[Run], rows: list[str], column: str, cell: Callable) -> None:
    print(f"  {cell.__name__} at {column} = {[value for (value,) in split(runs, [column])]}")
    for values, row in split(runs, rows).items():
        means = [np.mean(list(map(cell, seeds))) for seeds in split(row, [column]).values()]
        print(f"  {caption(zip(rows, values, strict=True))}:", *(f"{x:.2f}" for x in means))


def save_figure(parts: list[Path], path: Path) -> None:
    """Narrow plots go side by side, and wide ones above each other."""
    images = [np.asarray(Image.open(part).convert("RGB")) for part in parts]
    height, width, _ = images[0].shape
    joined = np.concatenate(images, axis=0 if width > 1.5 * height else 1)
    Image.fromarray(joined).quantize(256).save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(PLOTS), help=", ".join(PLOTS))
    parser.add_argument("--tables", type=Path, help="what scripts/prepare_rust.py wrote")
    options = parser.parse_args()
    for name in options.names:
        print(name, flush=True)
        sweep = options.folder / name
        command = [sys.executable, "-m", "torchirl.train"]
        command += OVERVIEW if name == "overview" else [f"experiment={name}"]
        if name == "rust":
            if options.tables is None:
                print("  skipped: it needs --tables")
                continue
            command.append(f"tables='{options.tables}'")
        subprocess.run([*command, f"hydra.sweep.dir='{sweep}'"], check=True)
        save_figure([next(sweep.glob(part)) for part in PLOTS[name]], FIGURES / f"{name}.png")
        if name in TABLES:
            print_table(find_runs(sweep), *TABLES[name])


if __name__ == "__main__":
    main()
