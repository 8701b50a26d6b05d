"""How a sweep's jobs are filed: under their settings, and with the reason if they failed."""

import hashlib
import re
import traceback

from torchirl.core.arrays import Tree
from torchirl.core.errors import TorchIRLError
from torchirl.experiment.folder import RunFolder

_LONGEST_NAME = 120
_FAILURE = "error.txt"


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
    with folder.claimed(config):
        (folder.path / _FAILURE).write_text(f"{text}\n", encoding="utf-8")


def clear_failure(folder: RunFolder) -> None:
    (folder.path / _FAILURE).unlink(missing_ok=True)


def failure_reason(folder: RunFolder) -> str | None:
    path = folder.path / _FAILURE
    return path.read_text(encoding="utf-8").partition("\n")[0] if path.is_file() else None
