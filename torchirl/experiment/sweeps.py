"""A sweep's jobs, and what must hold before the first of them starts."""

import gc
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from filelock import FileLock
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.inputs import check_unchanged, checksum, data_checksums
from torchirl.experiment.reports.jobs import failure_reason, save_failure

_THREAD_LIMITS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS")


class Sweep(Callback):
    """Hydra calls this before a sweep's first job, but calls nothing after a sweep that fails."""

    folder: ClassVar[Path | None] = None

    def on_multirun_start(self, config: DictConfig, **_: object) -> None:
        setup = config.hydra
        # Hydra would turn any other error here into a warning.
        if config.resume or any(
            each.startswith("hydra.run.dir=") for each in setup.overrides.hydra
        ):
            sys.exit("Error: a sweep's folder is hydra.sweep.dir. Give it again to go on there.")
        Sweep.folder = Path(setup.sweep.dir)
        if changed := _changed_input(Sweep.folder):
            sys.exit(
                f"Error: {changed} has changed since the runs in {Sweep.folder} read it. "
                "Restore it, or choose another hydra.sweep.dir."
            )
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


def sweep_job(
    config: Tree, folder: RunFolder, finish: Callable[[], float | None], is_search: bool
) -> float:
    """An error would end the sweep, so a job that fails returns the worst of scores instead."""
    gc.collect()  # What the last job left; see `collect_rarely`.
    # A sweeper may ask for the same job twice at once. The second waits, and finds it done.
    with FileLock(folder.path / ".queue"):
        folder.check_free_for(config)
        if folder.finished_record():
            check_unchanged(folder.checksums(), data_checksums(config))
        try:
            score = finish()
        except Exception as error:
            save_failure(folder, config, error)
            print(f"{folder.path.name} failed: {failure_reason(folder)}", file=sys.stderr)
            return -math.inf
    if score is None and is_search:
        print(
            f"Warning: {folder.path.name} has no score, so it counts as the worst. A score needs "
            "a true reward, and an expert who can be told from a random policy.",
            file=sys.stderr,
        )
    return -math.inf if score is None else score


def _changed_input(sweep: Path) -> str | None:
    """New jobs would be reported beside the earlier ones, even those that are not asked for now."""
    now: dict[str, str | None] = {}
    for path in sorted(sweep.glob("*/config.yaml")):
        folder = RunFolder(path.parent)
        try:
            config, then = folder.config() | {"working_directory": "."}, folder.checksums()
        except InputError:
            continue  # Another program's file, or a damaged run, which its own job reports.
        for name in then:
            if name not in now:
                now[name] = checksum(name, config)
            if now[name] not in (None, then[name]):
                return name
    return None
