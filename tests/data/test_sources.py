"""Other libraries' files and buffers, several files at once, workbooks and gzip."""

import gzip
import json

import gymnasium
import h5py
import numpy as np
import polars as pl
import pytest
import xlsxwriter

from torchirl.core.errors import InputError
from torchirl.data.demos import load_demos
from torchirl.data.models import load_model

RNG = np.random.default_rng(0)


def saved(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def test_robomimic_in_the_order_of_its_numbers(tmp_path):
    arrays = {"mask/train": [b"demo_2"]}
    for number in (10, 2):
        pose = RNG.normal(size=(number + 1, 3))
        parts = {"obs/pose": pose[:-1], "next_obs/pose": pose[1:], "states": pose[1:]}
        parts |= {"actions": pose[1:, :2], "dones": np.arange(number) % 3 > 0}
        arrays |= {f"data/demo_{number}/{name}": values for name, values in parts.items()}
    demos = load_demos(saved(tmp_path / "low_dim.hdf5", arrays))
    assert (demos.lengths.tolist(), demos.observations.dtype.names) == ([2, 10], ("pose",))
    assert demos.has_final.all()
    assert set(demos.unused) == {"states", "dones", "mask"}


def test_d3rlpy_in_both_versions(tmp_path):
    seen, steps = RNG.normal(size=(8, 2)), np.arange(8)
    first = {"observations": seen, "actions": steps % 2, "rewards": np.ones(8)}
    first |= {"terminals": steps == 7, "episode_terminals": steps % 4 == 3, "version": "1.0"}
    second = {"columns": ["observations", "actions", "rewards", "terminated"], "num_episodes": 2}
    for number, rows in enumerate(np.split(steps, 2)):
        parts = {"observations": seen[rows], "actions": rows[:, None] % 2}
        parts |= {"rewards": np.ones((4, 1)), "terminated": number == 1}
        second |= {f"{name}_{number}": values for name, values in parts.items()}
    for arrays in (first, second):
        demos = load_demos(saved(tmp_path / "data.h5", arrays))
        assert (demos.lengths.tolist(), demos.terminated.tolist()) == ([4, 4], [False, True])
        assert demos.recorded_return == 4


def test_a_lerobot_folder(tmp_path):
    (tmp_path / "meta").mkdir()
    (tmp_path / "data/chunk-000").mkdir(parents=True)
    features = {"observation.images.top": {"dtype": "video"}, "action": {"dtype": "float32"}}
    (tmp_path / "meta/info.json").write_text(json.dumps({"features": features}))
    frames = np.arange(6)
    for number in range(3):
        columns = {"observation.state": RNG.random((6, 2)), "action": RNG.random((6, 2))}
        columns |= {"timestamp": frames / 30, "frame_index": frames, "episode_index": number}
        columns |= {"next.done": frames > 3, "index": frames + 6 * number, "task_index": 0}
        pl.DataFrame(columns).write_parquet(tmp_path / f"data/chunk-000/episode_{number}.parquet")
    demos = load_demos(tmp_path)
    assert (demos.lengths.tolist(), demos.observations.shape) == ([6] * 3, (18, 2))
    assert "observation.images.top" in demos.unused
    assert "cameras" in demos.notes[0]
    assert load_demos(tmp_path / "data/*/*.parquet").lengths.tolist() == [6] * 3


@pytest.mark.parametrize(
    ("texts", "lengths"),
    [
        (["state,action\n1,x\n2,y", "Action,State\nz,goal"], [2, 1]),
        (["episode,state,action\n1,1,x\n1,2,x", "episode,state,action\n1,3,x"], [2, 1]),
        (["episode,t,state,action\n1,0,1,x\n1,1,2,x", "episode,t,state,action\n1,0,3,x"], [2, 1]),
        (["episode,t,state,action\n1,0,1,x\n1,1,2,x", "episode,t,state,action\n1,2,3,x"], [3]),
    ],
)
def test_several_tables(write, tmp_path, texts, lengths):
    paths = [write(text, f"day{number}.csv") for number, text in zip((9, 10), texts, strict=True)]
    for source in (paths, tmp_path / "day*.csv", [pl.read_csv(path) for path in paths]):
        assert load_demos(source).lengths.tolist() == lengths


def test_a_fault_among_several_files_names_its_file(write):
    good = write("state,action\n1,x\n", "a.csv")
    with pytest.raises(InputError, match=r"b\.csv, line 3: 'state' has no value"):
        load_demos([good, write("state,action\n1,x\n,y\n", "b.csv")])
    with pytest.raises(InputError, match=r"no column 'action' in .*b\.csv"):
        load_demos([good, write("state\n1\n", "b.csv")])


def test_a_model_from_the_sheets_of_a_workbook_and_from_gzip(tmp_path):
    moves = {"state": [0, 0, 1], "action": "go", "next_state": [0, 1, 0]}
    transitions = pl.DataFrame(moves | {"probability": [1 / 3, 2 / 3, 1]})
    features = pl.DataFrame({"state": [0, 1], "cost": [1, 2]})
    book, packed = tmp_path / "model.xlsx", tmp_path / "transitions.csv.gz"
    with xlsxwriter.Workbook(book) as sheets:
        transitions.write_excel(sheets, "Transitions", position="B3")
        features.write_excel(sheets, "Features")
    packed.write_bytes(gzip.compress(transitions.write_csv().encode()))
    for source in (book, packed):
        mdp = load_model(source, book, discount=0.9)
        np.testing.assert_allclose(mdp.transitions.toarray(), [[1 / 3, 2 / 3], [1, 0]], rtol=1e-14)
    with pytest.raises(InputError, match="sheets Transitions, Features"):
        load_demos(book)
    for path in (book, packed):
        path.write_bytes(path.read_bytes()[:40])
        with pytest.raises(InputError, match=r"damaged|Cannot read"):
            load_demos(path)


def buffer(name, mode, steps=150, **settings):
    """(T, simulators, ...) arrays, and the lengths of the episodes that ended."""
    envs = gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **settings)
    envs.action_space.seed(0)
    seen, rows = envs.reset(seed=0)[0], []
    for _ in range(steps):
        actions = envs.action_space.sample()
        after, *outcome, _ = envs.step(actions)
        rows.append((seen, actions, after, *outcome))
        seen = after
    names = ("obs", "actions", "next_obs", "rewards", "terminations", "truncations")
    arrays = {
        name: np.array(part) for name, part in zip(names, zip(*rows, strict=True), strict=True)
    }
    lengths = []
    for ended in (arrays["terminations"] | arrays["truncations"]).T:
        is_idle = mode == "NextStep"
        lengths += list(np.diff(np.flatnonzero(ended), prepend=-1 - is_idle) - is_idle)
        rest = steps - 1 - np.flatnonzero(ended)[-1] - is_idle
        lengths += [rest] if rest > 0 else []
    return arrays, lengths


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    ("name", "settings", "dropped"),
    [
        ("CartPole-v1", {}, ()),
        ("CartPole-v1", {}, ("next_obs",)),
        ("CartPole-v1", {}, ("next_obs", "rewards")),
        ("Pendulum-v1", {"max_episode_steps": 20}, ()),
        ("Pendulum-v1", {"max_episode_steps": 20}, ("next_obs",)),
        ("Acrobot-v1", {"max_episode_steps": 30}, ("next_obs",)),
        ("FrozenLake-v1", {}, ()),
        ("Taxi-v4", {"max_episode_steps": 20}, ()),
    ],
)
def test_the_buffers_of_vector_environments(name, settings, dropped, mode):
    arrays, lengths = buffer(name, mode, **settings)
    demos = load_demos({key: values for key, values in arrays.items() if key not in dropped})
    assert demos.lengths.tolist() == lengths
    if mode == "NextStep":
        assert "only resets" in demos.notes[0]
    if name == "CartPole-v1":
        fallen = demos.final_observations[demos.terminated & demos.has_final]
        assert (abs(fallen[:, 2]) > 0.2).all()
        assert bool(len(fallen)) == (mode == "NextStep")


