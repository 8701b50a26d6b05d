import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from torchirl.core.errors import InputError
from torchirl.data.demos import load_demos

FIXTURES = Path(__file__).parent / "fixtures"
# The three episodes that fixtures/generate.py describes.
SEEN = [np.array([[e, t] for t in range(e + 3)], dtype=np.float32) for e in range(3)]
DONE = [np.arange(e + 2, dtype=np.float32)[:, None] / 4 for e in range(3)]
BEFORE = np.concatenate([seen[:-1] for seen in SEEN])
AFTER = np.concatenate([seen[1:] for seen in SEEN])
ACTIONS = np.concatenate(DONE)
STEPS = {"observations": BEFORE, "actions": ACTIONS, "rewards": np.ones(9)}
TERMINALS, TIMEOUTS = np.arange(9) == 4, np.isin(np.arange(9), [1, 8])
D4RL = {**STEPS, "terminals": TERMINALS, "timeouts": TIMEOUTS}
PICKLED = np.array([{}] * 9)


def check(demos, has_finals=True):
    np.testing.assert_array_equal(demos.observations, BEFORE, strict=True)
    np.testing.assert_array_equal(demos.actions, ACTIONS, strict=True)
    assert demos.lengths.tolist() == [2, 3, 4]
    assert demos.has_final.tolist() == [has_finals] * 3
    if has_finals:
        np.testing.assert_array_equal(demos.next_observations, AFTER)


def save(folder, arrays):
    np.savez(folder / "demos.npz", **arrays)
    return folder / "demos.npz"


@pytest.mark.parametrize("inner", ["", "data", "data/main_data.hdf5"])
def test_minari(inner):
    demos = load_demos(FIXTURES / "minari_box-v0" / inner)
    check(demos)
    assert demos.terminated.tolist() == [False, True, False]
    assert demos.recorded_return == 3


def test_minari_dictionaries_and_jpeg():
    demos = load_demos(FIXTURES / "minari_dict-v0")
    assert demos.observations.dtype.names == ("gear", "point")
    assert demos.next_observations["point"].tolist() == [[0, 1], [0, 2]]
    with pytest.raises(InputError, match="JPEG"):
        load_demos(FIXTURES / "minari_jpeg-v0")


def test_hdf5_without_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r'pip install "\.\[hdf5\]"'):
        load_demos(FIXTURES / "minari_box-v0")


def test_imitation_in_both_layouts(tmp_path):
    older = {"obs": np.concatenate(SEEN), "acts": ACTIONS, "rews": np.ones(9), "indices": [2, 5]}
    path = save(tmp_path, {**older, "terminal": [True] * 3, "infos": PICKLED})
    for source in (FIXTURES / "imitation.npz", path):
        demos = load_demos(source)
        check(demos)
        assert (demos.terminated, demos.recorded_return) == (None, 3)
    assert load_demos(path, episodes=1).recorded_return == 3


def test_d4rl(tmp_path):
    import h5py

    with h5py.File(tmp_path / "demos.hdf5", "w") as file:
        file.update({**D4RL, "next_observations": AFTER, "infos/qpos": BEFORE})
    demos = load_demos(tmp_path / "demos.hdf5")
    check(demos)
    assert demos.terminated.tolist() == [False, True, False]
    assert demos.recorded_return == 3


def test_only_whole_episodes_with_finite_rewards_give_a_return():
    assert load_demos({key: values[:7] for key, values in D4RL.items()}).recorded_return == 2.5
    assert load_demos({**D4RL, "rewards": np.full(9, np.nan)}).recorded_return is None
    assert load_demos({**STEPS, "terminals": TERMINALS}).recorded_return is None


@pytest.mark.parametrize("has_finals", [False, True])
@pytest.mark.parametrize(
    "marks",
    [
        {"episode": [7, 7, 3, 3, 3, 5, 5, 5, 5]},
        {"episode_ends": [2, 5, 9]},
        {"episode_ends": TERMINALS | TIMEOUTS},
        {"episode_lengths": [2, 3, 4]},
        {"episode_starts": np.isin(np.arange(9), [0, 2, 5])},
        {"dones": (TERMINALS | TIMEOUTS)[:, None] * 1.0},
    ],
)
def test_ways_to_mark_episodes(tmp_path, marks, has_finals):
    arrays = {**STEPS, **marks, "observations": np.concatenate(SEEN) if has_finals else BEFORE}
    demos = load_demos(save(tmp_path, arrays))
    check(demos, has_finals)
    assert demos.recorded_return == 3


