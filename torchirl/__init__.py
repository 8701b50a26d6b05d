"""Imitation learning and inverse reinforcement learning.

Names load on first use, so exact tabular work never waits for torch.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "algorithms.base.adapter": ["EnvAdapter"],
    "algorithms.base.adversarial": ["AdversarialTrainer"],
    "algorithms.base.deep": ["DeepTrainer"],
    "algorithms.base.expert": ["ExpertBatches"],
    "algorithms.base.imitation": ["ImitationTrainer"],
    "algorithms.base.online": ["OnlineTrainer"],
    "algorithms.deep.airl": ["AIRL"],
    "algorithms.deep.bc": ["BC"],
    "algorithms.deep.gail": ["GAIL"],
    "algorithms.deep.mce": ["SampledMCE"],
    "algorithms.deep.reirl": ["REIRL", "RobustREIRL"],
    "algorithms.tabular.lpal": ["LPAL"],
    "algorithms.tabular.rl": ["RL"],
    "models.distributions": ["ActionDistribution", "Categorical", "Continuous", "Gaussian"],
    "models.encoder": ["Encoder"],
    "models.perceptron": ["Perceptron"],
    "models.policy": ["NeuralPolicy"],
    "models.reward": ["NeuralReward"],
    "rl.batch": ["Batch", "Rewards", "Rollout"],
    "rl.collector": ["Collector"],
    "rl.learner": ["Role"],
    "rl.ppo": ["PPO"],
    "rl.replay": ["Replay"],
    "rl.sac": ["AnchoredSAC", "SAC"],
    "core.seeds": ["random_stream"],
    "core.env": ["Env"],
    "envs.mismatch": ["Mismatch", "measure_mismatch"],
    "envs.simulated": ["as_env"],
    "envs.simulated.adapters.physics": ["HasPhysics", "HasState"],
    "envs.simulated.builders": [
        "acrobot",
        "cartpole",
        "gaussian_grid",
        "gym_task",
        "mountain_car",
        "pendulum",
    ],
    "envs.simulated.mujoco": ["half_cheetah", "hopper"],
    "envs.simulated.task": ["SimulatedTask"],
    "envs.task": ["Scores"],
    "algorithms.tabular.mce": ["MCE", "RobustMCE"],
    "algorithms.tabular.nbc": ["NBC"],
    "algorithms.tabular.roil": ["ROIL"],
    "algorithms.tabular.roil_c": ["ROILC"],
    "algorithms.tabular.roil_p": ["ROILP"],
    "algorithms.tabular.tabular_gail": ["TabularGAIL"],
    "core.demonstrations": ["Demonstrations", "Occupancy"],
    "core.errors": ["InputError", "TorchIRLError", "TrainingError"],
    "core.mdp": ["TabularMDP"],
    "core.policy": ["Savable", "TabularPolicy", "TabularReward"],
    "core.reward_forms": ["Linear", "MLP"],
    "core.trainer": ["Result", "Status", "Trainer"],
    "data.demos": ["load_demos"],
    "data.models": ["load_model"],
    "envs.tabular.color_grid": ["color_grid"],
    "envs.tabular.driving": ["driving"],
    "envs.simulated.recorded": ["recorded"],
    "envs.tabular.gridworlds": ["gridworld", "objectworld", "two_danger"],
    "envs.tabular.random_mdp": ["random_mdp"],
    "envs.tabular.task": ["TabularTask"],
    "envs.tabular.toy_text": ["toy_text"],
    "experiment.export": ["export_policy"],
    "experiment.held_out": ["choice_scores"],
    "experiment.saved": ["load_policy", "load_reward"],
    "tabular.lp.regret": ["robust_regret"],
    "tabular.planning": ["Planner"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'torchirl' has no attribute {name!r}")
    return getattr(import_module(f"torchirl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
