"""What has no role is reported, and refused where it could change the reading."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from torchirl.core.errors import InputError
from torchirl.data.demos import load_demos

ROWS = np.arange(48)
EPISODE, STEP = np.divmod(ROWS, 8)
LOG = {"episode": EPISODE, "state": ROWS * 5 % 7, "action": ROWS % 5 % 2}
SHUFFLED = np.random.default_rng(0).permutation(48)
PANEL = {"who": EPISODE[SHUFFLED], "month": STEP[SHUFFLED], "state": ROWS, "action": ROWS % 2}
FORMS = pytest.mark.parametrize("form", [dict, pl.DataFrame])


def without(name):
    return {key: values for key, values in LOG.items() if key != name}


@FORMS
def test_harmless_columns_are_listed(form):
    extras = {"price": np.sin(ROWS), "region": EPISODE % 2, "index": ROWS, "rain": ROWS % 3 == 0}
    demos = load_demos(form(LOG | extras))
    assert (demos.unused, demos.notes) == (tuple(extras), ())
    assert demos.first(2).subsampled(2).unused == tuple(extras)


@FORMS
@pytest.mark.parametrize(
    ("log", "name", "remedy"),
    [
        (LOG | {"weight": EPISODE + 1}, "weight", "sampling weight"),
        (LOG | {"SurveyWeight": EPISODE + 0.5}, "SurveyWeight", "sampling weight"),
        (LOG | {"count": EPISODE + 1}, "count", "sampling weight"),
        (LOG | {"wave": -STEP}, "wave", "time=wave"),
        (LOG | {"wave": STEP * 3 % 8}, "wave", "time=wave"),
        (LOG | {"seen": np.datetime64("2024-01-01") - STEP // 2}, "seen", "add a column 'time'"),
        (LOG | {"step": STEP % 4}, "step", "add a column 'time'"),
        (LOG | {"month": np.array(["Mai", "Juni"])[ROWS % 2]}, "month", "not read"),
        (LOG | {"game_over": STEP == 3}, "game_over", "done=game_over"),
        (LOG | {"alive": STEP != 3}, "alive", "not_done=alive"),
        (without("episode") | {"masks": 1.0 * (STEP != 7)}, "masks", "not_done=masks"),
        (without("episode") | {"kind": ROWS**2 % 5}, "kind", "episode=none.*episode=kind"),
        (LOG | {"ended": ROWS == 7}, "ended", "terminated=ended"),
        (LOG | {"censored": (STEP == 7) & (EPISODE > 0)}, "censored", "truncated=censored"),
        (LOG | {"ipw": EPISODE + 0.5}, "ipw", "sampling weight"),
        (LOG | {"loss_mask": STEP < 5}, "loss_mask", "valid=loss_mask"),
        (LOG | {"episode": EPISODE % 3, "site": EPISODE // 3}, "site", r"episode=\[site,episode\]"),
        (without("episode") | {"done": ROWS > 45, "lane": ROWS % 2}, "lane", "episode=lane"),
        (without("action") | {"what": LOG["action"]}, "what", "action=what"),
    ],
)
def test_what_could_change_the_reading_is_refused_until_it_is_ignored(form, log, name, remedy):
    with pytest.raises(InputError, match=f"'{name}' .*{remedy}.*demos.columns.ignore={name}"):
        load_demos(form(log))
    assert load_demos(form(log), columns={"ignore": name}).unused == (name,)


@FORMS
def test_a_calendar_that_goes_round_is_never_sorted_by_its_months(form):
    year, month = np.divmod(STEP + 9, 12)
    in_order = load_demos(form(LOG | {"month": month + 1}))
    assert in_order.observations.tolist() == LOG["state"].tolist()
    dated = LOG | {"year": year + 2020, "month": month + 1}
    backwards = form({name: values[::-1] for name, values in dated.items()})
    with pytest.raises(InputError, match=r"time=\[year,month\]"):
        load_demos(backwards)
    demos = load_demos(backwards, columns={"time": ["year", "month"]})
    assert demos.observations.tolist() == LOG["state"].tolist()


@pytest.mark.parametrize(
    "form", ["%d %b %Y", "%d%b%Y", "%B %-d, %Y", "%-d-%b-%Y 08:30", "%b-%Y", "%B %Y", "%YQ%q", "%b"]
)
def test_dates_with_the_months_name_order_the_rows(form):
    dates = pl.date_range(date(2023, 1, 5), date(2023, 12, 5), "3mo", eager=True)
    log = pl.DataFrame(
        {"episode": 1, "state": range(4), "action": 0, "date": dates.dt.strftime(form)}
    )
    assert load_demos(log.reverse()).observations.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("times", "lengths"),
    [
        ("202311 202312 202401 202402 202403", [5]),
        ("202311 202312 202402 202403 202404", [2, 3]),
        ("20240130 20240131 20240201 20240202 20240205", [5]),
        ("2023-11 2023-12 2024-02 2024-03 2024-04", [2, 3]),
        ("2024-01-04 2024-01-05 2024-01-08 2024-01-09 2024-01-10", [5]),
        ("2024-01-05 2024-01-06 2024-01-07 2024-01-09 2024-01-10", [3, 2]),
        ("0.1 0.2 0.4 0.5 0.6", [2, 3]),
    ],
)
def test_only_a_missing_step_splits_an_episode(write, times, lengths):
    rows = "".join(f"1,{time},0,0\n" for time in times.split())
    demos = load_demos(write(f"episode,time,state,action\n{rows}"))
    assert demos.lengths.tolist() == lengths
    assert len(demos.notes) == len(lengths) - 1


def test_ids_that_are_equal_only_as_numbers_stay_apart(write):
    rows = "".join(f"1.{trial},{step},0\n" for trial in range(1, 11) for step in range(15))
    assert load_demos(write(f"episode,state,action\n{rows}")).lengths.tolist() == [15] * 10
    with pytest.raises(InputError, match=r"both 1\.1 and 1\.10"):
        load_demos(write(f"state,episode,action\n{rows}"))


def test_a_return_is_never_dropped_in_silence(write):
    log = "episode,state,action,reward\n1,1,x,2\n1,2,x,{}\n2,1,x,4\n"
    assert load_demos(write(log.format(0))).recorded_return == 3
    assert "line 3: the reward is missing" in load_demos(write(log.format("NA"))).notes[0]
    with pytest.raises(InputError, match=r"line 3: 'reward' is '1O'.*reward=none"):
        load_demos(write(log.format("1O")))
    assert load_demos(write(log.format("1O")), columns={"reward": "none"}).unused == ("reward",)


@FORMS
def test_done_without_a_timeout_is_a_termination(form):
    demos = load_demos(form(without("episode") | {"dones": STEP == 7, "timeouts": ROWS == 15}))
    assert demos.terminated.tolist() == [True, False, True, True, True, True]


def test_padding_with_no_mark_is_refused():
    seen = np.random.default_rng(0).normal(size=(3, 9, 2))
    seen[1, 5:] = 0
    arrays = {"obs": seen, "actions": np.zeros((3, 9), int)}
    with pytest.raises(InputError, match=r"episode 1, row 8: .*padding"):
        load_demos(arrays)
    assert load_demos(arrays | {"lengths": [9, 5, 9]}).lengths.tolist() == [9, 5, 9]
    assert len(load_demos(arrays, columns={"valid": "none"})) == 27


@FORMS
def test_the_first_remedy_for_a_shuffled_panel_names_its_id(form):
    with pytest.raises(InputError, match=r"If so, set demos\.columns\.episode=who"):
        load_demos(form(PANEL))
    assert load_demos(form(PANEL), columns={"episode": "who"}).lengths.tolist() == [8] * 6
