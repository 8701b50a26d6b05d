"""Gymnasium's FrozenLake, CliffWalking and Taxi, as tabular models."""

import inspect
from typing import Any

import numpy as np
from scipy import sparse

from torchirl.core import checks
from torchirl.core.arrays import Array
from torchirl.core.errors import InputError
from torchirl.core.mdp import TabularMDP
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Overrides, gymnasium_dynamics

# Arguments that never bear on the dynamics.
_FOR_PEOPLE = ("render_mode", "disable_env_checker")


def toy_text(
    id: str = "FrozenLake-v1",
    kwargs: Overrides = None,
    discount: float = 0.99,
    expert_temperature: float = 0.0,
    expert: Overrides = None,
    test: Overrides = None,
) -> TabularTask:
    """Any Gymnasium environment that lists its transitions as `P`. Each state is its own feature.

    `kwargs` go to `gymnasium.make`; `expert` and `test` change or add to them.
    """
    read = gymnasium_dynamics(lambda given: _read(id, given, discount), kwargs, expert, test)
    (own, reward), (theirs, expert_reward), (tested, test_reward) = read
    if not own.offers_same_choices(theirs) or not own.offers_same_choices(tested):
        raise InputError("expert and test may change the dynamics, but not the states or the map.")
    temperature = checks.number("expert_temperature", expert_temperature, 0)
    return TabularTask(own, theirs, tested, reward, temperature, None, expert_reward, test_reward)


def _read(id: str, kwargs: dict[str, Any], discount: float) -> tuple[TabularMDP, Array]:
    listed, start, defaults = _table_of(id, kwargs)
    for name, value in kwargs.items():
        if name not in _FOR_PEOPLE and value != defaults.get(name):
            others = {key: kwargs[key] for key in kwargs if key != name}
            plain, plain_start, _ = _table_of(id, others)
            if plain == listed and np.array_equal(plain_start, start):
                raise InputError(
                    f"{name}={value} changes nothing in the transitions that {id} lists, so the "
                    "exact model would ignore it. Leave it out, or use env=gym to sample it."
                )
    shape = len(listed), len(listed[0])
    outcomes = [
        (state * shape[1] + action, *outcome)
        for state, by_action in listed.items()
        for action, possible in by_action.items()
        for outcome in possible
    ]
    pairs, chances, reached, rewards, ends = map(np.array, zip(*outcomes, strict=True))
    # Gymnasium flags the moves that end an episode, and lists moves out of such states anyway.
    goes_on = ~np.isin(pairs // shape[1], reached[ends.astype(bool) & (chances > 0)])
    entries = chances * goes_on, (pairs, reached)
    transitions = sparse.coo_array(entries, shape=(shape[0] * shape[1], shape[0]))
    reward = np.bincount(pairs, chances * rewards * goes_on).reshape(shape)
    return TabularMDP(transitions, discount, start=start), reward


def _table_of(id: str, kwargs: dict[str, Any]) -> tuple[dict[int, Any], Any, dict[str, Any]]:
    """The transitions and the start that Gymnasium lists, and the defaults of its arguments."""
    import gymnasium

    from torchirl.envs.simulated.adapters.making import make_one

    with make_one(id, kwargs) as env:
        bare = env.unwrapped
    if not isinstance(listed := getattr(bare, "P", None), dict):
        raise InputError(f"{id} does not list its transitions as `P`. Use env=gym to sample it.")
    arguments = inspect.signature(type(bare)).parameters
    defaults = {name: argument.default for name, argument in arguments.items()}
    registered = gymnasium.spec(bare.spec.id).kwargs if bare.spec else {}
    return listed, getattr(bare, "initial_state_distrib", None), defaults | registered
