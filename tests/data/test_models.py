import numpy as np
import polars as pl
import pytest

from torchirl.core.errors import InputError
from torchirl.data.demos import load_demos
from torchirl.data.estimation import EstimatedMDP
from torchirl.data.models import load_model, load_rewards

HEADER = "state,action,next_state,probability\n"
ROWS = ["5,go,1000000000000,0.25", "5,go,1000000000000,0.25", "5,go,2,0.5", "2,go,5,1", "2,be,2,1"]
TRANSITIONS = HEADER + "\n".join(ROWS)


@pytest.fixture
def model(write):
    def model(transitions=TRANSITIONS, **tables):
        paths = {name: write(text, f"{name}.csv") for name, text in tables.items()}
        return load_model(write(transitions, "transitions.csv"), **paths, discount=0.9)

    return model


@pytest.mark.parametrize("rows", [ROWS, ROWS[::-1]])
def test_transitions(model, rows):
    mdp = model(HEADER + "\n".join(rows))
    assert mdp.states.values.tolist() == [2, 5, 10**12]
    assert mdp.actions.values.tolist() == ["be", "go"]
    assert mdp.transitions[:4].toarray().tolist() == [[1, 0, 0], [0, 1, 0], [0] * 3, [0.5, 0, 0.5]]
    assert mdp.terminal.tolist() == [False, False, True]
    assert mdp.start.tolist() == [0.5, 0.5, 0]


def test_numbers_and_text_name_the_same_states():
    moves = pl.DataFrame({"state": [1.0], "action": [0], "next_state": ["end"], "probability": [1]})
    mdp = load_model(moves, pl.DataFrame({"state": [1], "x": [True]}), discount=1)
    assert mdp.states.values.tolist() == ["1", "end"]
    assert mdp.features.dense().tolist() == [[1], [0]]


def test_features_start_and_rewards(model, write):
    features = "state,action,x,y\n5,go,1,true\n2,go,3,false\n2,be,5,true"
    mdp = model(features=features, initial="state,probability\n5,1")
    assert mdp.features.names == ["x", "y"]
    assert mdp.features.dense()[:4].tolist() == [[5, 1], [3, 0], [0, 0], [1, 1]]
    assert mdp.start.tolist() == [0, 1, 0]
    assert load_rewards(write("state,reward\n5,-1"), mdp).tolist() == [[0, 0], [-1, -1], [0, 0]]
    assert load_rewards(write("state,action,reward\n2,go,4"), mdp)[0].tolist() == [0, 4]
    with pytest.raises(InputError, match="line 2: unknown state 3"):
        load_rewards(write("state,reward\n3,1"), mdp)


def test_notes_and_row_numbers_are_not_features(model):
    with pytest.warns(UserWarning, match="Not used as features.*note"):
        mdp = model(features=",state,x,note\n0,2,1,checked 3 times\n1,5,7,")
    assert mdp.features.names == ["x"]


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("transitions", HEADER + "1,a,1,1\n2,a,1,0.9", "line 3: .*state 2, action 'a' sum to 0.9"),
        ("transitions", HEADER + "1,a,1,1\n1,b,1,0", "line 3: .*sum to 0"),
        ("transitions", HEADER + "1,a,1,-0.5\n1,a,2,1.5", "line 2: 'probability' is -0.5"),
        ("transitions", HEADER + "1,a,1,NaN", "line 2: 'probability' has no value"),
        ("transitions", HEADER + "1,a,1,half", "line 2: 'probability' is 'half'"),
        ("transitions", HEADER + "1,,1,1", "line 2: 'action' has no value"),
        ("transitions", "state,action,to,probability\n1,a,1,1", "no column 'next_state'"),
        ("features", "state,x\n2,1", "no row for state 5 "),
        ("features", "state,action,x\n2,go,1\n5,go,1", "no row for state 2, action 'be'"),
        ("features", "state,x\n2,1\n5,1\n2,3", "line 4: state 2 already has a row, line 2"),
        ("features", "state,x\n2,1\n5,1\n6,1", "line 4: unknown state 6"),
        ("features", "state,x,y\n2,1,1\n5,1,l", "line 3: 'y' is 'l'"),
        ("features", "state,x,y\n2,1,1 km\n5,1,2 km", "line 2: 'y' is '1 km'"),
        ("features", "state,x\n2,a\n5,b", "no column of numbers"),
        ("initial", "state,probability\n2,0.5", "sum to 0.5"),
        ("initial", "state,probability\nhome,1", "line 2: unknown state 'home'"),
    ],
)
def test_faults_name_the_file_and_place(model, table, text, message):
    with pytest.raises(InputError, match=message) as error:
        model(**{table: text})
    assert f"{table}.csv" in str(error.value)


