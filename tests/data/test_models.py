import polars as pl
import pytest

from torchirl.core.errors import InputError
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


@pytest.mark.parametrize("row", ["1000000000000,,7", "1000000000000,go,7"])
def test_one_row_gives_a_terminal_state_its_features_and_reward(model, write, row):
    rows = f"5,go,1\n2,go,3\n2,be,5\n{row}"
    mdp = model(features=f"state,action,x\n{rows}")
    assert mdp.terminal_values(mdp.features.reward([1])).tolist() == [0, 0, 7]
    rewards = load_rewards(write(f"state,action,reward\n{rows}"), mdp)
    assert mdp.terminal_values(rewards).tolist() == [0, 0, 7]
