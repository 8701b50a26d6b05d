"""The user's own model."""

from typing import Any

from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.data.models import load_model, load_rewards
from torchirl.envs.tabular.task import TabularTask
from torchirl.envs.task import Overrides, three_dynamics

DEFAULT_DISCOUNT = 0.99


def tables(
    transitions: Any = None,
    features: Any = None,
    initial: Any = None,
    rewards: Any = None,
    discount: float | None = None,
    expert: Overrides = None,
    test: Overrides = None,
    demos: Demonstrations | None = None,
    held_out: Demonstrations | None = None,
) -> TabularTask:
    """`load_model` as a task. `rewards` only scores; `expert` and `test` swap transitions."""
    discount = DEFAULT_DISCOUNT if discount is None else discount
    own, *others = models = three_dynamics(
        lambda transitions: load_model(
            transitions, features, initial, discount=discount, demos=demos, held_out=held_out
        ),
        {"transitions": transitions},
        expert,
        test,
    )
    for role, other in zip(("expert", "test"), others, strict=True):
        if not own.offers_same_choices(other):
            raise InputError(
                f"{role}.transitions must list the same states, and the same actions in each, "
                "as the learner's transitions."
            )
    return TabularTask(*models, None if rewards is None else load_rewards(rewards, own))
