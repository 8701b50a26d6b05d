"""Noticing that a run's input files have changed under it."""

import hashlib
from pathlib import Path

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.experiment.assembly import where_it_began


def data_checksums(config: Tree) -> dict[str, str]:
    names = [*config["env"].values(), *config["demos"].values()]
    names += [f"{config['reward'].get('run')}/reward.npz", f"{config['start']}/policy.npz"]
    checksums = {}
    with where_it_began(config):
        for path in (Path(name) for name in names if isinstance(name, str)):
            if path.is_file():
                with path.open("rb") as file:
                    checksums[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums


def check_unchanged(checkpoint: Tree | None, checksums: dict[str, str]) -> None:
    for name, checksum in (checkpoint["data"] if checkpoint else {}).items():
        if checksums.get(name) != checksum:
            raise InputError(
                f"{name} has changed or gone since the run began. Restore it, or start a new run."
            )
