"""Nested dictionaries of arrays, saved as npz: atomically, with a version, and never pickled."""

import json
import os
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Any

import numpy as np

from torchirl.core.arrays import Array, Tree
from torchirl.core.errors import InputError

FORMAT = 2


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on the disk."""
    draft = path.with_name(f".{path.name}.part")
    draft.unlink(missing_ok=True)  # In someone else's run, it might be a link to any file.
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def own_path(path: Path, is_ours: Callable[[bytes], bool]) -> Path:
    """`path`, unless a file of the user's has that name. Then report.csv becomes report.1.csv."""
    names = (path.with_stem(f"{path.stem}.{number}") if number else path for number in count())
    return next(x for x in names if not x.exists() or (x.is_file() and is_ours(x.read_bytes())))


def save_tree(path: Path, tree: Tree) -> None:
    """Beside arrays and JSON's values, a tree may hold what torch's own `state_dict`s do."""
    arrays: list[Array] = []
    outline = json.dumps({"format": FORMAT, "tree": _outlined(tree, arrays)})
    with replacing(path) as file:
        np.savez(file, *arrays, outline=np.frombuffer(outline.encode(), np.uint8))


def load_tree(path: Path) -> Tree:
    return load_versioned(path)[0]


def load_versioned(path: Path) -> tuple[Tree, int]:
    """The tree as it was saved, and the format that it has."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            text = archive["outline"].tobytes()
            outline = json.loads(text, object_hook=lambda node: _restored(node, archive))
        tree, version = outline["tree"], outline["format"]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or was not written by torchirl.") from error
    return tree, checked_format(path, version)


def checked_format(path: Path, version: Any) -> int:
    if version not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {version}, from a later torchirl. Upgrade to open it.")
    return version


def _outlined(value: Any, arrays: list[Array]) -> Any:
    """The value in JSON's terms, with its arrays set aside."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_outlined(item, arrays) for item in value]
    if isinstance(value, Mapping):
        items = {key: _outlined(item, arrays) for key, item in value.items()}
        # JSON would turn the numbers that key an optimiser's state into text.
        return (
            items if all(isinstance(key, str) for key in items) else {"__items__": [*items.items()]}
        )
    is_tensor = "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)
    if not is_tensor and (not isinstance(value, np.ndarray) or value.dtype.hasobject):
        raise InputError(
            f"A {type(value).__name__} cannot be saved. State may hold arrays, tensors, numbers "
            "and text, in lists and dictionaries."
        )
    arrays.append(value.numpy(force=True) if is_tensor else value)
    return {"__tensor__" if is_tensor else "__array__": f"arr_{len(arrays) - 1}"}


def _restored(node: Tree, archive: Mapping[str, Array]) -> Any:
    if "__tensor__" in node:
        import torch

        return torch.from_numpy(archive[node["__tensor__"]])
    if "__items__" in node:
        return dict(node["__items__"])
    return archive[node["__array__"]] if "__array__" in node else node
