"""The files of NumPy, D4RL, Minari and imitation. Nothing here is ever unpickled."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from torchirl.core.errors import InputError
from torchirl.data.frames import nested_to_array

_JPEG_START = b"\xff\xd8\xff\xe0\x00\x10JFIF"


def open_hdf5(path: Path) -> AbstractContextManager[Any]:
    try:
        import h5py
    except ImportError:
        raise InputError(
            f'Reading {path} needs h5py. Install it with: pip install ".[hdf5]"'
        ) from None
    return h5py.File(path, "r")


def minari_episodes(file: Any) -> list[Any]:
    """The groups episode_0, episode_1 and so on of an hdf5 file, in their order."""
    numbered = {int(key[8:]): key for key in file if re.fullmatch(r"episode_\d+", key)}
    episodes = [file[numbered[number]] for number in sorted(numbered)]
    if episodes and _holds_jpeg(episodes[0].get("observations", {})):
        raise InputError(
            f"The images in {file.filename} are stored as JPEG. From Python, pass "
            "minari.load_dataset(NAME) to load_demos, or save them with jpeg_encoding=False."
        )
    return episodes


def minari_file(folder: Path) -> Path | None:
    """The data of a Minari dataset, given its folder or the folder `data` inside that."""
    for data in (folder / "data", folder):
        if (data / "main_data.hdf5").is_file():
            return data / "main_data.hdf5"
    return None


def imitation_episodes(folder: Path) -> Iterator[dict[str, Any]]:
    """From a folder of Arrow streams. `terminal` is true after a time limit too, so is not used."""
    for shard in sorted(folder.glob("data-*.arrow")):
        with shard.open("rb") as file:
            frame = pl.read_ipc_stream(file).select(pl.col("^(obs|acts|rews)$"))
        for row in range(len(frame)):
            yield {
                column.name: nested_to_array(column[row], f"{column.name!r} in {shard}")
                for column in frame
            }


def _holds_jpeg(node: Any) -> bool:
    if isinstance(node, Mapping):
        return any(map(_holds_jpeg, node.values()))
    return len(node) > 0 and np.asarray(node[0]).tobytes().startswith(_JPEG_START)
