"""One way in for demonstrations of every form."""

import glob
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from torchirl.core import checks
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data import array_files
from torchirl.data.axes import LAYOUTS
from torchirl.data.demo_tables import read_log, table_demos
from torchirl.data.episodes import assemble
from torchirl.data.frames import is_frame
from torchirl.data.layouts import Log, is_step, listed_log, named_log, refuse_listed_steps
from torchirl.data.named_arrays import by_key
from torchirl.data.roles import Chosen, chosen_names
from torchirl.data.rows import joined
from torchirl.data.table import reading
from torchirl.data.unpacking import WORKBOOKS

_FORMATS = (
    "Give a CSV, TSV, Excel, Parquet, npz or hdf5 file, a pattern such as logs/*.csv, or a folder "
    "saved by Minari, imitation or LeRobot."
)
_IN_MEMORY = "the demonstrations"


def load_demos(
    source: Any,
    *,
    columns: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    layout: str | None = None,
) -> Demonstrations:
    """Read demonstrations. docs/data.md gives the layouts.

    Args:
        source: The path of a table, an npz or hdf5 file, or a folder of Minari, imitation or
            LeRobot; a pattern or a list of paths; a data frame; a mapping of arrays;
            `(observations, actions)`; or a list of episodes.
        columns: The names that take each role, such as `episode`, `state`, `action` and `time`.
            "none" switches a role off, and `ignore` lists the names that have no bearing.
        episodes: Keep only the first so many.
        layout: What the leading axes of arrays count: "steps", "episodes" or "time_major".
    """
    chosen = chosen_names(columns)
    if layout is not None:
        checks.choice("demos.layout", layout, LAYOUTS)
    if _is_path(source) or _holds_only(source, _is_path):
        demos = _from_paths(source, chosen, layout)
    else:
        demos = _from_memory(source, chosen, layout)
    return demos if episodes is None else demos.first(episodes)


def matching_paths(source: Any) -> list[Path]:
    """What a path, a pattern or a list of those stands for. Matches go in the order 2, 10."""
    paths = []
    for entry in [source] if _is_path(source) else source:
        path = Path(entry).expanduser()
        matches = [] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        matches.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), name))
        paths += [Path(match) for match in matches] or [path]
    return list({path.resolve(): path for path in paths}.values())


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _holds_only(source: Any, is_wanted: Any) -> bool:
    return isinstance(source, Sequence) and len(source) > 0 and all(map(is_wanted, source))


def _from_paths(source: Any, chosen: Chosen, layout: str | None) -> Demonstrations:
    paths = matching_paths(source)
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"
    if all((path / "meta/info.json").is_file() for path in paths):
        return _from_lerobot(paths, name, chosen)
    logs = []
    for path in paths:
        with reading(path):
            logs.append(_arrays_in(path, chosen, layout))
    if not any(logs):
        return table_demos(read_log(paths, name if len(paths) > 1 else None, chosen), chosen)
    if not all(logs):
        raise InputError(
            f"{paths[logs.index(None)]} is a table, but other files beside it hold arrays. "
            "Give files of one kind."
        )
    found = [log for log in logs if log]
    runs = found[0].runs
    if len(found) > 1 and any(log.runs != "episodes" for log in found):
        is_marked = any(
            part.has("episode", "start", "done", "not_done", "truncated")
            for log in found
            for part in log.parts
        )
        runs = "streams" if is_marked else "episodes"
    return _assembled(Log([part for log in found for part in log.parts], runs), name, chosen)


def _arrays_in(path: Path, chosen: Chosen, layout: str | None) -> Log | None:
    """None for a table. Files are told apart by their first bytes, since names mislead."""
    if path.is_dir():
        if any(path.glob("data-*.arrow")):
            return listed_log(array_files.imitation_episodes(path), str(path), chosen)
        if file := array_files.minari_file(path):
            return array_files.hdf5_log(file, chosen, layout)
        raise InputError(
            f"The folder {path} holds neither Minari's main_data.hdf5, imitation's Arrow files nor "
            f"LeRobot's meta/info.json. {_FORMATS} From Python, any dataset that "
            "minari.load_dataset opens can be passed."
        )
    with path.open("rb") as stream:
        start = stream.read(4)
    if start == b"\x89HDF":
        return array_files.hdf5_log(path, chosen, layout)
    if start == b"PK\x03\x04" and path.suffix.lower() not in WORKBOOKS:
        return array_files.npz_log(path, chosen, layout)
    if start.startswith((b"\x80", b"\x93NUM")):
        raise InputError(f"{path} is a pickle or a lone NumPy array, which is not read. {_FORMATS}")
    return None


def _from_lerobot(folders: list[Path], name: str, chosen: Chosen) -> Demonstrations:
    """The numbers of versions 2 and 3, which are Parquet tables. Cameras are not decoded."""
    cameras: dict[str, None] = {}
    for folder in folders:
        with reading(folder / "meta/info.json") as path:
            try:
                features = json.loads(path.read_bytes()).get("features", {})
            except (ValueError, AttributeError):
                raise InputError(f"{path} is damaged. Copy or download it again.") from None
        cameras |= {
            key: None for key in features if features[key].get("dtype") in ("video", "image")
        }
    files = matching_paths(
        [Path(glob.escape(str(folder)), "data/**/*.parquet") for folder in folders]
    )
    table = read_log(files, name, chosen)
    measured = tuple(
        key
        for key, dtype in table.frame.schema.items()
        if key.startswith("observation.") and key not in cameras and dtype != pl.Struct
    )
    usual = {"state": measured} if measured else {}
    demos = table_demos(table, {**usual, **chosen})
    if not cameras:
        return demos
    note = f"The cameras of {name} are not read: {checks.listing(cameras)}."
    unused = tuple(dict.fromkeys((*demos.unused, *cameras)))
    return replace(demos, unused=unused, notes=(*demos.notes, note))


def _from_memory(source: Any, chosen: Chosen, layout: str | None) -> Demonstrations:
    if isinstance(source, Demonstrations) and not chosen:
        return source
    if is_frame(source):
        return table_demos(read_log([source], None, chosen), chosen)
    if _holds_only(source, is_frame):
        return table_demos(read_log(source, "the demonstration tables", chosen), chosen)
    if isinstance(source, tuple) and len(source) == 2:
        if source[1] is None:
            return _from_memory(source[0], chosen, layout)
        source = {"observations": source[0], "actions": source[1]}
    elif isinstance(source, np.ndarray):
        source = {"observations": source}
    elif _holds_only(source, is_step):
        source = by_key(source)
    if isinstance(source, Mapping):
        return _assembled(named_log(source, _IN_MEMORY, chosen, layout), _IN_MEMORY, chosen)
    if isinstance(source, Iterable):
        log = listed_log(source, _IN_MEMORY, chosen)
        if layout != "episodes":
            refuse_listed_steps(log, _IN_MEMORY)
        return _assembled(log, _IN_MEMORY, chosen)
    raise InputError(
        "Demonstrations must be a path, a data frame, a mapping of arrays, a pair (observations, "
        f"actions) or a list of episodes; got {source!r}."
    )


def _assembled(log: Log, source: str, chosen: Chosen) -> Demonstrations:
    parts = [part for part in log.parts if len(part)]
    if not parts:
        raise InputError(f"There are no steps in {source}. Give at least one episode.")
    is_flat = len(parts) == 1 and log.runs != "episodes"
    return assemble(parts[0] if is_flat else joined(parts), source, chosen, log.runs)
