"""The training command's KEY=VALUE arguments, read as people mean them.

Hydra's grammar has a meaning of its own for `=`, commas and brackets, and none for accents. A
path may hold them all, so such values are quoted before Hydra sees them.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from torchirl.experiment.inputs import PATH_SETTINGS

_OVERRIDE = re.compile(r"(\+{0,2}[\w.@/]+)=(.*)", re.DOTALL)
_FLAGS_WITH_A_PATH = ("--config-dir", "-cd", "--config-path", "-cp")
_NEW_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")
_PATHS = (*PATH_SETTINGS, *_NEW_FOLDERS, "resume")
# Stand for what has no single value.
_UNREADABLE, _SWEEP = object(), object()


def is_multirun(arguments: list[str]) -> bool:
    return "-m" in arguments or "--multirun" in arguments


def quoted_arguments(arguments: list[str]) -> list[str]:
    presets = ("experiment=", "+experiment=", "hydra.mode=")
    may_sweep = is_multirun(arguments) or any(each.startswith(presets) for each in arguments)
    quoted = list(arguments)
    for place, key, text in _overrides(arguments):
        quoted[place] = f"{key}={_spelled(key.lstrip('+'), text, may_sweep)}"
    return quoted


def given_values(arguments: list[str]) -> dict[str, Any]:
    """By key, from arguments that are quoted already. A sweep stays text."""
    values = {}
    for _, key, text in _overrides(arguments):
        value = _parsed(text)
        values[key.lstrip("+")] = text if value in (_UNREADABLE, _SWEEP) else value
    return values


def _overrides(arguments: list[str]) -> Iterator[tuple[int, str, str]]:
    for place, (before, argument) in enumerate(zip(["", *arguments], arguments, strict=False)):
        if before not in _FLAGS_WITH_A_PATH and (match := _OVERRIDE.fullmatch(argument)):
            yield place, match[1], match[2]


def _spelled(key: str, text: str, may_sweep: bool) -> str:
    """What Hydra must be given. Whatever it reads rightly stays as it was typed."""
    value, is_path = _parsed(text), key in _PATHS
    is_plain = value is not _UNREADABLE and value is not _SWEEP and not isinstance(value, list)
    if _exists(text) and (is_path or not is_plain):
        return text if value == text else _quoted(text)
    if key in _NEW_FOLDERS:
        return text if isinstance(value, str) else _quoted(text)
    is_list = text.startswith("[") and text.endswith("]")
    if value is _UNREADABLE and is_list:
        return f"[{_each_spelled(key, text[1:-1])}]"
    if value is _UNREADABLE or (is_path and value is _SWEEP and "(" not in text):
        return _each_spelled(key, text) if may_sweep and "," in text else _quoted(text)
    return text


def _each_spelled(key: str, text: str) -> str:
    """Commas separate values, but for those inside the name of a file that exists."""
    parts, values = text.split(","), []
    while parts:
        length = next((n for n in range(len(parts), 1, -1) if _exists(",".join(parts[:n]))), 1)
        values.append(_spelled(key, ",".join(parts[:length]).strip(), may_sweep=False))
        parts = parts[length:]
    return ",".join(values)


def _parsed(text: str) -> Any:
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return _UNREADABLE
    return _SWEEP if override.is_sweep_override() else override.value()


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _exists(text: str) -> bool:
    return os.path.exists(text)  # noqa: PTH110  Unlike pathlib, this takes any text.
