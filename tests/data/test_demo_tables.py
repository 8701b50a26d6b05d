import numpy as np
import polars as pl
import pytest

from torchirl.core.errors import InputError
from torchirl.data.demos import load_demos


def episodes(demos):
    """Each episode's states, with the final one where it was recorded."""
    states = np.split(demos.observations, demos.bounds[1:-1])
    finals = zip(demos.final_observations.tolist(), demos.has_final, strict=True)
    return [s.tolist() + [final] * int(has) for s, (final, has) in zip(states, finals, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("episode,state,action\nb,5,x\nb,6,y\na,7,x", [[5, 6], [7]]),
        ("episode,state\n1,5\n2,8\n1,6\n2,9\n1,7\n3,4", [[5, 6, 7], [8, 9]]),
        ("episode,time,state\n1,2,7\n2,1,9\n1,0,5\n2,0,8\n1,1,6", [[5, 6, 7], [8, 9]]),
        ("episode,time,state\n1,0.2,6\n1,0.1,5\n1,0.9,7", [[5, 6, 7]]),
        ("episode,time,state\n1,2024-02-01,6\n1,2024-01-02,5", [[5, 6]]),
        ("episode,time,state\n1,2024-02,6\n1,2023-12,5", [[5, 6]]),
        ("episode,time,state\n1,2/1/2024,6\n1,1/13/2024,5", [[5, 6]]),
        ("episode,time,state\n1,01.02.2024,6\n1,02.01.2024,5", [[5, 6]]),
        ("episode,time,state\n1,10:00:00,6\n1,09:30:00,5", [[5, 6]]),
        ("episode,time,state\n1,2024-01-01T09:00:00Z,6\n1,2024-01-01T10:00:00+02:00,5", [[5, 6]]),
        ("episode,time,state\n1,0,1\n1,5,2\n1,15,3\n1,20,4", [[1, 2], [3, 4]]),
        ("episode,time,state\n1,0,1\n1,5,2\n1,12,3\n1,17,4", [[1, 2, 3, 4]]),
        ("episode,state,next_state\n1,1,2\n1,2,3\n1,7,8", [[1, 2, 3], [7, 8]]),
        ("episode,state,action,next_state\n1,1,x,\n1,2,x,3\n2,4,x,", [[1, 2, 3], [4]]),
        ("state,action,next_state\n1,x,2\n2,x,3", [[1, 2], [2, 3]]),
        ("state,action,speed\n1,x,0.5\n2,x,0.5", [[1], [2]]),
        ("time,state\n1,6\n0,5", [[5, 6]]),
        ("episode,state\n1,1000000000000\n1,9007199254740993", [[10**12, 2**53 + 1]]),
    ],
)
def test_rows_become_episodes(write, text, expected):
    assert episodes(load_demos(write(text))) == expected


@pytest.mark.parametrize("nothing", ["", "NA"])
def test_a_last_row_without_action_is_the_final_state(write, nothing):
    demos = load_demos(write(f"episode,state,action\n1,s,up\n1,t,{nothing}\n2,t,down\n3,u,\n"))
    assert demos.state_labels[demos.observations].tolist() == ["s", "t"]
    assert demos.action_labels[demos.actions].tolist() == ["up", "down"]
    assert demos.has_final.tolist() == [True, False]
    assert demos.notes[0].endswith("log.csv, line 5.")
    assert demos.state_labels[demos.final_observations[0]] == "t"


def test_termination_ends_an_episode_after_its_final_state(write):
    rows = "1,1,x,false\n1,2,x,TRUE\n1,3,,\n1,4,x,true\n1,5,x,false"
    demos = load_demos(write(f"episode,state,action,terminated\n{rows}"))
    assert episodes(demos) == [[1, 2, 3], [4], [5]]
    assert demos.terminated.tolist() == [True, True, False]


def test_the_pieces_of_one_id_stay_one_cluster(write):
    rows = "a,1,x,1,1\na,2,x,3,0\na,3,x,3,1\nb,1,x,2,0"
    demos = load_demos(write(f"episode,state,action,next_state,terminated\n{rows}"))
    assert demos.terminated.tolist() == [True, True, False]
    assert demos.clusters.tolist() == demos.without_actions().clusters.tolist() == [0, 0, 1]
    assert demos.select(np.array([2, 0])).clusters.tolist() == [1, 0]
    assert demos.subsampled(2).clusters.tolist() == [0, 0, 1]