@pytest.mark.parametrize(
    "source",
    [
        (SEEN, DONE),
        list(zip(SEEN, DONE, strict=True)),
        [{"observations": seen, "actions": done} for seen, done in zip(SEEN, DONE, strict=True)],
        [{"obs": s[:-1], "next_obs": s[1:], "acts": d} for s, d in zip(SEEN, DONE, strict=True)],
        [SimpleNamespace(obs=seen, acts=done) for seen, done in zip(SEEN, DONE, strict=True)],
        {"observations": SEEN, "actions": DONE},
        {**STEPS, "next_observations": AFTER},
    ],
)
def test_forms_in_memory(source):
    check(load_demos(source))


def test_episodes_with_t_and_with_t_plus_one_observations_are_not_shifted():
    demos = load_demos(([SEEN[0], SEEN[1][:-1], SEEN[2]], DONE))
    np.testing.assert_array_equal(demos.observations, BEFORE)
    assert demos.has_final.tolist() == [True, False, True]


def test_equally_long_episodes_in_one_array():
    demos = load_demos((np.zeros((4, 6, 2)), np.zeros((4, 5, 1))))
    assert (demos.lengths.tolist(), demos.observations.shape) == ([5] * 4, (20, 2))


@pytest.mark.parametrize("source", [(BEFORE, ACTIONS), (list(BEFORE), list(ACTIONS)), STEPS])
def test_unmarked_steps_have_no_transitions(source):
    demos = load_demos(source)
    assert (demos.n_episodes, demos.has_next.any(), demos.recorded_return) == (9, False, None)


def test_states_only():
    demos = load_demos(SEEN)
    assert demos.actions is None
    np.testing.assert_array_equal(demos.next_observations, AFTER)


def test_dictionary_observations_keep_their_types(tmp_path):
    images = np.arange(36, dtype=np.uint8).reshape(9, 2, 2)
    arrays = {"obs/pose/xy": BEFORE, "obs/camera": images, "u": ACTIONS, "rewards": PICKLED}
    demos = load_demos(save(tmp_path, arrays), columns={"action": "u"})
    np.testing.assert_array_equal(demos.observations["camera"], images, strict=True)
    np.testing.assert_array_equal(demos.observations["pose"]["xy"], BEFORE)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({**STEPS, "observations": PICKLED}, "'observations' in .* is pickled"),
        ({"x": BEFORE}, "no array 'observations'.*which has x"),
        ({"observations": BEFORE}, "only states"),
        ({**D4RL, "observations": np.concatenate(SEEN)[1:]}, "11 observations.*9, or 12"),
        ({**STEPS, "observations": np.concatenate(SEEN)}, "12 observations"),
        ({**STEPS, "next_observations": AFTER[:, :1]}, "next observations"),
        ({**STEPS, "episode_ends": [1, 4, 8]}, "cover 8 steps"),
        ({**STEPS, "terminals": [True] * 3}, "3 'terminated' entries"),
        ({**D4RL, "actions": np.where(ACTIONS == 0.5, np.nan, 0)}, "episode 1, step 2: column 0"),
    ],
)
def test_faulty_arrays(tmp_path, arrays, message):
    with pytest.raises(InputError, match=message):
        load_demos(save(tmp_path, arrays))


@pytest.mark.parametrize(
    "source",
    [None, 3, [], {}, [1, 2], ["a.csv"], ([], []), (BEFORE, 3), (SEEN, DONE[:2]), [[[1], [1, 2]]]],
)
def test_what_is_no_demonstration_is_refused(source):
    with pytest.raises(InputError):
        load_demos(source)


def test_unreadable_files(tmp_path):
    hdf5 = FIXTURES / "minari_box-v0/data/main_data.hdf5"
    for content, message in [
        (save(tmp_path, STEPS).read_bytes()[:200], "damaged"),
        (hdf5.read_bytes()[:200], "Cannot read"),
        (b"PAR1 and no more", "Cannot read"),
        (b"\x80\x04N.", "pickle"),
    ]:
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_demos(tmp_path / "file")
    with pytest.raises(InputError, match="holds neither"):
        load_demos(tmp_path)
