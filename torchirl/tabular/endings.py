"""Whether a log and a model agree on where episodes end."""

import numpy as np

from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.tabular.steps import Steps

# A log with fewer endings than the model expects refutes it, if chance does that this rarely.
_COINCIDENCE = 1e-9


def check_endings(steps: Steps) -> None:
    _check_flags_possible(steps)
    if steps.mdp.terminal.any() and steps.actions is None:
        _check_endings_shown(steps)
    elif steps.mdp.terminal.any():
        _check_terminal_states_real(steps)
        _check_endings_happen(steps)


def unreached_terminals(steps: Steps) -> Array:
    """(S,) the terminal states that the model can reach, and in which no episode can have ended."""
    mdp = steps.mdp
    has_way_in = np.bincount(mdp.transitions.indices, minlength=mdp.n_states) > 0
    return mdp.terminal & has_way_in & (steps.starts.sum(axis=0) == 0) & (mdp.discount > 0)


def _check_flags_possible(steps: Steps) -> None:
    """A `terminated` flag is honoured, so a model that goes on there is the wrong one."""
    mdp, demos = steps.mdp, steps.demos
    if demos.terminated is None or not demos.terminated.any() or mdp.discount == 0:
        return
    if not mdp.terminal.any() and demos.terminated.all() and (demos.lengths == 1).all():
        return  # Single choices, which no future bears on.
    has_ended = mdp.final_states[steps.finals] & (steps.finals >= 0)
    if steps.actions is not None:
        has_ended |= (mdp.transitions @ mdp.final_states)[steps.pairs[demos.last_steps]] > 0
    for episode in np.flatnonzero(demos.terminated & ~has_ended):
        raise InputError(
            f"{demos.locate(demos.last_steps[episode])}: the episode is marked as terminated, but "
            "the model does not end there. Let the transitions lead to a terminal state (one with "
            "no actions, not even a loop) and, if the log has no actions, give that state a row in "
            "it. If the episodes were only cut off, set demos.columns.terminated=none."
        )


def _check_endings_shown(steps: Steps) -> None:
    """Without actions, an episode that omits its terminal state looks like one that was cut off."""
    mdp, demos = steps.mdp, steps.demos
    if demos.terminated is not None or mdp.terminal[steps.finals].any():
        return
    can_end = (mdp.state_graph @ mdp.terminal)[steps.finals] > 0
    if can_end.all() and len(can_end) >= 5 and np.ptp(demos.lengths) > 0:
        raise InputError(
            f"{demos.locate(demos.last_steps[0])}: the episode seems to have ended, but its "
            "last state is not terminal. Without actions, give the terminal state a row of its "
            "own. If the episodes were cut off, add a `terminated` column that is false."
        )


def _check_terminal_states_real(steps: Steps) -> None:
    """A mistyped next state has no rows, and so is terminal. The log then goes on in its place."""
    mdp, unreached = steps.mdp, unreached_terminals(steps)
    if not unreached.any():
        return
    pairs = steps.moves.row[steps.chance_of_moves() == 0]
    # Where other moves are impossible too, the expert's dynamics differ all over.
    if len(pairs) and (mdp.transitions[pairs] @ unreached).all():
        (state, *_) = np.flatnonzero(mdp.transitions[pairs[:1]].toarray()[0] * unreached)
        raise InputError(
            f"In the model, {mdp.describe_pair(pairs[0])} leads to state {mdp.states[state]!r}, "
            f"which has no transitions and so is terminal. But no episode in {steps.demos.source} "
            "ends there: they go on elsewhere. Correct that next state, or give it transitions."
        )


def _check_endings_happen(steps: Steps) -> None:
    """A slip at the edge of a table gives an endless process an ending that its log never takes.

    An ending with features is meant, and so is a hazard that most states run.
    """
    mdp, demos = steps.mdp, steps.demos
    if mdp.discount == 0 or mdp.features.endings.any():
        return
    ending = mdp.transitions @ mdp.terminal.astype(float)
    last_chances = ending[steps.pairs[demos.last_steps[steps.finals < 0]]]
    has_ended = mdp.terminal[steps.finals[steps.finals >= 0]].any() or (last_chances == 1).any()
    is_exposed = ending.reshape(mdp.shape).any(axis=1)
    if has_ended or is_exposed[~mdp.terminal].mean() >= 1 / 2:
        return
    from scipy.special import pdtr  # Slow to load.

    expected = np.bincount(steps.pairs, minlength=len(ending)) * ending
    if pdtr(np.count_nonzero(last_chances), expected.sum()) < _COINCIDENCE:
        pair = expected.argmax()
        state = (mdp.transitions[[pair]].toarray()[0] * mdp.terminal).argmax()
        raise InputError(
            f"In the model, {mdp.describe_pair(pair)} can lead to state {mdp.states[state]!r}, "
            f"which has no transitions and so is terminal. About {expected.sum():,.0f} steps in "
            f"{demos.source} would end their episode, but they go on. Correct that next state, or "
            "give it transitions. If it is an ending that the expert escaped, give it a feature."
        )
