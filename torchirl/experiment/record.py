"""What a run reports in result.json."""

import math
from dataclasses import fields
from typing import Any

import numpy as np

from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations, Occupancy
from torchirl.core.trainer import Result
from torchirl.envs.task import Scores
from torchirl.experiment.archive import FORMAT


def make_record(
    config: Tree,
    demos: Demonstrations | Occupancy | None,
    result: Result,
    scores: Scores,
    figures: Tree,
) -> Tree:
    """`figures` come from judging the result, and join the trainer's own details."""
    names = [field.name for field in fields(result) if field.name not in ("policy", "reward")]
    record = {
        "format": FORMAT,
        **config["names"],
        "seed": config["seed"],
        **score_fields(scores),
        **{name: getattr(result, name) for name in names},
        "status": str(result.status),
        "details": {**result.details, **figures},
        "unused": demos.unused if isinstance(demos, Demonstrations) else [],
        "notes": demos.notes if isinstance(demos, Demonstrations) else [],
    }
    return as_json(record)


def score_fields(scores: Scores) -> Tree:
    return {
        "score": scores.score,
        "score_error": scores.score_error,
        "return": scores.policy_return,
        "expert_return": scores.expert_return,
        "random_return": scores.random_return,
    }


def as_json(value: Any) -> Any:
    """JSON has no NaN or infinity, and none of NumPy's types."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
