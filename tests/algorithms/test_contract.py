"""What every trainer promises."""

from functools import cache

import numpy as np
import pytest
import torch

import torchirl as ti
from tests.toys import short_anchored, short_ppo, short_sac
from torchirl.experiment.archive import load_tree, save_tree
from torchirl.experiment.saved import save_result


@cache
def problem(name):
    make, settings = {
        "grid": (lambda: ti.two_danger(6, expert={"noise": 0.2}), {"episodes": 200}),
        "states": (lambda: ti.two_danger(6, expert={"noise": 0.2}), {"actions": False}),
        "large": (lambda: ti.random_mdp(1500), {"episodes": 50}),
        "colours": (lambda: ti.color_grid(8), {"samples": 30}),
        "pendulum": (ti.pendulum, {"episodes": 2}),
        "square": (ti.gaussian_grid, {"episodes": 2, "actions": False}),
        "acrobot": (ti.acrobot, {"episodes": 2}),
        "cartpole": (ti.cartpole, {"episodes": 2}),
    }[name]
    task = make()
    return task, task.demonstrate(**settings)


def on(name, trainer, **settings):
    def build():
        task, demos = problem(name)
        if trainer is ti.RL:
            return ti.RL(task.env, true_reward=getattr(task, "reward", None), **settings)
        return trainer(task.env, demos, **settings)

    learner = type(settings["rl"]).__name__ if "rl" in settings else ""
    return pytest.param(build, name, id=f"{trainer.__name__}-{name}-{learner}")


TRAINERS = [
    on("grid", ti.MCE),
    on("grid", ti.MCE, optimizer="adam", max_iterations=20),
    on("large", ti.MCE),
    on("grid", ti.RobustMCE, max_iterations=40),
    on("grid", ti.RobustMCE, reward="linear"),
    on("states", ti.RobustMCE, reward="linear"),
    on("grid", ti.RL),
    *(
        on("colours", each)
        for each in (ti.LPAL, ti.ROIL, ti.ROILP, ti.ROILC, ti.TabularGAIL, ti.NBC)
    ),
    on("pendulum", ti.BC, max_iterations=4),
    on("grid", ti.BC, max_iterations=4),
    on("grid", ti.GAIL, rl=short_ppo()),
    on("grid", ti.RL, rl=short_sac()),
    *(
        on(name, trainer, rl=learner(), alpha=0.9)
        for trainer in (ti.GAIL, ti.AIRL, ti.REIRL, ti.RobustMCE, ti.RL)
        for name, learner in (("pendulum", short_ppo), ("cartpole", short_sac))
    ),
    on("cartpole", ti.RobustREIRL, rl=short_ppo()),
    on("pendulum", ti.MCE, rl=short_sac()),
    *(on("pendulum", each, rl=short_anchored()) for each in (ti.AIRL, ti.REIRL, ti.MCE, ti.RL)),
    on("square", ti.GAIL, rl=short_anchored(), inputs="state"),
    on("acrobot", ti.GAIL, rl=short_ppo()),
]


def behaviour(policy, reward, name):
    demos = problem(name)[1]
    seen = demos.observations[:200]
    outputs = [policy.act(seen), policy.act(seen, np.random.default_rng(0))]
    if isinstance(policy, ti.TabularPolicy):
        outputs.append(policy.probabilities)
    if reward is not None:
        outputs.append(reward(seen, None if demos.actions is None else demos.actions[:200]))
    return outputs


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(("build", "name"), TRAINERS)
def test_a_trainer_stopped_saved_and_resumed_equals_an_unbroken_one(build, name, tmp_path):
    unbroken = build().train()
    assert unbroken.status in ("optimal", "converged", "budget_spent")
    expected = behaviour(unbroken.policy, unbroken.reward, name)

    # Global streams are the user's, and must play no part.
    torch.manual_seed(1)
    trainer = build()
    assert trainer.result().status == "interrupted"
    for stop in sorted(
        {1, unbroken.iterations // 2, unbroken.iterations - 1, unbroken.iterations} - {0}
    ):
        while trainer.iterations < stop:
            assert all(np.isfinite(value) for value in trainer.step().values())
        trainer.result()
        save_tree(tmp_path / "state.npz", trainer.state_dict())
        trainer = build()
        trainer.load_state_dict(load_tree(tmp_path / "state.npz"))
    resumed = trainer.train()
    assert (resumed.status, resumed.iterations) == (unbroken.status, unbroken.iterations)
    assert_same(behaviour(resumed.policy, resumed.reward, name), expected)

    save_result(tmp_path, resumed, None)
    reward = None if resumed.reward is None else ti.load_reward(tmp_path)
    assert_same(behaviour(ti.load_policy(tmp_path), reward, name), expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("trainer", [ti.GAIL, ti.AIRL, ti.REIRL, ti.RobustMCE])
@pytest.mark.parametrize("learner", [short_ppo, short_sac, short_anchored])
@pytest.mark.parametrize("name", ["pendulum", "cartpole"])
def test_training_on_cuda_delivers_a_policy_for_the_cpu(trainer, learner, name):
    task, demos = problem(name)
    result = trainer(task.env, demos, rl=learner(), alpha=0.9, device="cuda").train()
    assert all(np.isfinite(part).all() for part in behaviour(result.policy, result.reward, name))
