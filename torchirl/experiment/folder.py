"""The folder of one run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.trainer import Status
from torchirl.experiment.archive import check_format, load_tree, replacing, save_tree

_OUTPUTS = ("result.json", "checkpoint.npz", "metrics.csv", "policy.*", "reward.*")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @contextmanager
    def claimed(self, config: Tree) -> Iterator[None]:
        """Hold the folder for this run alone."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another run is using {self.path}. Wait, or stop it.") from None
        with lock:
            self.check_free_for(config)
            with replacing(self.path / "config.yaml") as file:
                yaml.safe_dump(config, file, encoding="utf-8", sort_keys=False, allow_unicode=True)
            yield

    def check_free_for(self, config: Tree) -> None:
        """Only a run with the very same settings may go on where files already are."""
        if (self.path / "config.yaml").exists():
            is_taken = self._read_config() != config
        else:
            is_taken = any(any(self.path.glob(pattern)) for pattern in _OUTPUTS)
        if is_taken:
            raise InputError(
                f"{self.path} holds other work, which this run would overwrite. Choose another "
                f"hydra.run.dir, or go on with a stopped run by resume={self.path}."
            )

    def config(self) -> Tree:
        config = self._read_config() if (self.path / "config.yaml").is_file() else None
        if not isinstance(config, dict) or "names" not in config:
            raise InputError(f"{self.path} is not a run folder: it has no config.yaml of torchirl.")
        return config

    def record(self) -> Tree | None:
        """The contents of result.json, once it is written."""
        path = self.path / "result.json"
        if not path.is_file():
            return None
        record = json.loads(path.read_bytes())
        check_format(path, record["format"])
        return record

    def finished_record(self) -> Tree | None:
        record = self.record()
        return record if record and record["status"] != Status.INTERRUPTED else None

    def save_record(self, record: Tree) -> None:
        with replacing(self.path / "result.json") as file:
            file.write(json.dumps(record, indent=2, allow_nan=False).encode() + b"\n")

    def checkpoint(self) -> Tree | None:
        path = self.path / "checkpoint.npz"
        return load_tree(path) if path.is_file() else None

    def save_checkpoint(self, checkpoint: Tree) -> None:
        save_tree(self.path / "checkpoint.npz", checkpoint)

    def _read_config(self) -> object:
        try:
            return yaml.safe_load((self.path / "config.yaml").read_bytes())
        except yaml.YAMLError:
            return None
