"""The folder of one run."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.trainer import Status
from torchirl.experiment.archive import (
    checked_format,
    load_versioned,
    own_path,
    replacing,
    save_tree,
)
from torchirl.experiment.choices import GROUPS, leaves, with_defaults
from torchirl.experiment.migrations import migrate_checkpoint, migrate_config, migrate_record

_TABLES = ("metrics.csv", "policy.csv", "reward.csv")
_OUTPUTS = ("config.yaml", "result.json", "checkpoint.npz", "policy.npz", "reward.npz", *_TABLES)
#: Entries of a config that do not affect the outcome.
NO_BEARING = ("format", "working_directory", "checkpoint_seconds", "pictures")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for this run alone."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another run is using {self.path}. Wait, or stop it.") from None
        with lock:
            yield

    def check_free_for(self, config: Tree) -> None:
        """Only a run with the very same settings may go on where files already are."""
        if not self.holds_run():
            if taken := [name for name in _OUTPUTS if (self.path / name).exists()]:
                raise InputError(
                    f"This run would overwrite {checks.listing(taken)} in {self.path}. "
                    "Choose another hydra.run.dir."
                )
        elif changed := _differences(self.config(), config):
            raise InputError(
                f"{self.path} holds a run with another {checks.listing(changed)}. Choose another "
                f"folder, or go on with that run: {self.resume_command()}"
            )

    def resume_command(self) -> str:
        return f"python -m torchirl.train resume={shlex.quote(str(self.path))}"

    def holds_run(self) -> bool:
        return self._stored_config() is not None

    def config_format(self) -> int:
        stored = self._stored_config()
        if stored is None:
            raise InputError(f"{self.path} is not a run folder: it has no config.yaml of torchirl.")
        return checked_format(self.path / "config.yaml", stored.get("format", 1))

    def config(self) -> Tree:
        """Plain data: nothing in it is imported or interpolated."""
        version = self.config_format()
        return with_defaults(migrate_config(self._stored_config() or {}, version))

    def save_config(self, config: Tree) -> None:
        with replacing(self.path / "config.yaml") as file:
            yaml.safe_dump(config, file, encoding="utf-8", sort_keys=False, allow_unicode=True)

    def record(self) -> Tree | None:
        """The contents of result.json, once it is written."""
        path = self.path / "result.json"
        if not path.is_file():
            return None
        try:
            record = json.loads(path.read_bytes())
            version = record["format"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} cannot be read: {error}") from error
        return migrate_record(record, checked_format(path, version))

    def finished_record(self) -> Tree | None:
        record = self.record()
        return record if record and record["status"] != Status.INTERRUPTED else None

    def save_record(self, record: Tree) -> None:
        with replacing(self.path / "result.json") as file:
            file.write(json.dumps(record, indent=2, allow_nan=False).encode() + b"\n")

    def withdraw_record(self) -> None:
        """The record is written last, so it must not outlive the training that it describes."""
        (self.path / "result.json").unlink(missing_ok=True)

    def checkpoint(self) -> Tree | None:
        path = self.path / "checkpoint.npz"
        return migrate_checkpoint(*load_versioned(path), self.config()) if path.is_file() else None

    def save_checkpoint(self, checkpoint: Tree) -> None:
        save_tree(self.path / "checkpoint.npz", checkpoint)

    def checksums(self) -> dict[str, str]:
        """Those of the files that the run was trained on."""
        record, checkpoint = self.record() or {}, self.path / "checkpoint.npz"
        if "checksums" in record or not checkpoint.is_file():
            return record.get("checksums", {})
        return load_versioned(checkpoint)[0]["data"]

    def picture(self) -> Path:
        """A picture is ours if we also logged it for TensorBoard."""
        logs = list(self.path.glob("events.out.tfevents.*"))
        return own_path(
            self.path / "overview.png",
            lambda png: bool(png) and any(png in log.read_bytes() for log in logs),
        )

    def _stored_config(self) -> Tree | None:
        path = self.path / "config.yaml"
        try:
            stored = yaml.safe_load(path.read_bytes()) if path.is_file() else None
        except yaml.YAMLError:
            return None
        if not isinstance(stored, dict) or not {"names", "working_directory"} <= stored.keys():
            return None
        is_sound = all(isinstance(stored.get(key, {}), dict) for key in (*GROUPS, "names"))
        return stored if is_sound else None


def _differences(first: Tree, second: Tree) -> list[str]:
    values: dict[str, tuple[list, list]] = {}
    for side, config in enumerate((first, second)):
        for key, value in leaves(config):
            values.setdefault(key, ([], []))[side].append(value)
    changed = (key for key, (one, other) in values.items() if one != other)
    return [key.removesuffix("._choice_") for key in changed if key not in NO_BEARING]
