"""The extensions in `examples/`, which use public names alone."""

import ast
import json
from pathlib import Path

import numpy as np
import pytest
import torch

import torchirl as ti
from examples.distillation import Distillation
from examples.least_squares_gail import LeastSquaresGAIL
from examples.mixture import Mixture
from tests.toys import Scaled, short_ppo, short_sac
from torchirl.experiment.saved import save_result

EXAMPLES = Path(__file__).parent.parent / "examples"
TASK = ti.pendulum()


@pytest.mark.parametrize(
    ("name", "lines"), [("least_squares_gail", 5), ("mixture", 30), ("distillation", 80)]
)
def test_an_extension_is_short_and_touches_nothing_private(name, lines):
    text = (EXAMPLES / f"{name}.py").read_text()
    assert sum(bool(line.strip()) for line in text.splitlines()) <= lines
    assert "torchirl." not in text
    used = [node.attr for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Attribute)]
    assert not [each for each in used if each.startswith("_") and each != "__init__"]


@pytest.mark.parametrize("trainer", [LeastSquaresGAIL, Distillation])
def test_a_new_method_reaches_the_expert(trainer):
    result = trainer(TASK.env, TASK.demonstrate(), rl={"steps": 80_000}).train()
    assert TASK.evaluate(result.policy).score > 0.85


def test_a_mixture_keeps_both_ways_of_an_expert_and_saves(tmp_path):
    env, rng = Scaled(), np.random.default_rng(0)
    ways = rng.choice([-0.7, 0.7], (10, 100, 1)) + rng.normal(0, 0.02, (10, 100, 1))
    demos = ti.Demonstrations.from_episodes(rng.uniform(-1, 1, (10, 100, 1)), ways)
    result = ti.BC(env, demos, distribution=Mixture, max_iterations=20).train()
    seen = demos.observations
    assert abs(abs(result.policy.act(seen)) - 0.7).mean() < 0.05
    assert (result.policy.act(seen, rng) > 0).mean() == pytest.approx(0.5, abs=0.1)

    save_result(tmp_path, result, None)
    with pytest.raises(ti.InputError, match="trust"):
        ti.load_policy(tmp_path)
    assert np.array_equal(ti.load_policy(tmp_path, trust=True).act(seen), result.policy.act(seen))
    ti.export_policy(result.policy, tmp_path / "policy.pt2")
    exported = torch.export.load(tmp_path / "policy.pt2").module()(torch.from_numpy(seen))
    np.testing.assert_allclose(exported, result.policy.act(seen), atol=1e-4)


@pytest.mark.parametrize("learner", [short_ppo, short_sac])
def test_a_mixture_trains_with_each_learner(learner):
    demos = TASK.demonstrate(episodes=1)
    policy = ti.GAIL(TASK.env, demos, rl=learner(distribution=Mixture)).train().policy
    assert isinstance(policy.head, Mixture)
    assert policy.log_prob(demos.observations, demos.actions).isfinite().all()


def test_a_new_trainer_runs_from_a_config_folder_and_goes_on(cli, tmp_path):
    options = ["--config-dir", EXAMPLES / "conf", "algo=distillation", "pictures=false"]
    cli("train", *options, "env.test_episodes=2", "rl.steps=4000", "hydra.run.dir=run")
    cli("train", "resume=run", "rl.steps=8000", "trust=true")
    assert json.loads((tmp_path / "run" / "result.json").read_text())["iterations"] == 3
    assert "distillation_loss" in (tmp_path / "run" / "metrics.csv").read_text()
    assert ti.load_policy(tmp_path / "run").act(np.eye(3)).shape == (3, 1)


def test_a_new_trainer_resumes_exactly():
    demos = TASK.demonstrate(episodes=1)
    unbroken, stopped, resumed = (Distillation(TASK.env, demos, rl=short_ppo()) for _ in range(3))
    stopped.step()
    resumed.load_state_dict(stopped.state_dict())
    first, second = (each.train().policy.act(np.eye(3)) for each in (unbroken, resumed))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("base", [ti.MCE, ti.RobustMCE, ti.RL])
@pytest.mark.parametrize("is_tabular", [True, False])
def test_a_subclass_keeps_its_type_and_its_overrides(base, is_tabular):
    class Counting(base):
        def advance(self):
            self.log(calls=self.iterations + 1)
            return super().advance()

    task = ti.two_danger(4) if is_tabular else TASK
    given = [] if base is ti.RL else [task.demonstrate(episodes=2)]
    settings = {} if is_tabular else {"rl": short_ppo()}
    if base is ti.RL and is_tabular:
        settings["true_reward"] = task.reward
    trainer = Counting(task.env, *given, **settings)
    assert type(trainer) is Counting
    assert trainer.step()["calls"] == 1
