"""The report's HTML. Text enters it only through `_element` and `_image`, which escape it."""

import base64
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import islice
from pathlib import Path

from torchirl.experiment.folder import RunFolder
from torchirl.experiment.reports.groups import Estimate, caption, estimate, split, varied
from torchirl.experiment.reports.plots import FIGURES
from torchirl.experiment.reports.runs import Run
from torchirl.experiment.reports.settings import as_text

_MOST_DETAILED = 4
_MOST_WEIGHTS = 30
_MOST_WARNINGS = 10
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 75em; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ccc; }
h1, h2, h3, li { overflow-wrap: anywhere; }
img { max-width: 100%; }
figure { display: inline-block; margin: 1em 1em 0 0; vertical-align: top; }
figcaption { font-weight: 600; }
table { display: block; overflow-x: auto; border-collapse: collapse; margin: 1em 0; }
th, td { padding: 0.2em 0.8em; text-align: left; font-variant-numeric: tabular-nums; }
tr:nth-child(even) { background: #f4f4f4; }
</style>"""


def is_page(content: bytes) -> bool:
    """Whether torchirl wrote this file."""
    return content.startswith(_HEAD.partition("\nh2 {")[0].encode())


def is_shown(png: bytes, page: bytes) -> bool:
    return b'base64,%b"' % base64.b64encode(png) in page


def page(title: str, runs: Sequence[Run], sections: Iterable[str]) -> str:
    statuses = Counter(run.status.replace("_", " ") for run in runs)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    keys = varied(runs)
    parts = [_HEAD, _element("title", title), _element("h1", title)]
    parts.append(_element("p", f"Runs: {counts}. Varied: {', '.join(keys) or 'no setting'}."))
    if troubled := [run for run in runs if not run.record]:
        parts.append(_element("h2", "Failed or unfinished runs"))
        rows = ([run.name, run.status, run.reason] for run in troubled)
        parts.append(_table(["run", "status", "reason"], rows))
    return "\n".join([*parts, *sections, "</html>\n"])


def section(title: str, runs: Sequence[Run], plots: Mapping[str, bytes]) -> str:
    """The finished runs of one environment. `plots` holds PNGs by their titles."""
    parts = [_element("h2", title), *(_image(name, png) for name, png in plots.items())]
    parts += [*_means(runs), *_warnings(runs)]
    if len(runs) <= _MOST_DETAILED:
        parts += [part for run in runs for part in _details(run)]
    shared = [
        [key, as_text(value)]
        for key, value in runs[0].settings.items()
        if all(run.settings.get(key) == value for run in runs) and value is not None
    ]
    settings = _element("summary", "Shared settings") + _table(["setting", "value"], shared)
    return "\n".join([*parts, f"<details>{settings}</details>"])


def _means(runs: Sequence[Run]) -> Iterator[str]:
    keys = varied(runs)
    figures = [name for name in (*FIGURES, "seconds") if any(name in run.figures for run in runs)]
    rows = [
        [
            *map(as_text, values),
            str(len(split(seeds, ["seed"]))),
            *(_with_margin(estimate(seeds, name)) for name in figures),
        ]
        for values, seeds in split(runs, keys).items()
    ]
    yield _element("p", "Means over seeds. Bars and ± show 95% intervals, by Student's t.")
    yield _table([*keys, "seeds", *(name.replace("_", " ") for name in figures)], rows)


def _warnings(runs: Sequence[Run]) -> Iterator[str]:
    keys = [*varied(runs), "seed"]
    rows = [
        [caption((key, run.settings.get(key)) for key in keys), " ".join(run.record["warnings"])]
        for run in runs
        if run.record["warnings"]
    ]
    if rows:
        summary = _element("summary", f"Runs with warnings: {len(rows)}")
        state = " open" if len(rows) <= _MOST_WARNINGS else ""
        yield f"<details{state}>{summary}{_table(['run', 'warning'], rows)}</details>"


def _details(run: Run) -> Iterator[str]:
    # A run whose TensorBoard logs were deleted can no longer vouch for its picture.
    pictures = RunFolder(run.path).picture(), run.path / "overview.png"
    if picture := next(filter(Path.is_file, pictures), None):
        yield _image(run.name, picture.read_bytes())
    if weights := run.record["weights"]:
        errors = run.record["std_errors"] or {}
        rows = (
            [name, as_text(weight), as_text(errors.get(name) or "–")]
            for name, weight in islice(weights.items(), _MOST_WEIGHTS)
        )
        yield _element("h3", f"Weights of {run.name}")
        yield _table(["feature", "weight", "standard error"], rows)
        if len(weights) > _MOST_WEIGHTS:
            yield _element("p", f"The other {len(weights) - _MOST_WEIGHTS:,} are in result.json.")


def _with_margin(found: Estimate | None) -> str:
    if found is None:
        return "–"
    if math.isnan(found.margin):
        return as_text(float(found.mean))
    return f"{found.mean:.4g} ± {float(f'{found.margin:.2g}'):g}"


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = ["".join(_element("th", cell) for cell in header)]
    lines += ["".join(_element("td", cell) for cell in row) for row in rows]
    return "<table>\n" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def _image(title: str, png: bytes) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    picture = f'<img alt="{escape(title)}" src="{source}">'
    return f"<figure>{_element('figcaption', title)}{picture}</figure>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"
