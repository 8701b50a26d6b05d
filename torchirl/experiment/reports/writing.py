"""The report's files: report.html, report.csv, and each plot as a PNG in report_plots/."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from torchirl.core.arrays import Array
from torchirl.data.writing import write_csv
from torchirl.experiment.archive import own_path, replacing
from torchirl.experiment.reports.groups import environments, varied
from torchirl.experiment.reports.page import is_page, is_shown, page, section
from torchirl.experiment.reports.plots import choose_plots
from torchirl.experiment.reports.runs import Run, find_runs
from torchirl.experiment.reports.settings import as_text, is_number


def write_report(root: Path) -> list[Run]:
    """Report on the runs at or below `root`, into that same folder. Returns the runs."""
    runs = find_runs(root)
    html = own_path(root / "report.html", is_page)
    table = own_path(root / "report.csv", _is_table)
    sections = []
    pictures: dict[str, bytes] = {}
    finished = environments([run for run in runs if run.record])
    for number, (title, group) in enumerate(finished.items(), start=1):
        plots = {plot.title: plot.png() for plot in choose_plots(group)}
        pictures |= {re.sub(r"[^\w.]", "_", f"{number} {name}"): x for name, x in plots.items()}
        sections.append(section(title, group, plots))
    _replace_plots(root / "report_plots", pictures, html.read_bytes() if html.exists() else b"")
    with replacing(html) as file:
        file.write(page(root.resolve().name, runs, sections).encode())
    with replacing(table) as file:
        write_csv(file, _columns(runs))
    print(f"Report: {html}")
    return runs


def _replace_plots(gallery: Path, pictures: dict[str, bytes], earlier_page: bytes) -> None:
    """Our earlier plots are those that the earlier page shows."""
    for path in gallery.glob("*_against_*.png"):
        if is_shown(path.read_bytes(), earlier_page):
            path.unlink()
    for stem, png in pictures.items():
        gallery.mkdir(exist_ok=True)
        with replacing(own_path(gallery / f"{stem}.png", png.__eq__)) as file:
            file.write(png)


def _is_table(content: bytes) -> bool:
    return re.match(rb"run,algo,env,(.*,)?seed,status,reason\b", content) is not None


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
