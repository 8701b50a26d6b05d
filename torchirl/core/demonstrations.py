"""What the expert did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from torchirl.core import checks
from torchirl.core.arrays import Array, as_batch
from torchirl.core.errors import InputError
from torchirl.core.seeds import random_stream


@dataclass(frozen=True, eq=False, repr=False)
class Demonstrations:
    """N steps in E episodes, as flat arrays. Scattered labels are episodes of one step.

    Attributes:
        observations: (N, ...) the observation before each step; structured for dictionaries.
        actions: (N, ...), or None when only states were recorded.
        bounds: (E + 1,) episode i is the steps `bounds[i]:bounds[i + 1]`; none is empty.
        final_observations: (E, ...) the observation after each episode's last step.
        has_final: (E,) whether that was recorded. Where not, the entry above is a filler.
        terminated: (E,) whether the episode ended, rather than being cut off; None if unknown.
        state_labels, action_labels: Where given, the arrays above hold positions in these.
        source, lines: The file and each step's line in it, for messages.
        recorded_return: The mean return of all the episodes in the file, for scoring only.
        sampled_from: After subsampling, the whole episodes, which alone show how often they end.
        clusters: (E,) whole numbers, equal for the pieces of one episode of the log, which are not
            independent. None if each episode stands alone.
        unused: The source's columns or arrays that were given no role.
        notes: What reading changed or left out, in sentences for the user.
    """

    observations: Array
    actions: Array | None
    bounds: Array
    final_observations: Array
    has_final: Array
    terminated: Array | None = None
    state_labels: Array | None = None
    action_labels: Array | None = None
    source: str = "the demonstrations"
    lines: Array | None = None
    recorded_return: float | None = None
    sampled_from: "Demonstrations | None" = None
    clusters: Array | None = None
    unused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self) == 0:
            raise InputError(
                f"There are no steps in {self.source}. A step is a state with its action, "
                "or two states in a row."
            )
        if self.bounds[0] != 0 or self.bounds[-1] != len(self) or (self.lengths < 1).any():
            raise InputError(
                f"The episode bounds of {self.source} must rise from 0 to {len(self)}."
            )
        if self.actions is not None and len(self.actions) != len(self):
            raise InputError(
                f"There are {len(self)} steps but {len(self.actions)} actions in {self.source}. "
                "Give one action a step."
            )
        self._check_finite("observation", self.observations, range(len(self)))
        self._check_finite("final observation", self.final_observations, self.last_steps)
        if self.actions is not None:
            self._check_finite("action", self.actions, range(len(self)))

    @classmethod
    def from_episodes(
        cls,
        observations: Sequence[Any],
        actions: Sequence[Any] | None = None,
        terminated: Sequence[bool] | Array | None = None,
        source: str = "the demonstrations",
    ) -> Self:
        """From one array an episode. T actions go with T or T + 1 observations, aligned at 0."""
        seen = [as_batch(episode) for episode in observations]
        done = None if actions is None else [as_batch(episode) for episode in actions]
        if done is not None and len(done) != len(seen):
            raise InputError(
                f"There are {len(seen)} episodes of observations but {len(done)} of actions "
                f"in {source}. Give both for every episode."
            )
        n_seen = np.array([len(episode) for episode in seen], dtype=int)
        lengths = n_seen - 1 if done is None else np.array([len(episode) for episode in done])
        for episode in np.flatnonzero((n_seen < lengths) | (n_seen > lengths + 1)):
            raise InputError(
                f"{source}, episode {episode}: {n_seen[episode]} observations do not fit "
                f"{lengths[episode]} actions. Give as many observations as actions, or one more."
            )
        kept = np.flatnonzero(lengths > 0)
        if len(kept) == 0:
            raise InputError(f"There are no steps in {source}. Give at least one episode.")
        return cls(
            observations=_join(source, "observations", {i: seen[i][: lengths[i]] for i in kept}),
            actions=None if done is None else _join(source, "actions", {i: done[i] for i in kept}),
            bounds=np.concatenate([[0], lengths[kept].cumsum()]),
            final_observations=np.concatenate([seen[i][-1:] for i in kept]),
            has_final=(n_seen > lengths)[kept],
            terminated=None if terminated is None else np.asarray(terminated, dtype=bool)[kept],
            source=source,
        )

    def __len__(self) -> int:
        return len(self.observations)

    def __repr__(self) -> str:
        recorded = "states only" if self.actions is None else "with actions"
        return f"Demonstrations({self.n_episodes:,} episodes, {len(self):,} steps, {recorded})"

    @property
    def n_episodes(self) -> int:
        """E, the number of episodes."""
        return len(self.bounds) - 1

    @property
    def lengths(self) -> Array:
        """(E,) the steps of each episode."""
        return np.diff(self.bounds)

    @property
    def last_steps(self) -> Array:
        return self.bounds[1:] - 1

    @cached_property
    def episode_of_step(self) -> Array:
        return np.repeat(np.arange(self.n_episodes), self.lengths)

    @cached_property
    def times(self) -> Array:
        """(N,) each step's position in its episode."""
        return np.arange(len(self)) - np.repeat(self.bounds[:-1], self.lengths)

    @cached_property
    def next_observations(self) -> Array:
        """(N, ...) the observation after each step; a filler where `has_next` is false."""
        following = np.roll(self.observations, -1, axis=0)
        following[self.last_steps] = self.final_observations
        return following

    @cached_property
    def has_next(self) -> Array:
        recorded = np.ones(len(self), dtype=bool)
        recorded[self.last_steps] = self.has_final
        return recorded

    def select(self, episodes: Array) -> Self:
        """The given episodes, in the given order."""
        lengths = self.lengths[episodes]
        bounds = np.concatenate([[0], lengths.cumsum()])
        steps = np.arange(bounds[-1]) + np.repeat(self.bounds[episodes] - bounds[:-1], lengths)
        return replace(
            self,
            observations=self.observations[steps],
            actions=None if self.actions is None else self.actions[steps],
            bounds=bounds,
            final_observations=self.final_observations[episodes],
            has_final=self.has_final[episodes],
            terminated=None if self.terminated is None else self.terminated[episodes],
            lines=None if self.lines is None else self.lines[steps],
            clusters=None if self.clusters is None else self.clusters[episodes],
        )

    def first(self, episodes: int) -> Self:
        """The first so many episodes."""
        count = checks.integer(
            f"The episodes to take from {self.source}", episodes, 1, self.n_episodes
        )
        return self.select(np.arange(count))

    def subsampled(self, every: int, seed: int = 0) -> Self:
        """One step in `every`, from a random offset in each episode, as episodes of one step."""
        if checks.integer("subsample", every) == 1:
            return self
        offsets = random_stream(seed, "subsample").integers(np.minimum(every, self.lengths))
        kept = self.times % every == offsets[self.episode_of_step]
        single_steps = self.split(np.ones(len(self), dtype=bool))
        return replace(single_steps, sampled_from=self).select(np.flatnonzero(kept))

    def split(self, is_first: Array) -> Self:
        """The same steps, with a further episode beginning at each of the marked ones (N,)."""
        bounds = np.append(np.flatnonzero(is_first | (self.times == 0)), len(self))
        lasts = bounds[1:] - 1
        episodes, terminated = self.episode_of_step[lasts], None
        if self.terminated is not None:
            terminated = self.terminated[episodes] & (lasts == self.last_steps[episodes])
        return replace(
            self,
            bounds=bounds,
            final_observations=self.next_observations[lasts],
            has_final=self.has_next[lasts],
            terminated=terminated,
            clusters=episodes if self.clusters is None else self.clusters[episodes],
        )

    def without_actions(self) -> Self:
        """States only. A last step whose outcome was not recorded becomes the final state."""
        keep = self.has_next
        lengths = self.lengths - ~self.has_final
        finals = self.final_observations.copy()
        finals[~self.has_final] = self.observations[~keep]
        return replace(
            self,
            observations=self.observations[keep],
            actions=None,
            bounds=np.concatenate([[0], lengths[lengths > 0].cumsum()]),
            final_observations=finals[lengths > 0],
            has_final=np.ones(np.count_nonzero(lengths), dtype=bool),
            terminated=None
            if self.terminated is None
            else (self.terminated & self.has_final)[lengths > 0],
            action_labels=None,
            lines=None if self.lines is None else self.lines[keep],
            clusters=None if self.clusters is None else self.clusters[lengths > 0],
        )

    def locate(self, step: int | np.integer) -> str:
        """Where a step came from, for a message."""
        if self.lines is not None:
            return f"{self.source}, line {self.lines[step]}"
        return f"{self.source}, episode {self.episode_of_step[step]}, step {self.times[step]}"

    def _check_finite(self, what: str, values: Array, steps: range | Array) -> None:
        for key in values.dtype.names or ():
            self._check_finite(f"{what} {key!r}", values[key], steps)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            table = values.reshape(len(values), -1)
            row, column = np.argwhere(~np.isfinite(table))[0]
            raise InputError(
                f"{self.locate(steps[row])}: column {column} of the {what} is "
                f"{table[row, column]}. Replace it with a finite number, or drop the episode."
            )


@dataclass(frozen=True, eq=False)
class Occupancy:
    """Exact discounted visits from a model's start, in place of sampled episodes.

    `values` is (S, A) or (S,), in the model's order, and unnormalised: it sums to 1/(1−γ)
    when nothing terminates.
    """

    values: Array

    def __post_init__(self) -> None:
        values = checks.numbers("An occupancy", self.values)
        if not np.isfinite(values).all() or (values < 0).any() or not values.any():
            raise InputError("An occupancy must hold finite numbers, none negative and not all 0.")
        object.__setattr__(self, "values", values)


def _join(source: str, what: str, episodes: dict[Any, Array]) -> Array:
    first_index, first = next(iter(episodes.items()))
    for index, episode in episodes.items():
        if episode.shape[1:] != first.shape[1:] or episode.dtype.names != first.dtype.names:
            layouts = [part.dtype.names or part.shape[1:] for part in (episode, first)]
            raise InputError(
                f"{source}, episode {index}: its {what} have the form {layouts[0]}, but those of "
                f"episode {first_index} have {layouts[1]}. Give every episode the same columns."
            )
    return np.concatenate(list(episodes.values()))
