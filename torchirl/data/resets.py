"""What a simulator's automatic resets leave in a log that runs on from episode to episode."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data.roles import Chosen, setting
from torchirl.data.rows import Rows, differ, is_empty
from torchirl.data.table import Column

ENDINGS = ("terminated", "truncated", "done")
# A reset moves some measurement this many times further than nine steps in ten do.
_JUMP = 2.5
_SAMPLE = 1000


def without_resets(rows: Rows, linked: Array, chosen: Chosen) -> Rows:
    """`linked[i]` says that row i + 1 was logged straight after row i, by the same simulator."""
    ended = rows.flagged(*ENDINGS)
    ends = np.flatnonzero(ended & linked)
    state, following = rows.columns["state"].values, rows.columns.get("next_state")
    if not len(ends) or "valid" in chosen or _holds_finals(rows, ends + 1):
        return rows
    if following is not None and differ(following.values[ends], state[ends + 1]).any():
        return rows

    jump = _jump_offset(state, ended, linked)
    rewards = rows.get("reward")
    is_idle = not ended[ends + 1].any() and (rewards is None or not rewards[ends + 1].any())
    if is_idle and (jump == 1 or (jump is None and _are_dead_ends(rows, ends))):
        is_reset = np.zeros(len(rows), dtype=bool)
        is_reset[ends + 1] = True
        return rows.setting(final=Column(is_reset | rows.flagged("final"))).noting(
            f"The row after an episode's end only resets the simulator ({len(ends):,} in all), as "
            "under Gymnasium's next-step autoreset. It was read as the final state, not as a step."
        )
    # Next states that were not given, but read off the following row, cannot show an episode's end.
    if following is not None and (jump == 0 or not rows.names.get("next_state")):
        unknown = is_empty(following) | ended
        return rows.setting(next_state=Column(following.values, unknown)).noting(
            "At each episode's end, the next state is the start of the following episode, as "
            "under same-step autoreset. The final states count as not recorded."
        )
    if jump == -1 and rows.has("done") and rows.names.get("done") and "done" not in chosen:
        names = rows.names["done"]
        raise InputError(
            f"{rows.locate(ends[0])}: the state jumps just before {names[0]!r} is set, so it seems "
            f"to mark an episode's first row, as in CleanRL. If so, set {setting('start', *names)}"
            f"; if it marks the last, set {setting('done', *names)}."
        )
    return rows


def _holds_finals(rows: Rows, after: Array) -> bool:
    action = rows.columns.get("action")
    return action is not None and bool(is_empty(action)[after].any())


def _jump_offset(state: Array, ended: Array, linked: Array) -> int | None:
    """How many rows after the flagged ones the measurements jump, if that is plain: -1, 0 or 1."""
    if state.dtype.names:
        state = structured_to_unstructured(state[_numeric_parts(state)])
    ends = 1 + np.flatnonzero(ended[1:-1] & linked[:-2] & linked[1:-1] & linked[2:])[:_SAMPLE]
    usual = 1 + np.flatnonzero(linked[1:-1] & ~(ended[:-2] | ended[1:-1] | ended[2:]))
    if state.dtype.kind != "f" or not len(ends) or len(usual) < 10:
        return None

    def moves(rows: Array) -> Array:
        return np.abs(state[rows + 1] - state[rows]).reshape(len(rows), -1)

    step = np.quantile(moves(usual[:: 1 + len(usual) // _SAMPLE]), 0.9, axis=0)
    near = np.array([np.median(moves(ends + offset), axis=0) for offset in (-1, 0, 1)])
    second = np.sort(near, axis=0)[1]
    jumps = np.flatnonzero(((near > _JUMP * np.maximum(step, second)) & (step > 0)).any(axis=1))
    return int(jumps[0]) - 1 if len(jumps) == 1 else None


def _numeric_parts(state: Array) -> list[str]:
    names = list(state.dtype.names or ())
    return [name for name in names if state[name].dtype.kind == "f"] or names[:1]


def _are_dead_ends(rows: Rows, ends: Array) -> bool:
    """Whether the rows after these are alone in earning 0, or in their states."""
    state, rewards = rows.columns["state"].values, rows.get("reward")
    if rewards is not None and np.count_nonzero(rewards) == len(rows) - len(ends):
        return True
    terminals = state[ends[rows.flagged("terminated")[ends]] + 1]
    is_label = state.ndim == 1 and state.dtype.kind in "iuU"
    if not is_label or not len(terminals) or not rows.names.get("next_state"):
        return False
    return not np.isin(np.delete(state, ends + 1), terminals).any()
