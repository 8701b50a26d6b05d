"""How good a policy is: by the true reward where there is one, and by held-out choices."""

from torchirl.core.arrays import Tree
from torchirl.core.policy import Policy
from torchirl.envs.task import Scores
from torchirl.experiment.assembly import Setting
from torchirl.tabular.lp.regret import cheap_robust_regret


def judge(setting: Setting, policy: Policy, seed: int) -> tuple[Scores, Tree]:
    """The scores, and further figures for the record's details."""
    recorded_return = getattr(setting.demos, "recorded_return", None)
    scores = setting.task.evaluate(policy, seed=seed, recorded_return=recorded_return)
    figures = {}
    if (unseen := getattr(setting.task.env, "unseen_pairs", None)) is not None:
        figures["unseen_pairs"] = unseen
    if (regret := cheap_robust_regret(setting.task.env, setting.demos, policy)) is not None:
        figures["robust_regret"] = regret
    return scores, figures
