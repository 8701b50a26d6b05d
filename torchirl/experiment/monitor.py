"""Scores during training, for TensorBoard alone. They never steer it."""

import math
import time

from torchirl.core.trainer import Metrics, Trainer
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.experiment.assembly import Setting
from torchirl.experiment.judging import score
from torchirl.experiment.record import score_fields

_POINTS, _EPISODES = 10, 4
_SHARE_OF_TIME = 0.1


class Monitor:
    """Scores the policy ten times in a run, or less often if that would slow it by a tenth."""

    def __init__(self, setting: Setting, trainer: Trainer, seed: int) -> None:
        self._setting, self._trainer, self._seed = setting, trainer, seed
        task, planned = setting.task, trainer.planned_iterations
        # A simulator that cannot be copied is busy with training.
        is_free = isinstance(task, SimulatedTask) and task.test_env.most_copies is None
        self._interval = math.ceil(planned / _POINTS) if is_free and planned else None
        self._costs: list[float] = []

    def scores(self) -> Metrics:
        """None at all, unless they are due."""
        trainer = self._trainer
        # The first also scores the references, which the final test would have to anyway.
        is_affordable = sum(self._costs[1:]) <= _SHARE_OF_TIME * trainer.seconds
        if self._interval is None or trainer.iterations % self._interval or not is_affordable:
            return {}
        started = time.perf_counter()
        scores = score(self._setting, trainer.result().policy, self._seed, _EPISODES)
        self._costs.append(time.perf_counter() - started)
        fields = score_fields(scores)
        return {name: fields[name] for name in ("score", "return") if fields[name] is not None}
