"""Finding the runs in a folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.reports.jobs import failure_reason
from torchirl.experiment.reports.settings import Settings, flat_settings, is_number

FAILED, UNFINISHED = "failed", "unfinished"
_TABLES = (
    "transitions",
    "features",
    "initial",
    "rewards",
    "expert.transitions",
    "test.transitions",
)
DATA_FILES = ("demos.path", *(f"env.{table}" for table in _TABLES))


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
    configs = {}
    for file in sorted(root.rglob("config.yaml")):
        try:
            configs[file.parent] = RunFolder(file.parent).config()
        except InputError:
            continue  # Another program's file.
    if not configs:
        raise InputError(f"There are no runs in {root}. Give the folder of a run or of a sweep.")
    began_apart = len({config["working_directory"] for config in configs.values()}) > 1
    runs = []
    for path, config in configs.items():
        settings = flat_settings(config)
        for key in DATA_FILES:
            # Then log.csv in one run is not log.csv in another.
            if began_apart and isinstance(settings.get(key), str):
                settings[key] = os.path.normpath(Path(config["working_directory"], settings[key]))
        name = root.resolve().name if path == root else path.relative_to(root).as_posix()
        runs.append(_read(RunFolder(path), name, settings))
    return runs


def _read(folder: RunFolder, name: str, settings: Settings) -> Run:
    try:
        record, reason = folder.finished_record(), failure_reason(folder)
    except (ValueError, KeyError, TypeError) as error:
        record, reason = None, f"Its result.json cannot be read: {error}"
    if record:
        return Run(folder.path, name, settings, record["status"], record)
    if reason:
        return Run(folder.path, name, settings, FAILED, reason=reason)
    cause = "It was interrupted" if folder.record() else "It is still running, or was killed"
    reason = f"{cause}. To go on: python -m torchirl.train resume={folder.path}"
    return Run(folder.path, name, settings, UNFINISHED, reason=reason)