def test_a_done_flag_on_the_first_row_is_noticed():
    arrays, lengths = buffer("CartPole-v1", "SameStep")
    late = np.roll(arrays["terminations"], 1, axis=0)
    late[0] = False
    log = {"obs": arrays["obs"], "actions": arrays["actions"], "dones": late}
    with pytest.raises(InputError, match=r"demos\.columns\.start=dones"):
        load_demos(log)
    assert load_demos(log, columns={"start": "dones"}).lengths.tolist() == lengths


def test_axes_that_nothing_explains_must_be_stated():
    labels = {"obs": RNG.integers(9, size=(4, 12)), "actions": RNG.integers(2, size=(4, 12))}
    with pytest.raises(InputError, match=r"demos\.layout=episodes"):
        load_demos(labels)
    for layout, lengths in {"episodes": [12] * 4, "time_major": [4] * 12, "steps": [1] * 4}.items():
        assert load_demos(labels, layout=layout).lengths.tolist() == lengths
    assert load_demos(labels | {"rewards": np.ones((4, 12))}).recorded_return == 12


def test_a_flag_within_a_listed_episode_splits_it():
    episode = {"obs": [0, 1, 2, 3], "actions": [0] * 4, "terminated": [0, 1, 0, 0]}
    demos = load_demos([episode, {"obs": [4, 5], "actions": [0]}])
    assert (demos.lengths.tolist(), demos.terminated.tolist()) == ([2, 2, 1], [True, False, False])
    assert demos.clusters.tolist() == [0, 0, 1]


def test_dictionaries_of_stacked_arrays_and_of_named_episodes():
    parts = {"pose": RNG.normal(size=(4, 9, 3)), "grip": RNG.normal(size=(4, 9))}
    actions = RNG.normal(size=(4, 8, 2))
    named = {
        name: {"obs": {key: part[i] for key, part in parts.items()}, "actions": actions[i]}
        for i, name in enumerate("wxyz")
    }
    for source in ((parts, actions), named):
        demos = load_demos(source)
        np.testing.assert_array_equal(demos.final_observations["pose"], parts["pose"][:, -1])


def test_a_list_of_steps_is_not_taken_for_episodes():
    steps = [(RNG.normal(size=3), RNG.normal(size=2)) for _ in range(9)]
    for source, message in ((steps, "a step or an episode"), ([steps], "steps are tuples")):
        with pytest.raises(InputError, match=message):
            load_demos(source)
    named = [{"obs": s, "action": a, "done": i % 3 == 2} for i, (s, a) in enumerate(steps)]
    assert load_demos(named).lengths.tolist() == [3] * 3
