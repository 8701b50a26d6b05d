"""Finding the runs in a folder."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.experiment.choices import leaves
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.inputs import DATA_FILES
from torchirl.experiment.reports.jobs import failure_reason
from torchirl.experiment.reports.settings import Settings, flat_settings, is_number

FAILED, UNFINISHED = "failed", "unfinished"


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run has a `record`. Any other has a `reason`."""

    path: Path
    name: str
    settings: Settings
    status: str
    record: Tree = field(default_factory=dict)
    reason: str = ""

    @property
    def figures(self) -> dict[str, float]:
        recorded = self.record | self.record.get("details", {})
        numbers = {name: value for name, value in recorded.items() if is_number(value)}
        return {name: value for name, value in numbers.items() if name not in ("format", "seed")}


def find_runs(root: Path) -> list[Run]:
    """Every run at or below `root`."""
    folders = [RunFolder(file.parent) for file in sorted(root.rglob("config.yaml"))]
    configs = {folder: folder.config() for folder in folders if folder.holds_run()}
    if not configs:
        raise InputError(f"There are no runs in {root}. Give the folder of a run or of a sweep.")
    began_apart = len({config["working_directory"] for config in configs.values()}) > 1
    runs, read = [], []
    for folder, config in configs.items():
        path, settings = folder.path, flat_settings(config)
        name = root.resolve().name if path == root else path.relative_to(root).as_posix()
        runs.append(run := _read(folder, name, settings))
        files = [(key, x) for key, x in leaves(config) if key in DATA_FILES and isinstance(x, str)]
        checksums = folder.checksums() if files and run.record else {}
        for key, file in files:
            # Then log.csv in one run is not log.csv in another.
            if began_apart and settings[key] == file:
                settings[key] = os.path.normpath(Path(config["working_directory"], file))
        for key in dict(files) if checksums else ():
            digests = [checksums.get(str(Path(file)), "")[:8] for at, file in files if at == key]
            read.append((settings, key, " ".join(digests)))
    _tell_versions_apart(read)
    return runs


def _tell_versions_apart(read: list[tuple[Settings, str, str]]) -> None:
    """A file that changed between runs is another set of data, so its name gets its checksum."""
    versions = defaultdict(set)
    for settings, key, digest in read:
        versions[settings[key]].add(digest)
    for settings, key, digest in read:
        if digest and len(versions[settings[key]] - {""}) > 1:
            settings[key] += f" ({digest})"


def _read(folder: RunFolder, name: str, settings: Settings) -> Run:
    try:
        record, reason = folder.finished_record(), failure_reason(folder)
    except InputError as error:
        return Run(folder.path, name, settings, FAILED, reason=str(error))
    if record:
        return Run(folder.path, name, settings, record["status"], record)
    is_interrupted = folder.record() is not None
    if reason and not is_interrupted:
        return Run(folder.path, name, settings, FAILED, reason=reason)
    cause = "It was interrupted." if is_interrupted else "It is still running, or was killed."
    parts = [cause, reason, f"To go on: {folder.resume_command()}"]
    return Run(folder.path, name, settings, UNFINISHED, reason=" ".join(filter(None, parts)))
