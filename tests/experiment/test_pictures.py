import io
import json
import warnings
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.plugins.hparams import metadata

import torchirl as ti
from torchirl.envs.tabular.task import TabularTask
from torchirl.experiment.assembly import Setting
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.pictures import overview as pictures
from torchirl.experiment.pictures.grids import block_means, mean_moves
from torchirl.experiment.run import run


def drawn(task, demos, result, rows=()):
    """The axes of each panel, by title."""
    found = {}
    for panel in pictures.overview_panels(Setting(task, demos, None), result, list(rows)):
        panel(axes := Figure().add_subplot())
        found[axes.get_title()] = axes
    return found


def test_a_grid_shows_rewards_visits_weights_and_curves():
    task, rows = ti.two_danger(), []
    demos = task.demonstrate(episodes=200)
    result = ti.MCE(task.env, demos).train(rows.append)
    panels = drawn(task, demos, result, rows)

    def image(title):
        return np.ravel(panels[title].images[0].get_array())

    np.testing.assert_allclose(image("True reward"), task.reward[:, 0])
    np.testing.assert_allclose(image("Recovered reward"), result.reward.values)
    exact = task.expert_occupancy(actions=False).values
    for title in ("Demonstrated visits", "Policy and its visits"):
        np.testing.assert_allclose(image(title)[1:], exact[1:], atol=0.15)
    arrows = panels["Policy and its visits"].collections[0]
    assert arrows.U[5] < -0.5 and arrows.V[50] < -0.5  # Left along the top, and up the left edge.
    (low, _), (high, _) = panels["Weights, with 95% intervals"].collections[1].get_segments()[0]
    assert (low + high) / 2 == pytest.approx(result.weights["upper_interior"])
    assert (high - low) / 2 == pytest.approx(1.96 * result.std_errors["upper_interior"])
    assert list(panels["Loss"].lines[0].get_ydata()) == [row["loss"] for row in rows]


def test_a_large_grid_is_averaged_in_blocks():
    image = block_means(np.repeat(np.arange(250.0), 40), (250, 40))
    assert image.shape == (84, 40)
    assert list(image[[0, 1, -1], 0]) == [1, 4, 249]


def test_a_move_round_the_edge_is_a_short_arrow():
    mdp = ti.driving(size=8, noise=0).env
    right = np.tile([0.0, 0, 1], (64, 1))
    np.testing.assert_allclose(
        mean_moves(mdp, right, np.array([3, 19]), (8, 8)), [[-1, -1], [1, 1]]
    )


def test_the_chebyshev_square_is_the_least_that_holds_the_consistent_experts():
    task = ti.random_mdp(size=12, features=2, expert_temperature=0)
    demos = task.demonstrate(samples=8)
    result = ti.ROIL(task.env, demos).train()
    _, consistent, square = drawn(task, demos, result)["Expected features"].patches
    assert square.get_width() / 2 == pytest.approx(result.objective)
    assert np.ptp(consistent.get_xy(), axis=0).max() == pytest.approx(square.get_width())


def test_episodes_are_drawn_over_a_plane_of_rewards():
    task = ti.gaussian_grid()
    result = ti.Result(
        policy=task.expert,
        reward=lambda observations, *_: observations[:, 0],
        status=ti.Status.CONVERGED,
        iterations=0,
        seconds=0,
    )
    true, recovered = drawn(task, task.demonstrate(episodes=2), result).values()
    assert true.images[0].get_array()[30, 30] < -70
    np.testing.assert_allclose(
        recovered.images[0].get_array()[0], np.linspace(-1, 1, 60), atol=1e-6
    )
    assert [tuple(line.get_xydata()[0]) for line in true.lines] == [(-1, 1), (-1, 1)]


def test_a_logs_rates_are_drawn_and_its_labels_stay_text():
    labels = {"actions": ["$x^$", "交換\n_$\\oops$"], "feature_names": ["<script>=1+1 $_$ नमस्ते"]}
    mdp = ti.TabularMDP(np.full((2, 2, 2), 0.5), 0.9, features=[[[0], [1]], [[0], [2]]], **labels)
    states, actions = [0, 0, 0, 0, 1, 1], np.array(labels["actions"])[[0, 0, 0, 1, 0, 0]]
    demos = replace(
        ti.Demonstrations.from_episodes([states], [[0, 0, 0, 1, 0, 0]]), action_labels=actions[2:4]
    )
    task, result = TabularTask(mdp, mdp, mdp, None), ti.MCE(mdp, demos).train()
    rates = next(iter(drawn(task, demos, result).values()))
    assert rates.collections[0].get_offsets().tolist() == [[0, 0.25], [1, 0]]
    np.testing.assert_allclose(rates.lines[0].get_ydata(), result.policy.probabilities[:, 1])
    with warnings.catch_warnings(action="error"):
        png = pictures.overview(Setting(task, demos, None), result, [])
    assert Image.open(io.BytesIO(png)).size == (740, 340)


def test_a_run_logs_its_picture_and_settings_and_survives_a_failed_picture(
    train, tmp_path, monkeypatch
):
    record = train("algo=mce", "demos.episodes=20")
    (events,) = (tmp_path / "run").glob("events.*")
    loader = LegacyEventFileLoader(str(events))
    logged = {value.tag: value for event in loader.Load() for value in event.summary.value}
    png = (tmp_path / "run/overview.png").read_bytes()
    assert logged["overview"].image.encoded_image_string == png
    content = logged[metadata.SESSION_START_INFO_TAG].metadata.plugin_data.content
    settings = metadata.parse_session_start_info_plugin_data(content).hparams
    assert (settings["algo"].string_value, settings["demos.episodes"].number_value) == ("mce", 20)

    config = RunFolder(tmp_path / "run").config()
    monkeypatch.setattr(pictures, "render", lambda *_: 1 / 0)
    with pytest.warns(UserWarning, match="its picture failed: ZeroDivisionError"):
        run(config, RunFolder(tmp_path / "broken"))
    assert json.loads((tmp_path / "broken/result.json").read_text())["score"] == record["score"]
    with warnings.catch_warnings(action="error", category=UserWarning):
        run(config | {"pictures": False}, RunFolder(tmp_path / "plain"))
