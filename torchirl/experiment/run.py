"""One run, from its settings to its finished folder."""

import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import TrainingError
from torchirl.core.trainer import Metrics, Result, Status, Trainer
from torchirl.experiment.assembly import Setting, build_setting, build_trainer
from torchirl.experiment.checksums import check_unchanged, data_checksums
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.judging import judge
from torchirl.experiment.logbook import Logbook
from torchirl.experiment.record import make_record, score_fields
from torchirl.experiment.reports.jobs import clear_failure
from torchirl.experiment.reports.settings import flat_settings
from torchirl.experiment.saved import save_result


def run(config: Tree, folder: RunFolder) -> Tree:
    """Train, going on from the folder's checkpoint if it has one. Returns the run's record."""
    folder.check_free_for(config)
    interval = checks.number("checkpoint_seconds", config["checkpoint_seconds"], 0)
    pictures = checks.flag("pictures", config["pictures"])
    setting = build_setting(config)
    trainer = build_trainer(config, setting)

    with folder.claimed(config), _stop_requests() as stop:
        clear_failure(folder)
        checksums = data_checksums(config)
        rows = _restore(trainer, folder, checksums)
        title = config["names"]["algo"]
        with closing(Logbook(folder.path, title, trainer.planned_iterations, rows)) as logbook:
            logbook.add_settings(flat_settings(config))
            available = getattr(setting.task.env, "available", None)
            try:
                _train(trainer, folder, logbook, checksums, interval, stop)
            except TrainingError as error:
                # A trainer that fails has gone back to its last good state.
                save_result(folder.path, trainer.result(), available)
                raise TrainingError(f"{error} The last good policy is in {folder.path}.") from error
            result = trainer.result()
            save_result(folder.path, result, available)
            scores, figures = judge(setting, result.policy, config["seed"])
            known = {name: x for name, x in score_fields(scores).items() if x is not None}
            logbook.add_scalars("test", known)
            if pictures and not stop.is_set():
                _draw(setting, result, logbook)
        record = make_record(config, result, scores, figures)
        folder.save_record(record)
    if stop.is_set() and result.status is not Status.INTERRUPTED:
        # The request came too late for this run, but a sweep must not go on to the next.
        raise KeyboardInterrupt
    return record


def _restore(trainer: Trainer, folder: RunFolder, checksums: Tree) -> list[Metrics]:
    """Go on from the checkpoint, if there is one. Returns the metrics logged until then."""
    checkpoint = folder.checkpoint()
    if checkpoint is None:
        return []
    check_unchanged(checkpoint, checksums)
    trainer.load_state_dict(checkpoint["trainer"])
    return checkpoint["metrics"]


def _draw(setting: Setting, result: Result, logbook: Logbook) -> None:
    try:
        from torchirl.experiment.pictures.overview import overview  # matplotlib is slow to load.

        if png := overview(setting, result, logbook.rows):
            logbook.add_picture("overview", png)
    except Exception as error:
        warnings.warn(f"The run is saved, but its picture failed: {error!r}", stacklevel=1)


def _train(
    trainer: Trainer,
    folder: RunFolder,
    logbook: Logbook,
    checksums: Tree,
    interval: float,
    stop: threading.Event,
) -> None:
    def save() -> float:
        folder.save_checkpoint(
            {"trainer": trainer.state_dict(), "metrics": logbook.rows, "data": checksums}
        )
        logbook.write_table()
        return time.monotonic() + interval

    due = time.monotonic() + interval
    while trainer.status is Status.RUNNING and not stop.is_set():
        try:
            logbook.add(trainer.step())
        except TrainingError:
            save()
            raise
        if time.monotonic() >= due:
            due = save()
    save()


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks for a clean stop; a second one acts as usual."""
    stop = threading.Event()
    # Python lets only the main thread handle signals.
    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main
    }

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        stop.set()
        restore()

    for number in before:
        signal.signal(number, request)
    try:
        yield stop
    finally:
        restore()
