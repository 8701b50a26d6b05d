import runpy
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from torchirl.data.demos import load_demos
from torchirl.data.models import load_model

PREPARE_RUST = Path(__file__).parents[2] / "scripts/prepare_rust.py"


def test_rust_s_raw_file_gives_the_published_tables(real_data, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(real_data / "rust_bus/a530875.asc"), str(tmp_path)])
    runpy.run_path(str(PREPARE_RUST), run_name="__main__")
    for name in ("decisions.csv", "transitions.csv", "features.csv"):
        assert_frame_equal(pl.read_csv(tmp_path / name), pl.read_csv(real_data / "rust_bus" / name))


def test_on_rust_s_log_a_replacement_always_resets_the_mileage(real_data):
    demos = load_demos(real_data / "rust_bus/decisions.csv", columns={"episode": "bus"})
    assert demos.lengths.tolist() == [116] * 37
    mdp = load_model(features=real_data / "rust_bus/features.csv", discount=0.9999, demos=demos)
    assert (mdp.n_states, mdp.unseen_pairs) == (78, 51)
    assert mdp.transitions[1::2].toarray()[:, 0].tolist() == [1] * 78


@pytest.mark.parametrize(("name", "count", "mean"), [("cartpole", 57, 473), ("pendulum", 56, -189)])
def test_imitation_s_experts(real_data, name, count, mean):
    demos = load_demos(real_data / f"imitation/{name}.npz")
    assert (demos.n_episodes, round(demos.recorded_return)) == (count, mean)
    assert demos.has_final.all()
