"""A run's input files: finding them from any folder, and noticing when they have changed."""

import glob
import hashlib
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.user_code import is_user_code_allowed
from torchirl.experiment.choices import leaves

_TABLES = ("transitions", "features", "initial", "rewards")
DATA_FILES = (
    "demos.path",
    *(f"env.{table}" for table in (*_TABLES, "expert.transitions", "test.transitions")),
)
_MUJOCO_MODELS = tuple(f"env.{role}.xml_file" for role in ("kwargs", "expert", "test"))
#: The settings whose values are paths.
PATH_SETTINGS = (*DATA_FILES, *_MUJOCO_MODELS, "reward.run", "start")


@contextmanager
def where_it_began(config: Tree) -> Iterator[Tree]:
    """Gives a config whose relative paths keep their meaning, whatever the working folder."""
    began = Path(config["working_directory"]).absolute()
    if not began.is_dir() or began.samefile("."):
        yield config
    elif is_user_code_allowed():
        with chdir(began):  # The user's own code may open files too.
            yield config
    else:
        # Python and numba load code from the working folder, so a stranger must not choose it.
        yield _anchored(config, began)


def data_checksums(config: Tree) -> dict[str, str]:
    """By the names in the config. Any text among the environment's settings may be a file's."""
    names = dict.fromkeys(_input_names(config))
    return {name: found for name in names if (found := checksum(name, config))}


def checksum(name: str, config: Tree) -> str | None:
    """Of a file; for the demonstrations also of a folder, or of all that a pattern matches."""
    path = Path(_found(name, Path(config["working_directory"])))
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if name not in [str(Path(str(x))) for _, x in leaves(config["demos"].get("path") or [])]:
        return None
    pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
    # A dataset's videos are large, and never read.
    files = [x.absolute() for x in _matches(pattern) if x.is_file() and x.suffix != ".mp4"]
    parts = [f"{file.name} {checksum(str(file), config)}" for file in files]
    return hashlib.sha256(ascii(parts).encode()).hexdigest() if parts else None


def check_unchanged(then: dict[str, str], now: dict[str, str]) -> None:
    for name in then:
        if now.get(name) != then[name]:
            raise InputError(
                f"{name} has changed or gone since the run began. Restore it, or start a new run."
            )


def _input_names(config: Tree) -> Iterator[str]:
    demos = {key: value for key, value in config["demos"].items() if key != "columns"}
    for key, value in leaves([config["env"], demos]):
        # Longer text is no file's name, and the system would refuse to look for it.
        is_name = isinstance(value, str) and max(map(len, value.encode().split(b"/"))) < 256
        if is_name and value and not key.startswith("_"):
            yield str(Path(value))
    for run, file in [(config["reward"].get("run"), "reward.npz"), (config["start"], "policy.npz")]:
        if run is not None:
            yield str(Path(str(run), file))


def _anchored(value: Any, began: Path, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _anchored(x, began, f"{key}.{name}") for name, x in value.items()}
    if isinstance(value, list):
        return [_anchored(item, began, key) for item in value]
    is_path = key.removeprefix(".") in PATH_SETTINGS and value is not None
    return _found(value, began) if is_path else value


def _found(name: Any, began: Path) -> Any:
    """What is not where the run began is sought here, as after a move to another machine."""
    if (there := began / str(name)).exists():
        return str(there)
    pattern = str(Path(glob.escape(str(began)), str(name)))
    return pattern if _matches(pattern) else name


def _matches(pattern: str) -> list[Path]:
    return sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
