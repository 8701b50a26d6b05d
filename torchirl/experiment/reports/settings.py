"""A run's settings, under the names that the command line gives them."""

import json
from collections.abc import Iterator
from typing import Any

from torchirl.core.arrays import Tree
from torchirl.experiment.choices import CHOICE, TARGET
from torchirl.experiment.folder import NO_BEARING

Settings = dict[str, Any]


def flat_settings(config: Tree) -> Settings:
    """As in {"algo": "mce", "algo.alpha": 1.0}. Each value is a number, a flag, text or None."""
    bearing = {key: value for key, value in config.items() if key not in ("names", *NO_BEARING)}
    return dict(_flattened(bearing, "")) | config["names"]


def as_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _flattened(tree: Tree, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if key in (CHOICE, TARGET):
            yield prefix.removesuffix("."), value
            if key == TARGET and prefix in ("algo.", "env."):
                # The config's name takes the group's place, and may stand for other code too.
                yield f"{prefix}{TARGET}", value
        elif isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", json.dumps(value) if isinstance(value, list) else value
