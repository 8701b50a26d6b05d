"""A column with no role is harmless only if no role that it might have would change the reading."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.data import clocks
from torchirl.data.resets import ENDINGS
from torchirl.data.roles import Chosen, setting
from torchirl.data.rows import Rows, differ, is_empty, ranks, same_as_next
from torchirl.data.table import Column, name_key

# Words in a name that make it suspect on less evidence.
_ID = r"id|ids|ep|episode|traj\w*|run|trial|trip|rollout|demo|session|env|worker|agent|subject"
_END = r"done|dones|ends?|ended|over|finish\w*|termin\w*|trunc\w*|timeouts?|limit|absorb\w*|reset"
_GOING_ON = r"discounts?|alive|continue\w*"
_PAD = r"masks?|pad\w*|valid|filled"
_LENGTH = r"lens?|lengths?"
_TIME = r"time\w*|date\w*|steps?|seq\w*|order"
_ACTION = r"a|u|act\w*|cho\w*|deci\w*|control\w*|ctrl|command\w*|cmd|move\w*"
_CUT_OFF = r"trunc\w*|timeouts?|limit|censor\w*|cut\w*"
_WEIGHT = r"[pfa]?weight(s|ing)?|wt|wgt|pw|ipw|multiplicity|importance|expansion"
_COUNTS = ("w", "n", "count", "counts", "freq", "frequency", "nobs")
# Fewer rows than this show a pattern by chance.
_ENOUGH = 5
_HEAD = 100_000


@dataclass(frozen=True)
class Doubt:
    """`name` could be what `reason` says, and then `remedy` reads it so."""

    name: str
    reason: str
    remedy: str


def refuse(doubt: Doubt, source: str, chosen: Chosen) -> InputError:
    ignore = setting("ignore", *chosen.get("ignore", ()), doubt.name)
    return InputError(
        f"{doubt.name!r} in {source} has no role, but {doubt.reason}. If so, {doubt.remedy}. "
        f"To leave it out, set {ignore}."
    )


def as_weight(name: str, column: Column) -> Iterator[Doubt]:
    is_named = has_word(name, _WEIGHT) or name_key(name) in _COUNTS
    if is_named and column.labels is None and ((column.values != 1) & ~is_empty(column)).any():
        remedy = "repeat each episode as often as it counts, since weights are not read"
        yield Doubt(name, "it could be a sampling weight", remedy)


def with_mask(rows: Rows, linked: Array) -> Rows:
    """With a column named like a mask in its role, if it marks padding at the episodes' ends."""
    for name, column in rows.spare.items():
        flags = as_flags(column)
        if flags is None or name_key(name) not in ("mask", "masks", "valid", "isvalid"):
            continue
        # A lone 0 may as well mean "this step ends the episode".
        is_padded = (linked[:-1] & ~flags[:-1] & ~flags[1:]).any()
        if is_padded and 0 in clocks.rises_and_falls(flags, linked[:-1]):
            return rows.promoting(name, "valid", Column(flags))
    return rows


def as_flags(column: Column) -> Array | None:
    values = column.values
    if values.ndim > 1 or column.labels is not None or values.dtype.kind not in "biuf":
        return None
    flags = values == 1
    return flags if (flags | (values == 0)).all() else None


def has_word(name: str, words: str) -> bool:
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return any(re.fullmatch(words, part.lower()) for part in parts)


