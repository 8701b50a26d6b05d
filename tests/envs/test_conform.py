import numpy as np
import pytest

import torchirl as ti
from torchirl.core.spaces import Box, Discrete
from torchirl.envs.conform import conform
from torchirl.envs.simulated.recorded import Unsteppable

RNG = np.random.default_rng(0)
SEEN = RNG.uniform(-1, 1, (400, 2))
UNIT = Unsteppable(Box(-np.ones(2), np.ones(2)), Box(-np.ones(1), np.ones(1)))


def test_unclipped_actions_are_clipped_with_a_note():
    actions = np.append(np.linspace(-1, 1, 300), np.linspace(1.1, 5.5, 100))
    demos = conform(ti.load_demos((SEEN, actions)), UNIT)
    assert demos.actions.max() == 1
    assert [note[:31] for note in demos.notes] == ["25% of the demonstrated actions"]


@pytest.mark.parametrize("actions", [57 * SEEN[:, 0], 128 + 9 * SEEN[:, 0], np.eye(400)[7] * 100])
def test_actions_in_other_units_are_refused(actions):
    with pytest.raises(ti.InputError, match="its units"):
        conform(ti.load_demos((SEEN, actions)), UNIT)


def test_observations_may_leave_the_declared_box():
    demos = conform(ti.load_demos((30 * SEEN, SEEN[:, 0])), UNIT)
    np.testing.assert_array_equal(demos.observations, 30 * SEEN)
    assert "observations lie outside" in demos.notes[0]


HANDS = [(13, 5, 0), (16, 5, 1), (20, 5, 0)]
PARTS = tuple(np.array(HANDS).T)


@pytest.mark.parametrize(
    "hands", [HANDS, PARTS, {f"_index_{i}": part for i, part in enumerate(PARTS)}]
)
def test_tuple_observations(hands):
    demos = ti.load_demos([{"observations": hands, "actions": np.array([1, 1])}])
    env = ti.as_env("Blackjack-v1")
    assert conform(demos, env).observations.tolist() == HANDS[:2]


@pytest.mark.parametrize(
    ("actions", "kind"),
    [
        (RNG.integers(4, size=400), Discrete),
        (RNG.integers(4, size=400).astype(np.float32), Discrete),
        (RNG.integers(-900, 900, size=(400, 2)), Box),
        (RNG.integers(1000, 2000, size=400), Box),
        (SEEN, Box),
    ],
)
def test_recorded_actions_are_choices_or_controls(actions, kind):
    assert isinstance(ti.recorded(ti.load_demos((SEEN, actions))).env.action_space, kind)


def test_many_counted_actions_could_be_either():
    demos = ti.load_demos((SEEN, np.arange(400) % 256))
    with pytest.raises(ti.InputError, match=r"env\.actions=controls"):
        ti.recorded(demos)
    assert ti.recorded(demos, "choices").env.action_space.counts == 256
    assert ti.recorded(demos, "controls").env.action_space.high.tolist() == [255]
