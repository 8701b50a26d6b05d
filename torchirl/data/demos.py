"""One way in for demonstrations of every form."""

from collections.abc import Mapping
from typing import Any

from torchirl.core.demonstrations import Demonstrations
from torchirl.data.demo_tables import table_demos
from torchirl.data.roles import chosen_names


def load_demos(
    source: Any, *, columns: Mapping[str, Any] | None = None, episodes: int | None = None
) -> Demonstrations:
    demos = table_demos(source, chosen_names(columns))
    return demos if episodes is None else demos.first(episodes)
