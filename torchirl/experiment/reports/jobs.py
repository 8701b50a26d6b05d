"""How a sweep's jobs are filed: under their settings, and with the reason if they failed."""

import hashlib
import re
import traceback
from pathlib import Path

from torchirl.core.arrays import Tree
from torchirl.core.errors import TorchIRLError
from torchirl.experiment.archive import own_path, replacing
from torchirl.experiment.folder import RunFolder

_LONGEST_NAME = 120
_SIGNATURE = "\ntorchirl removes this file when the job is tried again.\n"


def job_name(overrides: str) -> str:
    """Unlike a job's number, this stays the same when the sweep is extended."""
    name = re.sub(r"[^\w.,=+-]", "_", overrides, flags=re.ASCII)[:_LONGEST_NAME]
    if name != overrides:
        name += "_" + hashlib.sha256(overrides.encode(errors="replace")).hexdigest()[:10]
    return name or "defaults"


def save_failure(folder: RunFolder, config: Tree, error: Exception) -> None:
    """The first line is the reason. A bug's traceback follows it."""
    text = " ".join(str(error).split())
    if not isinstance(error, TorchIRLError):
        text = f"{type(error).__name__}: {text}\n\n{''.join(traceback.format_exception(error))}"
    with folder.locked():
        folder.check_free_for(config)
        with replacing(_failure_file(folder)) as file:
            file.write(f"{text}\n{_SIGNATURE}".encode(errors="replace"))
        folder.save_config(config)


def clear_failure(folder: RunFolder) -> None:
    _failure_file(folder).unlink(missing_ok=True)


def failure_reason(folder: RunFolder) -> str | None:
    path = _failure_file(folder)
    return path.read_text("utf-8", "replace").partition("\n")[0] if path.is_file() else None


def _failure_file(folder: RunFolder) -> Path:
    def is_ours(content: bytes) -> bool:
        if content.endswith(_SIGNATURE.encode()):
            return True
        # Format 1 did not sign the file, and wrote it in a sweep's jobs alone.
        is_job = (folder.path.parent / "multirun.yaml").exists()
        return is_job and folder.holds_run() and folder.config_format() == 1

    return own_path(folder.path / "error.txt", is_ours)
