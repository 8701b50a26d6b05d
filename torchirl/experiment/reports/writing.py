"""The report's files: report.html, report.csv, and each plot as a PNG in report_plots/."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from torchirl.core.arrays import Array
from torchirl.data.writing import write_csv
from torchirl.experiment.archive import replacing
from torchirl.experiment.reports.groups import environments, varied
from torchirl.experiment.reports.page import page, section
from torchirl.experiment.reports.plots import choose_plots
from torchirl.experiment.reports.runs import Run, find_runs
from torchirl.experiment.reports.settings import as_text, is_number


def write_report(root: Path) -> list[Run]:
    """Report on the runs at or below `root`, into that same folder. Returns the runs."""
    runs = find_runs(root)
    gallery = root / "report_plots"
    for stale in gallery.glob("*_against_*.png"):
        stale.unlink()
    sections = []
    finished = environments([run for run in runs if run.record])
    for number, (title, group) in enumerate(finished.items(), start=1):
        plots = {plot.title: plot.png() for plot in choose_plots(group)}
        for name, png in plots.items():
            gallery.mkdir(exist_ok=True)
            stem = re.sub(r"[^\w.]", "_", f"{number} {name}")
            (gallery / f"{stem}.png").write_bytes(png)
        sections.append(section(title, group, plots))
    with replacing(root / "report.csv") as file:
        write_csv(file, _columns(runs))
    with replacing(root / "report.html") as file:
        file.write(page(root.resolve().name, runs, sections).encode())
    print(f"Report: {root / 'report.html'}")
    return runs


def _columns(runs: Sequence[Run]) -> dict[str, Array]:
    """One row a run."""
    keys = ["algo", "env", *varied(runs), "seed"]
    rows = [
        {"run": run.name}
        | {key: run.settings.get(key) for key in keys}
        | {"status": run.status, "reason": run.reason or None}
        | run.figures
        for run in runs
    ]
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name) for row in rows]
        if all(cell is None or is_number(cell) for cell in cells):
            is_whole = not any(isinstance(cell, float) for cell in cells)
            cells = [cell if cell is None or is_whole else float(cell) for cell in cells]
        else:
            cells = [cell if cell is None else as_text(cell) for cell in cells]
        columns[name] = np.array(cells, dtype=object)
    return columns
