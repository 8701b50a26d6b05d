"""Demonstrations as positions in a tabular model."""

from functools import cached_property

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.labels import Labels
from torchirl.core.mdp import TabularMDP


class Steps:
    """Unknown states are refused with their row, as are unavailable actions unless `any_action`."""

    def __init__(self, mdp: TabularMDP, demos: Demonstrations, *, any_action: bool = False) -> None:
        self.mdp, self.demos = mdp, demos
        self.states = self._find(mdp.states, demos.observations, demos.state_labels)
        self.actions = None
        if demos.actions is not None:
            self.actions = self._find(mdp.actions, demos.actions, demos.action_labels)
        #: (E,) the state after each episode's last step, or −1 where it was not recorded.
        self.finals = np.full(demos.n_episodes, -1)
        recorded = demos.has_final
        self.finals[recorded] = self._find(
            mdp.states, demos.final_observations[recorded], demos.state_labels, recorded
        )
        if demos.terminated is not None and demos.terminated.any() and self.actions is not None:
            # The flag outranks a state that the log merely left as it was.
            self.finals[demos.terminated & ~mdp.final_states[self.finals]] = -1
        if not any_action:
            self._check_available()

    @cached_property
    def pairs(self) -> Array:
        """(N,) each step's row in the transitions; with no actions, that of any available one."""
        actions = self.actions
        if actions is None:
            actions = self.mdp.available.argmax(axis=1)[self.states]
        return self.states * self.mdp.n_actions + actions

    @cached_property
    def next_states(self) -> Array:
        """(N,) where each step led, or −1 where that was not recorded."""
        following = np.roll(self.states, -1)
        following[self.demos.last_steps] = self.finals
        return following

    @cached_property
    def discounts(self) -> Array:
        return (self.mdp.discount ** np.arange(self.demos.lengths.max()))[self.demos.times]

    @cached_property
    def moves(self) -> sparse.coo_array:
        """How often each next state followed each pair, (S·A, S), or each state, (S, S)."""
        seen = self.next_states >= 0
        origins = self.states if self.actions is None else self.pairs
        n_origins = self.mdp.n_states if self.actions is None else self.mdp.available.size
        entries = np.ones(np.count_nonzero(seen)), (origins[seen], self.next_states[seen])
        return sparse.csr_array(entries, shape=(n_origins, self.mdp.n_states)).tocoo()

    def chance_of_moves(self, policy: Array | None = None) -> Array:
        """The model's probability of each entry of `moves`: under `policy`, or as recorded."""
        moves, transitions, n_actions = self.moves, self.mdp.transitions, self.mdp.n_actions
        if moves.nnz == 0:
            return np.zeros(0)
        if policy is None:
            return transitions[moves.row, moves.col]
        states = moves.row if self.actions is None else moves.row // n_actions
        chances = (
            policy[states, action] * transitions[states * n_actions + action, moves.col]
            for action in range(n_actions)
        )
        return sum(chances, np.zeros(moves.nnz))

    @cached_property
    def impossible_moves(self) -> int:
        """The number of recorded moves to which the model gives probability 0."""
        policy = self.mdp.uniform_policy if self.actions is None else None
        return int(self.moves.data[self.chance_of_moves(policy) == 0].sum())

    @cached_property
    def starts(self) -> sparse.csr_array:
        """(E, S) each episode's first state, less γ^T times the state in which it stopped."""
        mdp, demos = self.mdp, self.demos
        episodes = np.arange(demos.n_episodes)
        known = self.finals >= 0
        guessed = self._unrecorded_finals()
        rows = [episodes, episodes[known], episodes[~known][guessed.row]]
        columns = [self.states[demos.bounds[:-1]], self.finals[known], guessed.col]
        tails = -(mdp.discount**demos.lengths)
        values = [np.ones(len(episodes)), tails[known], tails[rows[2]] * guessed.data]
        entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
        return sparse.csr_array(entries, shape=(len(episodes), mdp.n_states))

    def _unrecorded_finals(self) -> sparse.coo_array:
        """Where the last actions probably led, in episodes that do not say.

        Unless flags say which ended, a log that stops is evidence of an ending. So its odds are
        raised for these steps, until the log holds as many endings as the model expects of it.
        """
        mdp = self.mdp
        last_pairs = self.pairs[self.demos.last_steps[self.finals < 0]]
        outcomes = sparse.coo_array(mdp.transitions[last_pairs])
        ending = mdp.transitions @ mdp.terminal.astype(float)
        chance = np.minimum(ending[last_pairs], 1.0)
        if not ((chance > 0) & (chance < 1)).any():
            return outcomes
        if self.demos.terminated is not None:
            odds = np.where(self.demos.terminated[self.finals < 0], 0.0, np.inf)
        else:
            odds = np.full(len(chance), self._odds_of_cut_off(chance, ending))
        # What the model holds certain stays so.
        has_ended = chance.copy()
        is_open = (chance > 0) & (chance < 1)
        has_ended[is_open] /= chance[is_open] + odds[is_open] * (1 - chance[is_open])
        is_end, row = mdp.terminal[outcomes.col], outcomes.row
        before, after = (np.where(is_end, x[row], 1 - x[row]) for x in (chance, has_ended))
        outcomes.data *= after / np.maximum(before, 1e-300)
        return outcomes

    def _odds_of_cut_off(self, chance: Array, ending: Array) -> float:
        """How likely the log is to stop where the episode goes on, against where it ends."""
        from scipy.optimize import brentq

        missing = ending[self.pairs].sum() - self.mdp.terminal[self.finals[self.finals >= 0]].sum()

        def surplus(cut_off: float) -> float:
            return (chance / (chance + cut_off * (1 - chance))).sum() - missing

        least, most = 1e-12, 1.0
        if surplus(least) > 0 > surplus(most):
            return brentq(surplus, least, most)
        return least if surplus(least) <= 0 else most

    def _find(
        self, labels: Labels, values: Array, vocabulary: Array | None, episodes: Array | None = None
    ) -> Array:
        """Positions of the values of all steps, or of the final states of some episodes."""
        if values.size != len(values) or values.dtype.names:
            raise InputError(
                f"A tabular model needs one {labels.kind} label a step, but {self.demos.source} "
                f"has several values a step. Name the one column that holds the {labels.kind}."
            )
        values = values.ravel()
        positions = labels.find(values) if vocabulary is None else labels.find(vocabulary)[values]
        for row in np.flatnonzero(positions < 0):
            label = (values[row] if vocabulary is None else vocabulary[values[row]]).item()
            step = row if episodes is None else self.demos.last_steps[episodes][row]
            which = labels.kind if episodes is None else "next state"
            raise InputError(
                f"{self.demos.locate(step)}: the {which} {label!r} is not in the model, whose "
                f"{labels.kind}s are {labels}. Correct it, or add it to the transitions."
            )
        return positions

    def _check_available(self) -> None:
        mdp = self.mdp
        for step in np.flatnonzero(~mdp.available.ravel()[self.pairs]):
            state = self.states[step]
            if self.actions is None or mdp.terminal[state]:
                raise InputError(
                    f"{self.demos.locate(step)}: state {mdp.states[state]!r} is terminal, but the "
                    "episode acts or goes on there. End the episode on this row, with no action."
                )
            options = Labels("action", mdp.actions.values[mdp.available[state]])
            raise InputError(
                f"{self.demos.locate(step)}: the action {mdp.actions[self.actions[step]]!r} is "
                f"unavailable in state {mdp.states[state]!r}, which offers {options}. "
                "Correct it, or add the pair to the transitions."
            )