def estimated(states, actions, ended=False, **tables):
    episode = {"observations": states, "actions": actions, "terminated": [ended] * len(actions)}
    return load_model(discount=0.9, demos=load_demos([episode]), **tables)


def test_unseen_pairs_reset_or_stay():
    mdp = estimated([0, 0, 1, 0, 1, 2, 0, 1, 2, 3], list("kkrkkrkkk"))
    assert isinstance(mdp, EstimatedMDP)
    assert mdp.available.all()
    assert mdp.unseen_pairs == 3
    keep, reset = (mdp.transitions[action::2].toarray().tolist() for action in (0, 1))
    assert keep == [[0.25, 0.75, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 1]]
    assert reset == [[1, 0, 0, 0]] * 4


def test_only_a_terminated_episode_makes_a_state_terminal():
    assert estimated([3, 4], ["a"]).terminal.tolist() == [False, False]
    assert estimated([3, 4], ["a"], ended=True).terminal.tolist() == [False, True]
    assert estimated([3, 4, 3], ["a", "a"], ended=True).terminal.tolist() == [False, False]
    mdp = estimated([3, 4], ["a", "a"], ended=True)
    assert mdp.states.values.tolist() == [3, 4, -1]
    assert mdp.transitions.toarray().tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]


def stopping(episodes, **columns):
    rows = [
        (episode, state, action)
        for episode in range(episodes)
        for state, action in [(0, "wait"), (1, "wait"), (episode % 2, "stop")]
    ]
    log = pl.DataFrame(rows, ["episode", "state", "action"], orient="row").with_columns(**columns)
    return load_model(discount=0.9, demos=load_demos(log))


def test_an_action_that_is_always_last_ends_the_episode():
    with pytest.warns(UserWarning, match="'stop' is taken 10 times.*taken to end the episode"):
        inferred = stopping(10)
    recorded = stopping(10, terminated=pl.col("action") == "stop")
    assert inferred.terminal.tolist() == [False, False, True]
    np.testing.assert_array_equal(inferred.transitions.toarray(), recorded.transitions.toarray())


@pytest.mark.parametrize(("episodes", "columns"), [(2, {}), (10, {"terminated": 0})])
def test_an_ending_that_is_doubtful_or_denied_is_refused(episodes, columns):
    with pytest.raises(InputError, match=r"outcome is unknown.*'terminated' column"):
        stopping(episodes, **columns)


def test_a_rare_last_action_may_be_recorded_as_cut_off():
    assert not stopping(2, terminated=0).terminal.any()


def test_features_may_cover_more_states_than_the_log():
    mdp = estimated([3, 4], ["a"], features=pl.DataFrame({"state": [2, 3, 4], "x": [7, 8, 9]}))
    assert mdp.features.dense().tolist() == [[8], [9]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[1, 2]], "cannot be estimated"),
        (([1, 2], [0, 0]), "cannot be estimated"),
        ([(np.zeros((3, 2)), [0, 0])], "one label for each state"),
    ],
)
def test_logs_that_give_no_model(source, message):
    with pytest.raises(InputError, match=message):
        load_model(discount=0.9, demos=load_demos(source))
