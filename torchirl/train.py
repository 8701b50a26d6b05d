"""The training command: python -m torchirl.train algo=robust_mce"""

import os
from contextlib import suppress
from pathlib import Path
from typing import cast

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.trainer import Status
from torchirl.experiment.command import plain_errors
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.record import summary
from torchirl.experiment.run import run

# A wheel holds the configs inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).resolve().parent
CONFIGS = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@hydra.main(config_path=str(CONFIGS), config_name="config", version_base="1.3")
def train(settings: DictConfig) -> float | None:
    """Returns the score, for sweepers to maximise."""
    job = HydraConfig.get()
    if job.mode is RunMode.MULTIRUN:
        # The launcher keeps the error, runs the other jobs, and raises it at the end.
        return _job(settings, job)
    with plain_errors(OmegaConfBaseException):
        return _job(settings, job)


def _job(settings: DictConfig, job: HydraConf) -> float | None:
    config = cast(Tree, OmegaConf.to_container(settings, resolve=True, throw_on_missing=True))
    folder = RunFolder(Path(job.runtime.output_dir))
    # Hydra has made the folder already. A refused or resumed run should leave none behind.
    with suppress(OSError):
        folder.path.rmdir()

    resumed = config.pop("resume")
    if resumed is None:
        config["names"] = {group: job.runtime.choices[group] for group in ("algo", "env")}
        config["working_directory"] = job.runtime.cwd
    elif len(job.overrides.task) > 1:
        raise InputError("resume goes on with the run's own settings. Give no others beside it.")
    else:
        folder = RunFolder(Path(str(resumed)).resolve())
        config = folder.config()

    folder.check_free_for(config)
    record = folder.finished_record()
    if record and resumed is None and job.mode is not RunMode.MULTIRUN:
        raise InputError(f"{folder.path} holds a finished run. Choose another hydra.run.dir.")
    record = record or run(config, folder)
    print(summary(record, folder.path))
    if record["status"] == Status.INTERRUPTED:
        print(f"To go on: python -m torchirl.train resume={folder.path}")
        raise KeyboardInterrupt
    return record["score"]


def main() -> None:
    # Otherwise Hydra catches every error itself, and prints it with a traceback.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    with plain_errors(HydraException, OmegaConfBaseException):
        train()


if __name__ == "__main__":
    main()
