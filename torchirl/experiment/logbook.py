"""A run's metrics and pictures: on the progress bar, in TensorBoard and as plain files."""

import csv
import io
import sys
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter
from tqdm import tqdm

from torchirl.core.trainer import Metrics
from torchirl.experiment.archive import replacing
from torchirl.experiment.reports.settings import Settings


class Logbook:
    """`rows` are those of the checkpoint, when a run is resumed."""

    def __init__(self, folder: Path, title: str, total: int | None, rows: list[Metrics]) -> None:
        self.rows = rows
        self._folder = folder
        # TensorBoard's usual writer has a thread, which a full disk kills with a traceback.
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        path = folder / f"events.out.tfevents.{seconds}.{nanoseconds:09}"
        self._events = RecordWriter(path.open("wb", buffering=0))
        self._write(file_version="brain.Event:2")
        # This has TensorBoard drop what a killed run logged after its last checkpoint.
        start = SessionLog(status=SessionLog.START)
        self._write(step=len(rows) + 1, session_log=start)
        interval = 0.1 if sys.stderr.isatty() else 10.0
        self._bar = tqdm(desc=title, total=total, initial=len(rows), mininterval=interval)

    def add(self, metrics: Metrics) -> None:
        self.rows.append({"iteration": len(self.rows) + 1, **metrics})
        self.add_scalars("train", metrics)
        shown = ", ".join(f"{name} {value:.4g}" for name, value in list(metrics.items())[:3])
        self._bar.set_postfix_str(shown, refresh=False)
        self._bar.update()

    def add_scalars(self, group: str, scalars: Metrics) -> None:
        values = [
            Summary.Value(tag=f"{group}/{name}", simple_value=x) for name, x in scalars.items()
        ]
        self._add(Summary(value=values))

    def add_settings(self, settings: Settings) -> None:
        """For the HParams view, where a null would turn a column of numbers into text."""
        known = {key: value for key, value in settings.items() if value is not None}
        self._add(hparams_pb(known, trial_id=str(self._folder)))

    def add_picture(self, name: str, png: bytes, path: Path) -> None:
        image = Summary.Image(encoded_image_string=png)
        self._add(Summary(value=[Summary.Value(tag=name, image=image)]))
        with replacing(path) as file:
            file.write(png)

    def write_table(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in self.rows for name in row}))
        writer.writeheader()
        writer.writerows(self.rows)
        with replacing(self._folder / "metrics.csv") as file:
            file.write(text.getvalue().encode())

    def close(self) -> None:
        self._bar.close()
        self._events.close()

    def _add(self, summary: Summary) -> None:
        self._write(step=len(self.rows), summary=summary)

    def _write(self, **content: object) -> None:
        self._events.write(Event(wall_time=time.time(), **content).SerializeToString())
