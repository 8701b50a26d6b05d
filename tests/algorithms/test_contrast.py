import pytest
import torch
from numpy.testing import assert_allclose

import torchirl as ti
from tests.toys import short_ppo


@pytest.mark.parametrize("make", [ti.GAIL, ti.AIRL, ti.MCE])
@torch.no_grad()
def test_a_verdicts_gradients_are_those_of_its_loss(make):
    task = ti.cartpole()
    trainer = make(task.env, task.demonstrate(episodes=2), rl=short_ppo())
    learner = trainer._rewards
    played = trainer._collector.collect(30, trainer._players.policy).flat()
    assert played.terminated.any()
    shown = learner._expert.steps.take(slice(len(played.own)))
    rewards = torch.linspace(-3, 2, 2 * len(played.own))[:, None]
    slopes = learner._judge(rewards, shown, played).slopes
    # Of the reward network, to which nothing was added, and of AIRL's potential.
    gradient, values = learner._optimiser._gradient.clone(), learner._optimiser.values

    def slope_along(point, direction):
        losses = []
        for step in (1e-2, -2e-2):
            point += step * direction / direction.norm()
            losses.append(learner._judge(rewards, shown, played).loss)
        return (losses[0] - losses[1]) / 2e-2

    assert_allclose(slope_along(rewards, slopes), slopes.norm(), rtol=0.01)
    assert gradient.any() == (make is ti.AIRL)
    if make is ti.AIRL:
        assert_allclose(slope_along(values, gradient), gradient.norm(), rtol=0.02)
