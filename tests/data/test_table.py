import io

import numpy as np
import polars as pl
import pytest

from torchirl.core.errors import InputError
from torchirl.data.table import name_key, read_table
from torchirl.data.writing import write_csv

CLEAN = "state,action,unit_cost\n12,keep,0.5\n3,sell,-1.25\n"
FILLER = "1,keep,1\n" * 150  # pushes what follows past the rows from which types are guessed


def read(path):
    return read_table(path, "test", lambda name: name_key(name) in ("state", "action"))


def labels(table, name):
    (column,) = table.full_labels(table.require(name))
    return (column.values if column.labels is None else column.labels[column.values]).tolist()


def contents(path):
    table = read(path)
    costs = table.full_numbers(table.require("unit_cost")).tolist()
    return labels(table, "state"), labels(table, "action"), costs


MESSY = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("-1.25", '"-1,25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("5\n3", "5\r3"),
    "header": CLEAN.replace("state,action,unit_cost", " STATE,Action ,Unit Cost"),
    "title": 'Costs by state and action, 5" pipes\nsep=,\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n , ,\n") + ",,\n",
    "padding": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("5\n", "5,\n"),
    "extra columns": ",note," + CLEAN.replace("\n", '\n0,"a, b",', 2),
    "12.0": CLEAN.replace("12,", "12.0,"),
    "12,0": CLEAN.replace(",", ";").replace(".", ",").replace("12;", "12,0;"),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("text", MESSY.values(), ids=MESSY)
def test_messy_files_give_the_clean_result(write, text):
    assert contents(write(text, "[a] b.CSV")) == ([12, 3], ["keep", "sell"], [0.5, -1.25])


def test_a_late_row_may_change_a_column_s_type(write):
    states, _, costs = contents(write(f"{CLEAN}{FILLER}5000000000,keep,2\n"))
    assert (states[-1], costs[-1]) == (5_000_000_000, 2)
    states, _, _ = contents(write(f"{CLEAN}{FILLER}7.0,keep,2\ngoal,keep,2\n"))
    assert states[-3:] == ["1", "7", "goal"]


@pytest.mark.parametrize("states", [["007", "7"], ["1,1", "1,10"], ["0-9", "10+", "5"]])
def test_labels_that_only_resemble_numbers_stay_text(write, states):
    assert labels(read(write("state;x\n" + "".join(f"{s};1\n" for s in states))), "state") == states


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("state,action,unit_cost\n", "no rows"),
        ("state,action,action\n1,2,3", "line 1: 2 columns are named 'action'"),
        (CLEAN.replace(".", ","), "line 2: there are more cells"),
        (f"{CLEAN}{FILLER}1,keep,1,5", "line 154: there are more cells"),
        (f"{CLEAN}{FILLER}1,keep,1O", "line 154: 'unit_cost' is '1O'"),
        (f'{CLEAN}1,5" pipe,1\n1,x,1', "line 4: a quotation mark"),
        (f"{CLEAN}1,keep,inf", "line 4: 'unit_cost' is 'inf'"),
        (f"{CLEAN}1,keep,#DIV/0!", "line 4: 'unit_cost' has no value"),
        (f'{CLEAN}1,keep,"1,234"', "line 4: 'unit_cost' is '1,234'"),
        (f'{CLEAN}"1,200",keep,1', "line 4: 'state' is '1,200'"),
        ("state;action;unit_cost\n1;a;0,5\n2;a;1.234", "line 3: 'unit_cost' is '1.234'"),
        ("state;action;unit_cost\n1;a;5\n1.200;a;1", "line 3: 'state' is '1.200'"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        contents(write(text))


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_other_encodings_are_refused(tmp_path, encoding):
    (tmp_path / "t.csv").write_text(f"{CLEAN}{FILLER * 10}1,é,1\n", encoding=encoding)
    with pytest.raises(InputError, match="UTF-8"):
        read(tmp_path / "t.csv")


def test_what_is_no_file_is_refused(tmp_path):
    for source, message in [(tmp_path / "x", "no file"), (tmp_path, "Cannot read"), (3, "path")]:
        with pytest.raises(InputError, match=message):
            read(source)


def test_written_text_is_never_a_formula():
    file = io.BytesIO()
    write_csv(file, {"@name": np.array(["=1+1", "-x", "a"]), "n": np.array([-1, 0.5, 3])})
    assert file.getvalue() == b"'@name,n\n'=1+1,-1.0\n'-x,0.5\na,3.0\n"


def test_written_labels_are_read_back(tmp_path):
    states = ["=A1", "+x", "-1", "@a", "'=b", "'c", "NA", 'a,"b"', "two\nlines", "é", "007"]
    write_csv(tmp_path / "t.csv", {"state": np.array(states), "-n": np.arange(len(states))})
    table = read(tmp_path / "t.csv")
    assert labels(table, "state") == states
    assert labels(table, "-n") == list(range(len(states)))


@pytest.mark.parametrize("name", ["^a$", "^($", "^state$", "*"])
@pytest.mark.parametrize("cell", ["1", "x", '"x"'])
def test_a_column_name_that_polars_takes_for_a_pattern_is_refused(write, name, cell):
    frame = pl.DataFrame({"state": [1], name: [cell]})
    for source in (write(f"state,{name}\n1,{cell}\n"), frame):
        with pytest.raises(InputError, match="would be read as a pattern"):
            read(source)
