"""How good a policy is: by the true reward where there is one, and by held-out choices."""

import warnings
from functools import partial

from torchirl.core.arrays import Tree
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import TrainingError
from torchirl.core.policy import Policy
from torchirl.envs.simulated.task import SimulatedTask
from torchirl.envs.task import Scores
from torchirl.experiment.assembly import Setting
from torchirl.experiment.held_out import choice_scores
from torchirl.tabular.lp.regret import cheap_robust_regret


def score(setting: Setting, policy: Policy, seed: int, episodes: int | None = None) -> Scores:
    """`episodes` lets a simulator's test be shorter than usual."""
    demos, evaluate = setting.demos, setting.task.evaluate
    recorded_return = demos.recorded_return if isinstance(demos, Demonstrations) else None
    if isinstance(setting.task, SimulatedTask):
        longest = None
        if isinstance(demos, Demonstrations):
            longest = int((demos.sampled_from or demos).lengths.max())
        evaluate = partial(setting.task.evaluate, recorded_length=longest, episodes=episodes)
    try:
        return evaluate(policy, seed=seed, recorded_return=recorded_return)
    except TrainingError as error:
        warnings.warn(f"The policy has no score. {error}", stacklevel=1)
        return Scores()


def judge(setting: Setting, policy: Policy, seed: int) -> tuple[Scores, Tree]:
    """The scores, and further figures for the record's details."""
    figures = {}
    if (regret := cheap_robust_regret(setting.task.env, setting.demos, policy)) is not None:
        figures["robust_regret"] = regret
    if setting.held_out is not None:
        figures |= held_out_figures(setting, policy, setting.held_out)
    return score(setting, policy, seed), figures


def held_out_figures(setting: Setting, policy: Policy, demos: Demonstrations) -> Tree:
    trained_on = setting.demos if isinstance(setting.demos, Demonstrations) else None
    scores = choice_scores(setting.task.env, policy, demos, trained_on)
    return {f"held_out_{name}": value for name, value in scores.items()}
