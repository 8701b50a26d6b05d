"""The files of NumPy and of other libraries. Nothing here is ever unpickled."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data.frames import nested_to_array
from torchirl.data.layouts import Log, has_state, listed_log, named_log
from torchirl.data.roles import Chosen

_JPEG_START = b"\xff\xd8\xff\xe0\x00\x10JFIF"


def npz_log(path: Path, chosen: Chosen, layout: str | None) -> Log:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _Member(archive, name) for name in members}
            if {"obs", "acts", "indices"} <= arrays.keys():
                return listed_log(_imitation_arrays(arrays), str(path), chosen)
            return named_log(arrays, str(path), chosen, layout)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{path} is damaged or cut short. Copy or save it again.") from None


def hdf5_log(path: Path, chosen: Chosen, layout: str | None) -> Log:
    try:
        import h5py
    except ImportError:
        raise InputError(
            f'Reading {path} needs h5py. Install it with: pip install ".[hdf5]"'
        ) from None
    with h5py.File(path, "r") as file:
        if "num_episodes" in file and "columns" in file:
            return listed_log(_d3rlpy_episodes(file), str(path), chosen)
        is_robomimic = isinstance(file.get("data"), Mapping)
        groups = file["data"] if is_robomimic else file
        episodes = _numbered_groups(groups)
        if not episodes or has_state(groups, chosen):
            return named_log(file, str(path), chosen, layout)
        if _holds_jpeg(episodes[0].get("observations", {})):
            raise InputError(
                f"The images in {path} are stored as JPEG. From Python, pass "
                "minari.load_dataset(NAME) to load_demos, or save them with jpeg_encoding=False."
            )
        if is_robomimic and "dones" in episodes[0] and "dones" not in sum(chosen.values(), ()):
            # There, `dones` is 1 at every step on which the task counts as solved.
            chosen = {"done": (), **chosen}
        log = listed_log(episodes, str(path), chosen)
        read = {episode.name for episode in episodes} | {groups.name}
        others = [node.name for group in {file, groups} for node in group.values()]
        return log.beside(sorted({name.lstrip("/") for name in others if name not in read}))


def minari_file(folder: Path) -> Path | None:
    """The data of a Minari dataset, given its folder or the folder `data` inside that."""
    for data in (folder / "data", folder):
        if (data / "main_data.hdf5").is_file():
            return data / "main_data.hdf5"
    return None


def imitation_episodes(folder: Path) -> Iterator[dict[str, Any]]:
    """From a folder of Arrow streams."""
    for shard in sorted(folder.glob("data-*.arrow")):
        with shard.open("rb") as file:
            frame = pl.read_ipc_stream(file)
        steps = frame.select(pl.col("^(obs|acts|rews)$"))
        for row in range(len(frame)):
            yield (
                dict.fromkeys(frame.columns, ())
                | {
                    column.name: nested_to_array(column[row], f"{column.name!r} in {shard}")
                    for column in steps
                }
                | {"terminal": None}
            )


class _Member:
    """An array of an npz file, of which only the header is read until its values are needed."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive, self._name = archive, name
        with archive.open(name) as file:
            try:
                is_old = np.lib.format.read_magic(file) == (1, 0)
                formats = np.lib.format
                read = formats.read_array_header_1_0 if is_old else formats.read_array_header_2_0
                self.shape, _, self.dtype = read(file)
            except ValueError:
                raise zipfile.BadZipFile from None
        self.ndim, self.nbytes = len(self.shape), math.prod(self.shape) * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.dtype.hasobject:
            raise InputError(
                f"{self._name.removesuffix('.npy')!r} in {self._archive.filename} is pickled, and "
                "loading it could run code. Save plain arrays: all steps end to end, and an array "
                "'episode' with each step's episode."
            )
        with self._archive.open(self._name) as file:
            return np.lib.format.read_array(file, allow_pickle=False)


def _imitation_arrays(arrays: Mapping[str, _Member]) -> Iterator[dict[str, Any]]:
    """imitation's older layout."""
    starts = np.asarray(arrays["indices"]).astype(int)
    cuts = {"obs": starts + np.arange(1, len(starts) + 1), "acts": starts, "rews": starts}
    split = {key: np.split(np.asarray(arrays[key]), cuts[key]) for key in cuts if key in arrays}
    unused = dict.fromkeys((key for key in arrays if key not in ("indices", "terminal")), ())
    for episode in zip(*split.values(), strict=True):
        yield unused | dict(zip(split, episode, strict=True))


def _d3rlpy_episodes(file: Any) -> Iterator[dict[str, Any]]:
    """Version 2 has an array `observations_7`, or `observations_7_0` and so on for a tuple."""
    episodes: dict[int, dict[str, Any]] = {}
    for name, values in file.items():
        if match := re.fullmatch(r"(\D+)_(\d+)(?:_(\d+))?", name):
            key = match[1] if match[3] is None else f"{match[1]}/{match[3]}"
            episodes.setdefault(int(match[2]), {})[key] = values
    return (episodes[number] for number in sorted(episodes))


def _numbered_groups(group: Any) -> list[Any]:
    """The groups such as episode_0 and episode_1, or demo_0 and demo_1, in their order."""
    numbered = [
        (int(match[1]), key)
        for key in group
        if (match := re.fullmatch(r"\D*(\d+)", key)) and isinstance(group[key], Mapping)
    ]
    return [group[key] for _, key in sorted(numbered)]


def _holds_jpeg(node: Any) -> bool:
    if isinstance(node, Mapping):
        return any(map(_holds_jpeg, node.values()))
    return len(node) > 0 and np.asarray(node[0]).tobytes().startswith(_JPEG_START)
