"""The training command: python -m torchirl.train algo=robust_mce"""

import gc
import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import cast

import hydra
from filelock import FileLock
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.trainer import Status
from torchirl.experiment.command import collect_rarely, plain_errors
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.record import summary
from torchirl.experiment.reports.jobs import failure_reason, job_name, save_failure
from torchirl.experiment.run import run

# A wheel holds the configs inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).resolve().parent
CONFIGS = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

_GROUPS = ("algo", "env", "demos", "reward", "rl", "experiment")
_EXTRAS = {
    "hydra/launcher/joblib": "joblib",
    "hydra/launcher/submitit_local": "submitit",
    "hydra/launcher/submitit_slurm": "submitit",
    "hydra/sweeper/optuna": "optuna",
}
_THREAD_LIMITS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS")


@hydra.main(config_path=str(CONFIGS), config_name="config", version_base="1.3")
def train(settings: DictConfig) -> float | None:
    """A sweep's job returns its score, for the sweeper to maximise."""
    with plain_errors(OmegaConfBaseException):
        return _job(settings, HydraConfig.get())


def _job(settings: DictConfig, job: HydraConf) -> float | None:
    config = cast(Tree, OmegaConf.to_container(settings, resolve=True, throw_on_missing=True))
    folder = RunFolder(Path(job.runtime.output_dir))
    resumed = config.pop("resume")
    config["names"] = {group: job.runtime.choices[group] for group in ("algo", "env")}
    config["working_directory"] = job.runtime.cwd
    if job.mode is RunMode.MULTIRUN:
        return _sweep_job(config, folder, job)

    # Hydra has made the folder already. A refused or resumed run should leave none behind.
    with suppress(OSError):
        folder.path.rmdir()
    if resumed is not None:
        if len(job.overrides.task) > 1:
            raise InputError(
                "resume goes on with the run's own settings. Give no others beside it."
            )
        folder = RunFolder(Path(str(resumed)).resolve())
        config = folder.config()
    folder.check_free_for(config)
    if resumed is None and folder.finished_record():
        raise InputError(f"{folder.path} holds a finished run. Choose another hydra.run.dir.")
    return _finish(config, folder)


def _finish(config: Tree, folder: RunFolder) -> float | None:
    record = folder.finished_record() or run(config, folder)
    print(summary(record, folder.path))
    if record["status"] == Status.INTERRUPTED:
        print(f"To go on: python -m torchirl.train resume={folder.path}")
        raise KeyboardInterrupt
    return record["score"]


def _sweep_job(config: Tree, folder: RunFolder, job: HydraConf) -> float:
    """An error would end the sweep, so a job that fails returns the worst of scores instead."""
    gc.collect()  # What the last job left; see `collect_rarely`.
    # A sweeper may ask for the same job twice at once. The second waits, and finds it done.
    with FileLock(folder.path / ".queue"):
        folder.check_free_for(config)
        try:
            score = _finish(config, folder)
        except Exception as error:
            save_failure(folder, config, error)
            print(f"{folder.path.name} failed: {failure_reason(folder)}", file=sys.stderr)
            return -math.inf
    if score is None and job.runtime.choices["hydra/sweeper"] != "basic":
        print(
            f"Warning: {folder.path.name} has no score, so it counts as the worst. A score needs "
            "a true reward, and an expert who can be told from a random policy.",
            file=sys.stderr,
        )
    return -math.inf if score is None else score


class Sweep(Callback):
    """Hydra calls this before a sweep's first job, but calls nothing after a sweep that fails."""

    folder: Path | None = None

    def on_multirun_start(self, config: DictConfig, **_: object) -> None:
        setup = config.hydra
        if config.resume or any(
            each.startswith("hydra.run.dir=") for each in setup.overrides.hydra
        ):
            sys.exit("Error: a sweep's folder is hydra.sweep.dir. Give it again to go on there.")
        Sweep.folder = Path(setup.sweep.dir)
        if setup.runtime.choices["hydra/sweeper"] == "optuna":
            setup.sweeper.direction = "maximize"  # Its own default would seek the worst score.
        launcher = setup.runtime.choices["hydra/launcher"]
        cores_a_job = setup.launcher.get("cpus_per_task") or 1
        if launcher != "basic":
            # Workers inherit these. Otherwise each would start a thread for every core.
            for name in _THREAD_LIMITS:
                os.environ.setdefault(name, str(cores_a_job))
        if launcher == "submitit_local" and setup.sweeper.get("max_batch_size", 0) is None:
            # It starts a whole batch at once.
            setup.sweeper.max_batch_size = max(1, (os.cpu_count() or 1) // cores_a_job)


def _report(folder: Path) -> None:
    from torchirl.experiment.reports.writing import write_report

    runs = write_report(folder)
    if lost := sum(not each.record for each in runs):
        sys.exit(f"Error: {lost} of {len(runs)} runs did not finish. The report says why.")


def _choices() -> str:
    """Each choice of each group, with the first comment of its file."""
    lines = []
    for group in _GROUPS:
        lines.append(f"{group}=")
        for path in sorted((CONFIGS / group).glob("*.yaml")):
            text = path.read_text(encoding="utf-8").splitlines()
            comments = (line[2:] for line in text if line.startswith("# ") and line[2] != "@")
            lines.append(f"  {path.stem:<20} {next(comments, '')}")
    # Hydra reads the help as a template.
    return "\n".join(lines).replace("$", "$$")


def main() -> None:
    collect_rarely()
    # Otherwise Hydra catches every error itself, and prints it with a traceback.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    OmegaConf.register_new_resolver("job_name", job_name, replace=True)
    OmegaConf.register_new_resolver("choices", _choices, replace=True)
    with plain_errors(HydraException, OmegaConfBaseException):
        try:
            train()
        except MissingConfigException as error:
            if extra := _EXTRAS.get(error.missing_cfg_file or ""):
                remedy = f'In a clone of torchirl, run: pip install ".[{extra}]"'
                raise InputError(f"This needs the {extra} extra. {remedy}") from None
            raise
        except HydraException as error:
            if "'demos.path'" not in str(error):
                raise
            raise InputError("demos.path goes with demos=file. Add that.") from None
        except ValueError as error:
            # Hydra has no error of its own for a choice such as algo=null.
            if "Config group override" not in str(error):
                raise
            raise InputError("Give each group the name of a choice; --help lists them.") from None
        if Sweep.folder is not None:
            _report(Sweep.folder)


if __name__ == "__main__":
    # Hydra and the workers import this module by its name, and must share one copy of it with us.
    from torchirl import train as command

    command.main()