def test_lines_are_those_of_the_file(write):
    text = 'Log\n\nepisode,time,state,action,note\n1,1,5,x,"two\nlines"\n\n1,0,4,x,\n'
    demos = load_demos(write(text))
    assert demos.lines.tolist() == [7, 4]
    assert demos.locate(0).endswith("log.csv, line 7")


def test_many_columns_are_found_by_number_or_by_name(write):
    path = write("episode,obs_10,obs_2,Action 0,action_1,reward\n0,1,2,3,4,7\n0,5,6,,,\n")
    demos = load_demos(path)
    assert episodes(demos) == [[[2, 1], [6, 5]]]
    assert demos.actions.tolist() == [[3, 4]]
    assert demos.recorded_return == 7
    demos = load_demos(path, columns={"state": ["obs_10", "obs_2"], "action": "none", "time": None})
    assert episodes(demos) == [[[1, 2], [5, 6]]]
    assert demos.actions is None


def test_frames_and_parquet_keep_vectors_and_their_type(tmp_path):
    observations = np.arange(12, dtype=np.uint8).reshape(3, 2, 2)
    frame = pl.DataFrame({"episode": [4, 4, 5], "obs": observations, "action": ["b", "a", "b"]})
    frame = frame.with_columns(pl.col("action").cast(pl.Categorical))
    frame.write_parquet(tmp_path / "log.parquet")
    for source in (frame, frame.lazy(), tmp_path / "log.parquet"):
        demos = load_demos(source, episodes=1)
        np.testing.assert_array_equal(demos.observations, observations[:2], strict=True)
        assert demos.action_labels[demos.actions].tolist() == ["b", "a"]


def test_pandas_frames():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"episode": [1, 1], "state": [5, 6], "action": ["x", None]})
    frame["time"] = pd.to_datetime(["2024-01-01", "2024-01-02"], utc=True)
    assert episodes(load_demos(frame.set_index("episode")[::-1])) == [[5, 6]]


def test_shuffling_rows_changes_nothing():
    rng = np.random.default_rng(0)
    episode, time = np.divmod(np.arange(600), 30)
    frame = pl.DataFrame({"episode": episode - 7, "time": time, "state": rng.integers(9, size=600)})
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    assert episodes(load_demos(shuffled)) == frame["state"].to_numpy().reshape(20, 30).tolist()


def test_an_episode_column_of_another_name_must_be_named_or_waived(write):
    path = write("bus,state,action\n7,1,x\n7,2,x\n")
    with pytest.raises(InputError, match=r"demos\.columns\.episode=bus"):
        load_demos(path)
    assert episodes(load_demos(path, columns={"episode": "Bus"})) == [[1, 2]]
    assert episodes(load_demos(path, columns={"episode": "none"})) == [[1], [2]]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("episode,x\n1,2", {}, "no column 'state'.*episode, x.*demos.columns.state"),
        ("episode,state\n1,2", {"time": "t"}, "no column 't'.*episode, state"),
        ("episode,state\n1,2", {"prize": "r"}, "must be one of episode"),
        ("episode,state\n1,2", {"done": ["a"]}, "must be a column's name"),
        ("state\n1\n2", {}, "only states"),
        ("episode,state\n1,2", {}, "no steps"),
        ("episode,state\n1,2\n,3", {}, "line 3: 'episode' has no value"),
        ("episode,state,action\n1,2,\n1,3,x", {}, "line 2: the action is empty"),
        ("episode,time,state\n1,4,2\n1,4,3", {}, "line 3: .* already has a row with the time 4"),
        ("episode,time,state\n1,1/2/2024,2\n1,2/1/2024,3", {}, "line 2: .*day or its month"),
        ("episode,time,state\n1,1,2\n1,soon,3", {}, "line 3: 'time' is 'soon'"),
        ("episode,obs_0,obs_1\n1,2,3\n1,4,NaN", {}, "line 3: 'obs_1' has no value"),
        ("episode,obs_0,obs_1,next_obs_0\n1,2,3,4", {}, "differ in width"),
        ("episode,state,action\n1,1,0.5\n1,2,0.7\n1,3,O.1", {}, "line 4: 'action' is 'O.1'"),
        ("episode,state,action\n1,1,up\n1,2,up\n1,3,Up", {}, "line 4: .*Up, up look alike"),
        ("episode,state,terminated\n1,1,0\n1,2,2", {}, "line 3: 'terminated' is 2"),
    ],
)
def test_faults_are_named(write, text, columns, message):
    with pytest.raises(InputError, match=message):
        load_demos(write(text), columns=columns)
