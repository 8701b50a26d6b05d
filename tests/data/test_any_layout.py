"""One set of episodes, written in many layouts, names and orders, always reads back the same."""

import gzip
import re

import h5py
import numpy as np
import polars as pl
import pytest

from torchirl.core.errors import InputError
from torchirl.data.demos import load_demos

STATES = ["state", "obs", "Observations", "states"]
ACTIONS = ["action", "actions", "acs", "Choice", "u", "what_they_did"]
IDS = ["episode", "Episode ID", "episode_index", "traj_id", "bus", "who"]
TIMES = ["time", "t", "Step", "month", "date", "frame_index", "timestamp", "wave"]
ENDS = ["done", "dones", "terminal", "episode_terminals", "timeouts", "is_over", "e"]
STARTS = ["episode_starts", "is_first", "new"]
MASKS = ["mask", "attention_mask", "valid", "loss_mask", "real"]


def make_episodes(rng):
    """Smooth walks from scattered starts, with three choices."""
    lengths = rng.permutation(np.arange(14, 22))[:6]
    return [
        (
            (10 * rng.normal(size=2) + rng.normal(size=(n, 2)).cumsum(axis=0) / 10).round(5),
            rng.integers(3, size=n),
        )
        for n in lengths
    ]


def flat(episodes):
    lengths = [len(actions) for _, actions in episodes]
    states, actions = (np.concatenate(part) for part in zip(*episodes, strict=True))
    ids = np.repeat(np.arange(len(lengths)), lengths)
    steps = np.concatenate([np.arange(n) for n in lengths])
    return states, actions, ids, steps


def clock(rng, name, steps):
    if name == "date":
        return np.datetime64("2023-12-25") + steps
    return steps / 20 if name == "timestamp" else steps + rng.integers(2)


def one_row_a_step(rng, episodes):
    """Named columns, in an order that their marks allow to be undone."""
    states, actions, ids, steps = flat(episodes)
    log = {rng.choice(STATES): states, rng.choice(ACTIONS): actions}
    order = np.arange(len(ids))
    time = str(rng.choice(TIMES))
    match rng.choice(["ids", "ids and time", "ids and time", "ends", "starts", "time"]):
        case "ids":
            log[rng.choice(IDS)] = ids * 7 + 2
            order = np.argsort(steps, kind="stable") if rng.random() < 0.5 else order
        case "ids and time":
            # With neither name known, nothing tells a grid of ids and times from its transpose.
            log |= {
                rng.choice(IDS[:4] if time == "wave" else IDS): ids * 7 + 2,
                time: clock(rng, time, steps),
            }
            orders = [order, order[::-1], rng.permutation(order), np.argsort(-steps, kind="stable")]
            order = orders[rng.integers(4)]
        case "ends":
            log[rng.choice(ENDS)] = np.roll(steps == 0, -1).astype(rng.choice([bool, int, float]))
        case "starts":
            log[rng.choice(STARTS)] = steps == 0
        case "time":
            log[rng.choice(["time", "t", "Step"])] = steps
    if rng.random() < 0.5:
        log["temperature"] = rng.normal(size=len(ids))
    return {str(name): log[name][order] for name in rng.permutation(list(log))}


def as_table(rng, episodes, folder):
    columns = {}
    for name, values in one_row_a_step(rng, episodes).items():
        wide = values.ndim > 1
        columns |= {f"{name}_{i}": values[:, i] for i in range(2)} if wide else {name: values}
    frame, path = pl.DataFrame(columns), folder / "log"
    match rng.choice(["frame", "csv", "gz", "parquet", "xlsx"]):
        case "frame":
            return frame
        case "csv":
            frame.write_csv(path, separator=str(rng.choice([",", "\t"])))
        case "gz":
            path.write_bytes(gzip.compress(frame.write_csv().encode()))
        case "parquet":
            frame.write_parquet(path)
        case "xlsx":
            frame.write_excel(path := folder / "log.xlsx")
    return path


def stored(rng, arrays, folder):
    form = rng.choice(["mapping", "npz", "hdf5"])
    if form == "hdf5" and all(values.dtype.kind != "M" for values in arrays.values()):
        with h5py.File(folder / "log.h5", "w") as file:
            file.update(arrays)
        return folder / "log.h5"
    if form == "npz":
        np.savez(folder / "log.npz", **arrays)
        return folder / "log.npz"
    return arrays


