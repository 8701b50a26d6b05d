"""For algorithms that plan when given a model, and sample when given a simulator."""

from dataclasses import fields
from typing import Any

from torchirl.core.errors import InputError


def hand_over(
    exact: Any, sampled: Any, arguments: tuple[Any, ...], settings: dict[str, Any]
) -> Any:
    """The `sampled` trainer, with the settings that differ from the `exact` one's defaults."""
    defaults = {field.name: field.default for field in fields(exact)}
    changed = {
        name: value
        for name, value in settings.items()
        if name not in defaults or value != defaults[name]
    }
    offered = [field.name for field in fields(sampled) if field.kw_only]
    for name in sorted(changed.keys() - set(offered)):
        raise InputError(
            f"{name} does not apply to a simulator, where the settings are {', '.join(offered)}."
        )
    return sampled(*arguments, **changed)
