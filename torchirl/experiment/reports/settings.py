"""A run's settings, under the names that the command line gives them."""

import json
from collections.abc import Iterator
from typing import Any

from torchirl.core.arrays import Tree

Settings = dict[str, Any]

_NO_BEARING = ("names", "working_directory", "checkpoint_seconds", "pictures", "trust")


def flat_settings(config: Tree) -> Settings:
    """As in {"algo": "mce", "algo.alpha": 1.0}. Each value is a number, a flag, text or None."""
    bearing = {key: value for key, value in config.items() if key not in _NO_BEARING}
    return dict(_flattened(bearing, "")) | config["names"]


def as_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _flattened(tree: Tree, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if key == "_target_":
            # torchirl.MLP is reward=mlp, and demo_sources.from_file is demos=file.
            name = str(value)
            own = name.rpartition(".")[2].removeprefix("from_").lower()
            yield prefix.removesuffix("."), own if name.startswith("torchirl.") else name
            if prefix == "env." and not name.startswith("torchirl."):
                # The config's name takes the place of "env", and may stand for other code too.
                yield "env._target_", name
        elif isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", json.dumps(value) if isinstance(value, list) else value
