"""What LPAL, the ROILs and their baselines promise alike."""

import subprocess
import sys
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pytest
import yaml

import torchirl as ti
from tests.oracles import random_model
from tests.tabular.lp.dense_lp import labels, random_labels
from torchirl.envs.simulated import Pendulum
from torchirl.experiment.archive import load_tree, save_tree
from torchirl.tabular.lp.highs import LinearProgram
from torchirl.train import CONFIGS

FAMILY = {
    "lpal": ti.LPAL,
    "roil": ti.ROIL,
    "roil_p": ti.ROILP,
    "roil_c": ti.ROILC,
    "tabular_gail": ti.TabularGAIL,
    "nbc": ti.NBC,
}
PLANNING = [algorithm for algorithm in FAMILY.values() if algorithm is not ti.NBC]


@pytest.fixture(scope="module")
def grid():
    task = ti.color_grid(size=17)
    return task.env, task.demonstrate(samples=100)


@pytest.mark.parametrize(
    "make",
    [
        ti.LPAL,
        partial(ti.LPAL, solver="direct"),
        partial(ti.ROIL, eta=1.5, slack=0.2),
        partial(ti.ROILP, candidates=20, keep=0.5),
        partial(ti.ROILC, candidates=8),
        ti.TabularGAIL,
    ],
)
def test_a_run_that_is_stopped_and_resumed_equals_an_unbroken_one(make, grid, tmp_path):
    unbroken, trainer = make(*grid).train(), make(*grid)
    stride = max(1, unbroken.iterations // 6)
    while trainer.status == "running":
        trainer.train(lambda _, own=trainer: own.iterations % stride == 0)
        save_tree(tmp_path / "state.npz", trainer.state_dict())
        trainer = make(*grid)
        trainer.load_state_dict(load_tree(tmp_path / "state.npz"))
    resumed = trainer.result()
    np.testing.assert_array_equal(resumed.policy.probabilities, unbroken.policy.probabilities)
    for name in ("status", "iterations", "objective", "gap", "details"):
        assert getattr(resumed, name) == getattr(unbroken, name)


@pytest.mark.parametrize("make", [ti.ROIL, partial(ti.ROILC, candidates=6)])
def test_neither_a_second_core_nor_a_stop_within_a_group_of_plans_changes_a_result(make, cores):
    task = ti.color_grid(size=72)
    problem = task.env, task.demonstrate(samples=300)
    cores(1)
    alone = make(*problem).train()
    cores(2)
    stopped, resumed = make(*problem), make(*problem)
    stopped.train(lambda _: stopped.iterations == 2)
    resumed.load_state_dict(stopped.state_dict())
    shared = resumed.train()
    assert (shared.status, shared.iterations) == ("optimal", alone.iterations)
    np.testing.assert_array_equal(shared.policy.probabilities, alone.policy.probabilities)


def test_a_solver_failure_is_named_and_training_can_go_on(grid, monkeypatch):
    trainer = ti.ROIL(*grid)
    with monkeypatch.context() as patch:
        patch.setattr(LinearProgram, "_run", lambda _: False)
        with pytest.raises(ti.TrainingError, match="HiGHS did not solve"):
            trainer.train()
    assert trainer.result().status == "interrupted"
    assert trainer.train().objective == ti.ROIL(*grid).train().objective


@pytest.mark.parametrize("algorithm", PLANNING)
def test_a_spent_budget_is_not_called_optimal(algorithm, grid):
    result = algorithm(*grid, max_iterations=1).train()
    assert (result.status, result.iterations) == ("budget_spent", 1)
    np.testing.assert_allclose(result.policy.probabilities.sum(axis=1), 1)


def test_labels_that_disagree_select_the_stochastic_form():
    mdp, demos = ti.color_grid(size=4).env, labels([5] * 100, [0] * 70 + [1] * 30)
    result = ti.ROIL(mdp, demos).train()
    assert result.details["disagreeing_states"] == 1
    assert "the stochastic form was chosen" in result.warnings[0]
    assert not ti.ROIL(mdp, demos, slack=0.5).train().warnings
    np.testing.assert_allclose(result.policy.probabilities[5], [0.7, 0.3, 0, 0], atol=0.05 + 1e-9)


def test_one_mistaken_label_costs_roil_little():
    task = ti.driving(size=12)
    demos = task.demonstrate(samples=300, off_policy=True)
    actions = demos.actions.copy()
    step = (demos.observations == np.bincount(demos.observations).argmax()).argmax()
    actions[step] = (actions[step] + 1) % task.env.n_actions
    result = ti.ROIL(task.env, replace(demos, actions=actions)).train()
    assert task.evaluate(result.policy).score > 0.95


def test_nbc_copies_frequencies_and_is_uniform_elsewhere():
    result = ti.NBC(ti.gridworld(size=3).env, labels([4, 4, 4, 4, 8], [0, 0, 0, 2, 2])).train()
    expected = [[0.75, 0, 0.25, 0], [0, 0, 1, 0], [0, 0.5, 0.5, 0]]
    np.testing.assert_array_equal(result.policy.probabilities[[4, 8, 2]], expected)


@pytest.mark.parametrize("solver", ["columns", "direct"])
def test_states_that_are_never_reached_get_the_cloned_policy(solver):
    mdp = ti.TabularMDP(np.eye(3)[[[0, 0], [0, 1], [0, 2]]], 0.9, start=[1, 0, 0])
    result = ti.LPAL(mdp, labels([1], [1]), solver=solver).train()
    np.testing.assert_array_equal(result.policy.probabilities[1:], [[0, 1], [0.5, 0.5]])


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize("algorithm", [ti.LPAL, ti.ROIL, partial(ti.ROIL, eta=1.5), ti.ROILC])
def test_an_exact_occupancy_gives_the_experts_return(algorithm, temperature):
    task = ti.random_mdp(size=30, features=4, expert_temperature=temperature)
    result = algorithm(task.env, task.expert_occupancy()).train()
    assert result.status == "optimal"
    assert task.evaluate(result.policy).score == pytest.approx(1, abs=1e-6)


def test_many_features_go_to_the_direct_lp():
    task = ti.gridworld(size=8)
    demos = task.demonstrate(samples=100)
    result = ti.ROIL(task.env, demos).train()
    assert result.details["solver"] == "direct"
    assert result.objective == pytest.approx(ti.robust_regret(task.env, demos, result.policy))


@pytest.mark.parametrize("algorithm", FAMILY.values())
def test_simulators_and_states_alone_are_refused(algorithm, grid):
    mdp, demos = grid
    with pytest.raises(ti.InputError, match="needs a tabular model"):
        algorithm(Pendulum(), demos)
    with pytest.raises(ti.InputError, match="needs the expert's actions"):
        algorithm(mdp, demos.without_actions())


@pytest.mark.parametrize("algorithm", PLANNING)
def test_endless_episodes_are_refused_at_discount_1(algorithm):
    transitions = [[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [0, 0, 1]], [[0, 0, 0], [0, 0, 0]]]
    with pytest.raises(ti.InputError, match="unbounded"):
        algorithm(ti.TabularMDP(transitions, 1.0), labels([1], [0]))


@pytest.mark.parametrize(
    ("algorithm", "settings", "message"),
    [
        (ti.ROIL, {"eta": 0.9}, "set of consistent experts empty"),
        (ti.ROIL, {"slack": -1}, "slack must be"),
        (ti.LPAL, {"solver": "gurobi"}, "auto, columns, direct"),
        (ti.LPAL, {"tolerance": "tight"}, "tolerance must be"),
        (ti.ROILP, {"keep": 0}, "keep must be"),
        (ti.ROILC, {"candidates": 0.5}, "candidates must be"),
        (ti.TabularGAIL, {"entropy": -1}, "entropy must be"),
    ],
)
def test_bad_settings_are_named(algorithm, settings, message):
    mdp = random_model(0)
    with pytest.raises(ti.InputError, match=message):
        algorithm(mdp, random_labels(mdp, 0), **settings)


@pytest.mark.parametrize("name", FAMILY)
def test_yaml_and_python_defaults_are_equal(name):
    settings = yaml.safe_load((CONFIGS / "algo" / f"{name}.yaml").read_text())["algo"]
    assert getattr(ti, settings.pop("_target_").removeprefix("torchirl.")) is FAMILY[name]
    given = {"env", "demos", "seed"}
    assert settings == {f.name: f.default for f in fields(FAMILY[name]) if f.name not in given}


def test_the_command_reports_roils_objective_as_its_robust_regret(train):
    record = train("algo=roil", "env.size=10", "demos.samples=100", "demos.off_policy=true")
    assert (record["env"], record["status"]) == ("color_grid", "optimal")
    assert record["details"]["robust_regret"] == pytest.approx(record["objective"])


def test_the_command_gives_random_mdp_an_optimal_expert(train):
    record = train("algo=roil_c", "env=random_mdp", "env.features=20", "demos.samples=1000")
    assert record["score"] >= 0.95
    assert record["details"]["disagreeing_states"] == 0


def test_users_tables_and_scattered_labels(train, tmp_path):
    moves = ["home,up,good", "home,down,bad", "good,stay,good", "bad,stay,bad"]
    files = {
        "transitions": ["state,action,next_state,probability", *(f"{m},1" for m in moves)],
        "features": ["state,worth", "home,0", "good,1", "bad,-1"],
        "initial": ["state,probability", "home,1"],
        "labels": ["episode,state,action", "0,good,stay", "1,bad,stay"],
    }
    for name, lines in files.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    model = [f"env.{name}={name}.csv" for name in ("transitions", "features", "initial")]
    record = train("algo=roil", "env=tables", *model, "demos=file", "demos.path=labels.csv")
    assert record["objective"] == pytest.approx(0.99 / 0.01)


def test_an_lp_never_imports_torch():
    code = (
        "import sys, torchirl as ti; task = ti.color_grid(size=5); "
        "ti.ROILC(task.env, task.demonstrate(samples=9)).train(); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
