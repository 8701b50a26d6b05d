"""Markdown tables, printed a row at a time so that a long section shows its progress."""

import inspect
import math
import statistics


def heading(note, *columns):
    print(f"\n{inspect.cleandoc(note)}\n")
    row(*columns)
    print("|" + "---|" * len(columns), flush=True)


def row(*cells):
    print(f"| {' | '.join(map(text, cells))} |", flush=True)


def text(value):
    if value is None or isinstance(value, str):
        return value or "-"
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(values, form):
    """The mean and the range."""
    return f"{statistics.fmean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def seconds(figures):
    return _bound(figures) + text(figures["seconds"])


def ratio(peer, ours):
    """How many times faster we are. There is no such figure if we missed the goal."""
    if ours.get("capped") or math.isinf(ours["seconds"]):
        return None
    return _bound(peer) + text(peer["seconds"] / ours["seconds"])


def _bound(figures):
    return "more than " if figures.get("capped") else ""
