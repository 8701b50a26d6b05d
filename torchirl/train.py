"""The training command: python -m torchirl.train algo=robust_mce"""

import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.trainer import Status
from torchirl.experiment.archive import FORMAT
from torchirl.experiment.choices import CHOICE, CONFIGS, GROUPS, defaults_of, with_choices
from torchirl.experiment.command import collect_rarely, plain_errors
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.overrides import given_values, is_multirun, quoted_arguments
from torchirl.experiment.reports.jobs import job_name
from torchirl.experiment.resuming import resume
from torchirl.experiment.run import run
from torchirl.experiment.summary import summary
from torchirl.experiment.sweeps import Sweep, sweep_job
from torchirl.experiment.trust import user_code_in

_EXTRAS = {
    "hydra/launcher/joblib": "joblib",
    "hydra/launcher/submitit_local": "submitit",
    "hydra/launcher/submitit_slurm": "submitit",
    "hydra/sweeper/optuna": "optuna",
}
_ONLY_SHOWING = ("--help", "-h", "--hydra-help", "--cfg", "-c", "--info", "-i")


@hydra.main(config_path=str(CONFIGS), config_name="config", version_base="1.3")
def train(settings: DictConfig) -> float | None:
    """A sweep's job returns its score, for the sweeper to maximise."""
    with plain_errors(OmegaConfBaseException):
        return _job(settings, HydraConfig.get())


def _job(settings: DictConfig, job: HydraConf) -> float | None:
    composed = cast(Tree, OmegaConf.to_container(settings, resolve=True, throw_on_missing=True))
    folder, trust = RunFolder(Path(job.runtime.output_dir)), checks.flag("trust", composed["trust"])
    if composed["resume"] is not None:
        raise InputError("Give resume=RUN on the command line, not in a config file.")
    config = _run_config(composed, job)

    def finish() -> float | None:
        record = folder.finished_record() or run(config, folder, trust)
        _conclude(record, folder, trust or bool(user_code_in(config)))
        return record["score"]

    if job.mode is RunMode.MULTIRUN:
        return sweep_job(config, folder, finish, job.runtime.choices["hydra/sweeper"] != "basic")
    try:
        folder.check_free_for(config)
        if folder.finished_record():
            raise InputError(f"{folder.path} holds a finished run. Choose another hydra.run.dir.")
        return finish()
    finally:
        # Hydra has made the folder already. A refused run should leave no empty one in runs/.
        if "hydra.run.dir" not in given_values(list(job.overrides.hydra)):
            with suppress(OSError):
                folder.path.rmdir()


def _run_config(composed: Tree, job: HydraConf) -> Tree:
    names = {group: job.runtime.choices[group] for group in ("algo", "env")}
    config = with_choices(composed, dict(job.runtime.choices))
    env = config["env"]
    if config["reward"].get(CHOICE) == "saved" and "discount" in env:
        # Unless the user has set it, leave the discount open, for the saved reward to bring.
        is_default = env["discount"] == defaults_of("env", env.get(CHOICE)).get("discount")
        if is_default and "env.discount" not in given_values(list(job.overrides.task)):
            env["discount"] = None
    return {"format": FORMAT, "names": names, **config, "working_directory": job.runtime.cwd}


def _resume(given: dict[str, Any]) -> None:
    """Hydra plays no part: it would judge the changes by the default settings, not the run's."""
    changes = {key: value for key, value in given.items() if not key.startswith("hydra")}
    folder = RunFolder(Path(str(changes.pop("resume"))).resolve())
    trust = changes.pop("trust", False)
    _conclude(resume(folder, changes, trust), folder, trust)


def _conclude(record: Tree, folder: RunFolder, needs_trust: bool) -> None:
    print(summary(record, folder.path))
    if record["status"] == Status.INTERRUPTED:
        print(f"To go on: {folder.resume_command()}{' trust=true' * needs_trust}")
        raise KeyboardInterrupt


def _compose_and_train(given: dict[str, Any]) -> None:
    if any(not isinstance(given.get(group, ""), str | list) for group in GROUPS):
        raise InputError("Give each group the name of a choice; --help lists them.")
    Sweep.folder = None
    try:
        train()
    except MissingConfigException as error:
        if extra := _EXTRAS.get(error.missing_cfg_file or ""):
            remedy = f'In a clone of torchirl, run: pip install ".[{extra}]"'
            raise InputError(f"This needs the {extra} extra. {remedy}") from None
        raise
    except HydraException as error:
        if "demos.path" in given and not {"demos", "experiment"} & given.keys():
            raise InputError(f"{error}\nNote that demos.path goes with demos=file.") from None
        raise
    if Sweep.folder is not None:
        _report(Sweep.folder)


def _report(folder: Path) -> None:
    from torchirl.experiment.reports.writing import write_report

    runs = write_report(folder)
    if lost := sum(not each.record for each in runs):
        sys.exit(f"Error: {lost} of {len(runs)} runs did not finish. The report says why.")


def _choices() -> str:
    """Each choice of each group, with the first comment of its file."""
    lines = []
    for group in (*GROUPS, "experiment"):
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
    arguments = sys.argv[1:] = quoted_arguments(sys.argv[1:])
    given = given_values(arguments)
    is_for_hydra = is_multirun(arguments) or any(
        x.split("=")[0] in _ONLY_SHOWING for x in arguments
    )
    with plain_errors(HydraException, OmegaConfBaseException):
        if given.get("resume") is not None and not is_for_hydra:
            _resume(given)
        else:
            _compose_and_train(given)


if __name__ == "__main__":
    # Hydra and the workers find `train` by its module's name, which must not be `__main__`.
    import_module("torchirl.train").main()
