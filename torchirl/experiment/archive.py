"""Nested dictionaries of arrays, saved as npz: atomically, with a version, and never pickled."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from torchirl.core.arrays import Array, Tree
from torchirl.core.errors import InputError

FORMAT = 1


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on the disk."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save_tree(path: Path, tree: Tree) -> None:
    arrays: list[Array] = []

    def set_aside(value: Array | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value)
        return {"__array__": f"arr_{len(arrays) - 1}"}

    outline = json.dumps({"format": FORMAT, "tree": tree}, default=set_aside)
    with replacing(path) as file:
        np.savez(
            file, *arrays, outline=np.frombuffer(outline.encode(), np.uint8), allow_pickle=False
        )


def load_tree(path: Path) -> Tree:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            outline = json.loads(
                archive["outline"].tobytes(),
                object_hook=lambda node: (
                    archive[node["__array__"]] if "__array__" in node else node
                ),
            )
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or was not written by torchirl.") from error
    check_format(path, outline["format"])
    return outline["tree"]


def check_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, from a later torchirl. Upgrade to open it.")
