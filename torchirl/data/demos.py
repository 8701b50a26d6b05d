"""One way in for demonstrations of every form."""

import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data import array_files
from torchirl.data.demo_arrays import flat_demos
from torchirl.data.demo_lists import episodes_within, listed_demos
from torchirl.data.demo_tables import table_demos
from torchirl.data.frames import is_frame
from torchirl.data.named_arrays import NamedArrays
from torchirl.data.roles import Chosen, chosen_names
from torchirl.data.table import reading

_FORMATS = "Give a CSV, TSV, Parquet, npz or hdf5 file, or a folder saved by Minari or imitation."
_IN_MEMORY = "the demonstrations"


def load_demos(
    source: Any, *, columns: Mapping[str, Any] | None = None, episodes: int | None = None
) -> Demonstrations:
    """Read demonstrations. docs/data.md gives the layouts.

    Args:
        source: The path of a table, an npz or hdf5 file, or a folder of Minari or imitation; a
            data frame; a mapping of arrays; `(observations, actions)`; or a list of episodes.
        columns: Other names for `episode`, `state`, `action`, `time`, `next_state` and
            `terminated`. States and actions may be lists of names, and "none" switches one off.
        episodes: Keep only the first so many.
    """
    chosen = chosen_names(columns)
    if isinstance(source, str | os.PathLike):
        with reading(source) as path:
            demos = _from_folder(path, chosen) if path.is_dir() else _from_file(path, chosen)
    else:
        demos = _from_memory(source, chosen)
    return demos if episodes is None else demos.first(episodes)


def _from_folder(folder: Path, chosen: Chosen) -> Demonstrations:
    if file := array_files.minari_file(folder):
        return _from_file(file, chosen)
    if any(folder.glob("data-*.arrow")):
        return listed_demos(array_files.imitation_episodes(folder), str(folder), chosen)
    raise InputError(
        f"The folder {folder} holds neither Minari's main_data.hdf5 nor imitation's Arrow files. "
        f"{_FORMATS} From Python, any dataset that minari.load_dataset opens can be passed."
    )


def _from_file(path: Path, chosen: Chosen) -> Demonstrations:
    """Files are told apart by their first bytes, since names mislead."""
    with path.open("rb") as stream:
        start = stream.read(4)
    if start == b"\x89HDF":
        with array_files.open_hdf5(path) as file:
            if groups := array_files.minari_episodes(file):
                return listed_demos(groups, str(path), chosen)
            return _from_arrays(file, str(path), chosen)
    if start == b"PK\x03\x04" and path.suffix.lower() not in (".xlsx", ".ods"):
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
                return _from_arrays(archive, str(path), chosen)
        except (zipfile.BadZipFile, zlib.error, EOFError):
            raise InputError(f"{path} is damaged or cut short. Copy or save it again.") from None
    if start.startswith((b"\x80", b"\x93NUM")):
        raise InputError(f"{path} is a pickle or a lone NumPy array, which is not read. {_FORMATS}")
    return table_demos(path, chosen)


def _from_memory(source: Any, chosen: Chosen) -> Demonstrations:
    if isinstance(source, Demonstrations) and not chosen:
        return source
    if is_frame(source):
        return table_demos(source, chosen)
    if isinstance(source, Mapping):
        return _from_arrays(source, _IN_MEMORY, chosen)
    if isinstance(source, tuple) and len(source) == 2:
        if source[1] is None:
            return _from_memory(source[0], chosen)
        return _from_arrays({"observations": source[0], "actions": source[1]}, _IN_MEMORY, chosen)
    if isinstance(source, np.ndarray):
        return _from_arrays({"observations": source}, _IN_MEMORY, chosen)
    if isinstance(source, Iterable):
        return listed_demos(source, _IN_MEMORY, chosen)
    raise InputError(
        "Demonstrations must be a path, a data frame, a mapping of arrays, a pair (observations, "
        f"actions) or a list of episodes; got {source!r}."
    )


def _from_arrays(arrays: Mapping[str, Any], source: str, chosen: Chosen) -> Demonstrations:
    named = NamedArrays(arrays, source, chosen)
    episodes = episodes_within(named)
    return flat_demos(named) if episodes is None else listed_demos(episodes, source, {})
