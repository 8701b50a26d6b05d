"""One run, from its settings to its finished folder."""

import time
import warnings
from contextlib import closing
from pathlib import Path

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError, TrainingError
from torchirl.core.mdp import TabularMDP
from torchirl.core.trainer import Metrics, Result, Status, Trainer
from torchirl.experiment.assembly import Setting, build_setting, build_trainer
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.inputs import check_unchanged, data_checksums
from torchirl.experiment.judging import judge
from torchirl.experiment.logbook import Logbook
from torchirl.experiment.monitor import Monitor
from torchirl.experiment.record import make_record, score_fields
from torchirl.experiment.reports.jobs import clear_failure
from torchirl.experiment.reports.settings import flat_settings
from torchirl.experiment.saved import save_result
from torchirl.experiment.stopping import StopRequests, stop_requests


def run(config: Tree, folder: RunFolder, trust: bool = False, stored: Tree | None = None) -> Tree:
    """Train, going on from the folder's checkpoint if it has one. Returns the run's record.

    `stored` is the config that the folder holds, where `config` changes it on purpose.
    """
    folder.check_free_for(stored or config)
    interval = checks.number("checkpoint_seconds", config["checkpoint_seconds"], 0)
    pictures = checks.flag("pictures", config["pictures"])
    checksums = data_checksums(config)
    check_unchanged(folder.checksums(), checksums)
    setting = build_setting(config)
    trainer = build_trainer(config, setting, trust)

    with folder.locked(), stop_requests() as stop:
        folder.check_free_for(stored or config)
        rows = _restore(trainer, folder)
        clear_failure(folder)
        folder.withdraw_record()
        folder.save_config(config)
        title, env = config["names"]["algo"], setting.task.env
        with closing(Logbook(folder.path, title, trainer.planned_iterations, rows)) as logbook:
            logbook.add_settings(flat_settings(config))
            available = env.available if isinstance(env, TabularMDP) else None
            try:
                monitor = Monitor(setting, trainer, config["seed"])
                _train(trainer, folder, logbook, monitor, checksums, interval, stop)
            except TrainingError as error:
                # A trainer that fails has gone back to its last good state.
                save_result(folder.path, trainer.result(), available)
                raise TrainingError(f"{error} The last good policy is in {folder.path}.") from error
            result = trainer.result()
            save_result(folder.path, result, available)
            scores, figures = judge(setting, result.policy, config["seed"])
            known = {name: x for name, x in score_fields(scores).items() if x is not None}
            logbook.add_scalars("test", known)
            if pictures and not stop:
                _draw(setting, result, logbook, folder.picture())
        record = make_record(config, setting.demos, result, scores, figures)
        record["checksums"] = checksums
        folder.save_record(record)
    if result.status is Status.INTERRUPTED:
        stop.notify_launcher()
    elif stop.is_interrupt:
        # The request came too late for this run, but a sweep must not go on to the next.
        raise KeyboardInterrupt
    return record


def _restore(trainer: Trainer, folder: RunFolder) -> list[Metrics]:
    """Go on from the checkpoint, if there is one. Returns the metrics logged until then."""
    checkpoint, finished = folder.checkpoint(), folder.finished_record()
    if checkpoint is not None:
        trainer.load_state_dict(checkpoint["trainer"])
    if finished and checkpoint is None:
        raise InputError(f"{folder.path} has no checkpoint.npz to go on from. Start a new run.")
    if finished and trainer.status is not Status.RUNNING:
        raise InputError(
            f"The run is left as it was: it ended as {finished['status']} after "
            f"{trainer.iterations:,} iterations, and this budget would add none."
        )
    return [] if checkpoint is None else checkpoint["metrics"]


def _draw(setting: Setting, result: Result, logbook: Logbook, path: Path) -> None:
    try:
        from torchirl.experiment.pictures.overview import overview  # matplotlib is slow to load.

        if png := overview(setting, result, logbook.rows):
            logbook.add_picture("overview", png, path)
    except Exception as error:
        warnings.warn(f"The run is saved, but its picture failed: {error!r}", stacklevel=1)


def _train(
    trainer: Trainer,
    folder: RunFolder,
    logbook: Logbook,
    monitor: Monitor,
    checksums: Tree,
    interval: float,
    stop: StopRequests,
) -> None:
    def save() -> float:
        folder.save_checkpoint(
            {"trainer": trainer.state_dict(), "metrics": logbook.rows, "data": checksums}
        )
        logbook.write_table()
        return time.monotonic() + interval

    due = time.monotonic() + interval
    while trainer.status is Status.RUNNING and not stop:
        try:
            logbook.add(trainer.step())
        except TrainingError:
            save()
            raise
        if scores := monitor.scores():
            logbook.add_scalars("evaluation", scores)
        if time.monotonic() >= due:
            due = save()
    save()