def as_flat_arrays(rng, episodes, folder):
    return stored(rng, one_row_a_step(rng, episodes), folder)


def as_counted_arrays(rng, episodes, folder):
    states, actions, _, steps = flat(episodes)
    starts = np.flatnonzero(steps == 0)
    ends = np.append(starts[1:], len(steps))
    marks = {"episode_lengths": ends - starts, "sizes": ends - starts, "episode_ends": ends}
    marks |= {"cuts": ends, "offsets": starts}
    mark = str(rng.choice(list(marks)))
    return stored(
        rng, {"obs": states, str(rng.choice(ACTIONS)): actions, mark: marks[mark]}, folder
    )


def as_padded_arrays(rng, episodes, folder):
    states, actions, ids, steps = flat(episodes)
    shape = (len(episodes), steps.max() + 1)
    seen, done, real = np.zeros((*shape, 2)), np.zeros(shape, int), np.zeros(shape, bool)
    seen[ids, steps], done[ids, steps], real[ids, steps] = states, actions, True
    marks = dict.fromkeys(MASKS, real) | dict.fromkeys(["is_pad", "padded"], ~real)
    marks |= dict.fromkeys(["lengths", "seq_len", "k"], real.sum(axis=1))
    mark = str(rng.choice(list(marks)))
    return stored(rng, {"obs": seen, str(rng.choice(ACTIONS)): done, mark: marks[mark]}, folder)


def as_buffer(rng, episodes, folder):
    """Two simulators side by side, the shorter run masked."""
    runs = [flat(episodes[:3]), flat(episodes[3:])]
    shape = (max(len(run[0]) for run in runs), 2)
    arrays = {"obs": np.zeros((*shape, 2)), "actions": np.zeros(shape, int)}
    end = str(rng.choice(ENDS))
    arrays |= {end: np.zeros(shape, bool), "is_pad": np.zeros(shape, bool)}
    for column, (states, actions, _, steps) in enumerate(runs):
        parts = (states, actions, np.roll(steps == 0, -1))
        for name, values in zip(("obs", "actions", end), parts, strict=True):
            arrays[name][: len(steps), column] = values
        arrays["is_pad"][len(steps) :, column] = True
    return stored(rng, arrays, folder)


def as_list(rng, episodes, folder):
    state, action, time = (str(rng.choice(names)) for names in (STATES, ACTIONS, TIMES))
    order = slice(None, None, rng.choice([1, -1]))
    listed = [
        {state: s[order], action: a[order], time: clock(rng, time, np.arange(len(a)))[order]}
        for s, a in episodes
    ]
    form = rng.choice(["arrays", "steps", "files"])
    if form == "steps":
        return [
            [dict(zip(each, step, strict=True)) for step in zip(*each.values(), strict=True)]
            for each in listed
        ]
    if form == "files":
        for number, each in enumerate(listed):
            np.savez(folder / f"run{number}.npz", **each)
        return folder / "run*.npz"
    return listed


def read_following_remedies(source):
    """Do as each message first says."""
    columns, options = {}, {}
    for _ in range(5):
        try:
            return load_demos(source, columns=columns, **options)
        except InputError as error:
            remedy = re.search(r"demos\.(columns\.)?(\w+)=(\w+)", str(error))
            assert remedy, error
            (columns if remedy[1] else options)[remedy[2]] = remedy[3]
    pytest.fail(f"The remedies lead nowhere: {columns}")


def contents(episodes):
    return sorted((states.tolist(), actions.ravel().tolist()) for states, actions in episodes)


@pytest.mark.parametrize(
    "write", [as_table, as_flat_arrays, as_counted_arrays, as_padded_arrays, as_buffer, as_list]
)
def test_each_layout_reads_back_or_is_refused_with_a_remedy_that_works(write, tmp_path):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        episodes = make_episodes(rng)
        demos = read_following_remedies(write(rng, episodes, tmp_path))
        parts = (np.split(part, demos.bounds[1:-1]) for part in (demos.observations, demos.actions))
        assert contents(zip(*parts, strict=True)) == contents(episodes), seed
        assert set(demos.unused) <= {"temperature", "wave", "bus", "who"}, seed