@dataclass(frozen=True)
class Reading:
    """Rows in the order of reading. `linked[i]` says that row i + 1 is what came of row i.

    `has_ids` says that the source states its episodes, so that they are not inferred.
    """

    rows: Rows
    linked: Array
    has_ids: bool
    chosen: Chosen

    def doubts(self) -> Iterator[Doubt]:
        """Those with the best evidence come first, so that the first remedy is the likeliest."""
        yield from self._weights()
        has_episodes = self.chosen.get("episode") != ()
        ids = [name for name in self._scalars if has_episodes and self._could_be_ids(name)]
        yield from self._episodes([name for name in ids if self._looks_like_ids(name)], ids)
        if has_episodes:
            yield from self._endings()
        if not self.rows.has("valid", "padding", "length") and "valid" not in self.chosen:
            yield from self._padding()
        if not self.rows.has("action") and "action" not in self.chosen:
            yield from self._actions()
        if not (self._links.any() and self.rows.has(*ENDINGS, "start", "next_state")):
            yield from self._episodes(ids, ids)
        if "time" not in self.chosen and self._links.any():
            yield from self._order()

    @property
    def _links(self) -> Array:
        return self.linked[:-1]

    @cached_property
    def _scalars(self) -> dict[str, Column]:
        return {name: column for name, column in self.rows.spare.items() if column.values.ndim == 1}

    @cached_property
    def _flags(self) -> dict[str, Array]:
        found = {name: as_flags(column) for name, column in self._scalars.items()}
        return {name: flags for name, flags in found.items() if flags is not None}

    @cached_property
    def _episode(self) -> Array:
        return np.append(0, (~self._links).cumsum())

    def _changes(self, values: Array) -> Array:
        return self._links & (values[1:] != values[:-1])

    def _weights(self) -> Iterator[Doubt]:
        for name, column in self._scalars.items():
            yield from as_weight(name, column)

    def _episodes(self, likely: list[str], suspects: list[str]) -> Iterator[Doubt]:
        rows = self.rows
        if not likely:
            return
        # The likeliest is named like an id, is no clock, and changes least often.
        name = min(
            likely,
            key=lambda name: (
                name in clocks.named_clocks(rows),
                not has_word(name, _ID),
                np.count_nonzero(~same_as_next(rows.spare[name].values)),
            ),
        )
        remedy = f"set {setting('episode', name, *rows.names.get('episode', ()))}"
        if len(suspects) > 1:
            remedy += f" (or name another of {checks.listing(suspects)})"
        if not self._links.any():
            if not self._looks_like_ids(name):
                # Rows joined by something that is no id would be scrambled, so that comes second.
                reason = "no column gives the episodes, so every row would stand alone"
                remedy = f"set demos.columns.episode=none; if {name!r} is their id, {remedy}"
                yield Doubt(name, reason, remedy)
            remedy += "; if every row stands alone, set demos.columns.episode=none"
        yield Doubt(name, "it could tell the episodes apart", remedy)

    def _could_be_ids(self, name: str) -> bool:
        rows, column = self.rows, self.rows.spare[name]
        values = column.values
        changes = self._changes(values)
        if self.has_ids:
            # Ids that start again for each subject would join rows that stand far apart.
            if not changes.any():
                return False
            is_joint = self._links & (np.diff(rows.positions.astype(np.int64)) != 1)
            return np.array_equal(changes, is_joint) and 2 * changes.sum() <= self._links.sum()
        is_named = has_word(name, _ID)
        if values.dtype.kind in "bmM" or self._is_rare_event(name):
            return False
        if not is_named and values.dtype.kind == "f" and (values != values.round()).any():
            return False
        if self._links.any() and not changes.any():
            return False
        head = values[:_HEAD] if column.empty is None else values[~column.empty][:_HEAD]
        return len(np.unique(head)) < len(head)

    def _is_rare_event(self, name: str) -> bool:
        flags = self._flags.get(name)
        return flags is not None and (_is_sparse(flags) or _is_sparse(~flags))

    def _looks_like_ids(self, name: str) -> bool:
        """Whether a column is named like ids, comes in blocks or turns, or completes a clock."""
        if self.has_ids or has_word(name, _ID):
            return True
        named = clocks.named_clocks(self.rows)
        if name in named:
            return False
        head = self.rows.spare[name].values[:_HEAD]
        for time in (self.rows.spare[clock].values[:_HEAD] for clock in named):
            if 2 * len(np.unique(time)) <= len(time) and clocks.is_distinct(time, head):
                return True
        n_values = len(np.unique(head))
        in_blocks = np.count_nonzero(~same_as_next(head)) == n_values
        takes_turns = (head[n_values:] == head[:-n_values])[: max(2 * n_values, 20)].all()
        return bool(in_blocks or takes_turns)

    def _endings(self) -> Iterator[Doubt]:
        rows, is_last = self.rows, ~self.linked
        is_first = np.roll(is_last, 1)
        has_marks = self.has_ids or rows.has("truncated", "done", "start")
        if rows.has("next_state") and self._links.any():
            has_marks = True
        for name in sorted(self._flags, key=lambda name: not has_word(name, _END)):
            flags, is_named = self._flags[name], has_word(name, _END)
            # A discount or a mask may have its zeros where `done` has its ones.
            if _is_sparse(~flags):
                is_named = is_named or has_word(name, _GOING_ON)
                is_open = not has_marks or (is_named and (~flags & self.linked).any())
                if is_open and "not_done" not in self.chosen:
                    remedy = f"set {setting('not_done', name)}"
                    yield Doubt(name, "its zeros could end episodes", remedy)
                continue
            is_inside = (flags & ~is_last).any() and (flags & ~is_first).any()
            if has_marks and not is_inside and not (flags & ~is_last).any():
                n_marked = flags.sum()
                is_telling = n_marked >= (1 if is_named else _ENOUGH) and n_marked < is_last.sum()
                is_open = not rows.has("terminated") and "terminated" not in self.chosen
                if is_telling and is_open and 2 * is_last.sum() <= len(flags):
                    role = "truncated" if has_word(name, _CUT_OFF) else "terminated"
                    reason = f"it could say which episodes were {role}"
                    yield Doubt(name, reason, f"set {setting(role, name)}")
            elif (is_inside or not self._links.any()) and (
                (is_named and flags.any()) or (not has_marks and _is_sparse(flags))
            ):
                role, end = ("start", "first") if flags[0] and not flags[-1] else ("done", "last")
                if role not in self.chosen:
                    reason = f"it could mark each episode's {end} row"
                    yield Doubt(name, reason, f"set {setting(role, name)}")

    def _padding(self) -> Iterator[Doubt]:
        for name, flags in self._flags.items():
            for role, padded in (("valid", ~flags), ("padding", flags)):
                is_named = has_word(name, _PAD) and has_word(name, r"pad\w*") == (role == "padding")
                says_no_more = self.has_ids or self.rows.has("terminated", "done")
                if is_named and says_no_more and not (padded & self.linked).any():
                    continue
                if (is_named and padded.any()) or self._is_padding(padded):
                    kept = int(role == "valid")
                    reason = f"it could be {kept} on real steps and {1 - kept} on padding"
                    yield Doubt(name, reason, f"set {setting(role, name)}")
        if not self.rows.has("run"):
            return
        for name, column in self._scalars.items():
            values = column.values
            if values.dtype.kind not in "iu" or column.labels is not None or values.min() < 1:
                continue
            if not self._changes(values).any():
                steps = np.arange(len(values)) - np.searchsorted(self._episode, self._episode)
                beyond = steps >= values
                is_named = has_word(name, _LENGTH) and bool((beyond & self.linked).any())
                if is_named or self._is_padding(beyond):
                    reason = "it could be each episode's length without its padding"
                    yield Doubt(name, reason, f"set {setting('length', name)}")

    def _is_padding(self, padded: Array) -> bool:
        """Whether these rows close their episodes, and the state stands still there alone."""
        within = self._links & padded[:-1]
        if within.sum() < _ENOUGH or not padded[1:][within].all() or padded.all():
            return False
        state = self.rows.columns["state"].values
        moves = differ(state[1:], state[:-1])
        return (
            not moves[within].any() and 2 * moves[self._links].sum() > (self._links ^ within).sum()
        )

    def _order(self) -> Iterator[Doubt]:
        named = clocks.named_clocks(self.rows)
        if self.rows.has("time"):
            # Only another clock that runs the other way casts doubt on one that was not named time.
            time = self.rows.names["time"]
            for name in named if name_key(time[0]) not in ("time", "times") else ():
                rises, falls = clocks.rises_and_falls(self.rows.spare[name].values, self._links)
                if falls == self._links.sum() and self.rows.spare[name].labels is None:
                    reason = f"it could be the time, and runs against {time[0]!r}"
                    yield Doubt(name, reason, f"set {setting('time', name)}")
            return
        for name, column in self._scalars.items():
            values = column.values
            if column.labels is not None:
                if name in named and self._changes(values).any():
                    remedy = "write it as numbers, or as dates like 2024-01-31"
                    yield Doubt(name, "it could be the time, in a form that is not read", remedy)
                continue
            rises, falls = clocks.rises_and_falls(values, self._links)
            if name in named and clocks.goes_round(name, values) and rises > 2 * falls:
                continue
            is_clock = name in named or values.dtype.kind == "M"
            runs_back = not rises and (
                has_word(name, _TIME) or falls == self._links.sum() >= _ENOUGH
            )
            if falls and (is_clock or runs_back or self._is_shuffled_clock(name)):
                reason = "it could be the time, and the rows are not in its order"
                yield Doubt(name, reason, self._time_remedy(name, named))

    def _is_shuffled_clock(self, name: str) -> bool:
        """Whether the values of each episode are distinct, and once sorted rise evenly."""
        values, episode = self.rows.spare[name].values[:_HEAD], self._episode[:_HEAD]
        links = same_as_next(episode)[:-1]
        if values.dtype.kind not in "iuf" or links.sum() < _ENOUGH:
            return False
        rises = np.diff(values[np.lexsort((values, episode))])[links]
        if has_word(name, _TIME):
            return bool(rises.min() > 0)
        return bool(rises.min() > 0 and np.isclose(rises, rises.min(), rtol=1e-3).mean() > 0.8)

    def _time_remedy(self, name: str, named: list[str]) -> str:
        spare = self.rows.spare
        calendar = [other for other in named if spare[other].labels is None]
        for names in ([name], calendar):
            if not names or clocks.goes_round(names[0], spare[names[0]].values):
                continue
            if clocks.is_distinct(ranks(*(spare[each].values for each in names)), self._episode):
                return f"set {setting('time', *names)}"
        return "add a column 'time' that rises all through each episode"

    def _actions(self) -> Iterator[Doubt]:
        def could_act(name: str, values: Array) -> bool:
            if values.ndim > 1:
                return not has_word(name, "infos?")
            if not self._links.any():
                return 0 not in clocks.rises_and_falls(values, ~self._links)
            # What never changes within an episode, or only counts up, is no action.
            rises, falls = clocks.rises_and_falls(values, self._links)
            return has_word(name, _ACTION) or bool(falls or 0 < rises < self._links.sum())

        named = clocks.named_clocks(self.rows)
        suspects = [
            name
            for name, column in self.rows.spare.items()
            if name not in named and could_act(name, column.values)
        ]
        if suspects:
            # The likeliest is named like an action, or takes the fewest values.
            name = min(
                suspects,
                key=lambda name: (
                    not has_word(name, _ACTION),
                    self.rows.spare[name].values.dtype.kind == "b",
                    len(np.unique(self.rows.spare[name].values[:_HEAD])),
                ),
            )
            remedy = f"set {setting('action', name)}"
            if len(suspects) > 1:
                remedy += f" (or name one or a list of {checks.listing(suspects)})"
            remedy += "; if only states were recorded, set demos.columns.action=none"
            yield Doubt(name, "it could be the action", remedy)


def _is_sparse(flags: Array) -> bool:
    """Whether a few flags are set, and seldom two in a row."""
    pairs = np.count_nonzero(flags[1:] & flags[:-1])
    return bool(4 * pairs < np.count_nonzero(flags) <= 0.4 * len(flags))
