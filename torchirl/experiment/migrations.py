"""Bringing the files of an earlier format up to date as they are read. One function a kind of file.

Format 1 is that of release 0.1.0. Its runs in `tests/fixtures/format1` must keep opening.
"""

from torchirl.core.arrays import Tree
from torchirl.experiment.archive import FORMAT
from torchirl.experiment.choices import CHOICE, TARGET, as_choice, defaults_of

_ALGORITHMS = {
    "airl": "AIRL",
    "bc": "BC",
    "gail": "GAIL",
    "lpal": "LPAL",
    "mce": "MCE",
    "nbc": "NBC",
    "reirl": "REIRL",
    "rl": "RL",
    "robust_mce": "RobustMCE",
    "robust_reirl": "RobustREIRL",
    "roil": "ROIL",
    "roil_c": "ROILC",
    "roil_p": "ROILP",
    "tabular_gail": "TabularGAIL",
}
_MODELS = ("color_grid", "driving", "gridworld", "objectworld", "random_mdp", "two_danger")
_SIMULATORS = ("acrobot", "cartpole", "gaussian_grid", "mountain_car", "pendulum")
# Where format 1 found each choice, below `torchirl`.
_FORMAT_1_TARGETS = {
    "algo": _ALGORITHMS,
    "env": {
        **{name: name for name in (*_MODELS, "recorded", "toy_text")},
        **{name: f"envs.simulated.builders.{name}" for name in _SIMULATORS},
        **{name: f"envs.simulated.mujoco.{name}" for name in ("half_cheetah", "hopper")},
        "gym": "envs.simulated.builders.gym_task",
        "tables": "envs.tabular.tables.tables",
    },
    "demos": {
        name: f"experiment.demo_sources.from_{name}" for name in ("expert", "file", "occupancy")
    },
    "reward": {"linear": "Linear", "mlp": "MLP", "saved": "load_reward"},
    "rl": {"ppo": "PPO", "sac": "SAC"},
}
_TRANSITION = ("observations", "actions", "next_observations", "terminated")


def migrate_config(config: Tree, version: int) -> Tree:
    if version == 1:
        config = {key: value for key, value in config.items() if key != "trust"}
        for group, targets in _FORMAT_1_TARGETS.items():
            spec = config.setdefault(group, {})
            for choice, target in targets.items():
                if spec.get(TARGET) == f"torchirl.{target}":
                    config[group] = as_choice(choice, spec)
        config["reward"].pop("trust", None)
        _leave_default_discounts_open(config)
    return config | {"format": FORMAT}


def migrate_record(record: Tree, version: int) -> Tree:
    if version == 1:
        return {"discount": None, "unused": [], "notes": []} | record
    return record


def migrate_checkpoint(checkpoint: Tree, version: int, config: Tree) -> Tree:
    """`checkpoint["trainer"]` is a `state_dict` of the trainer that the run's `config` names."""
    state = checkpoint["trainer"]["trainer"] if version == 1 else {}
    if "players" in state:
        _rename_learner_parts(state["players"])
        if reward := state.pop("rewards"):
            recent = reward.pop("recent")
            reward["memory"] = {
                "recent": recent and {name: recent[name] for name in _TRANSITION},
                "snapshots": reward.pop("snapshots"),
                "feature_gap": reward["memory"]["feature_gap"],
            }
            state |= reward
    return checkpoint


def migrate_policy(tree: Tree, version: int) -> Tree:
    """`tree["kind"]` names the class."""
    if version == 1 and tree["kind"] == "NeuralPolicy":
        return tree | {"form": {"network": tree["user_code"]}}
    return tree


def migrate_reward(tree: Tree, version: int, config: Tree | None, policy: Tree) -> Tree:
    """`config` and `policy` are the run's, unless the file has been taken from its folder."""
    if version == 1 and tree["kind"] == "TabularReward":
        chances = policy.get("probabilities")
        return tree | {
            "discount": _format_1_discount(config) if config else None,
            "terminal": None if chances is None else ~chances.any(axis=1),
            "pays_endings": False,
        }
    if version == 1:
        return tree | {"has_place": False, "temperature": None}
    return tree


def _rename_learner_parts(players: Tree) -> None:
    players["count"] = {"updates": players.pop("updates")}
    for learner in (players["player"], players["opponent"]):
        if replay := learner and learner.get("replay"):
            replay["samples"], replay["is_own"] = replay.pop("moves"), replay.pop("own")


def _leave_default_discounts_open(config: Tree) -> None:
    """Format 1 wrote out two defaults that null may stand for now."""
    env, rl = config["env"], config["rl"]
    # A what-if of format 1 planned at its own discount, where null would take the fit's.
    is_plain = env.get(CHOICE) == "tables" and config["reward"].get(CHOICE) != "saved"
    if is_plain and env.get("discount") == 0.99:
        env["discount"] = defaults_of("env", "tables")["discount"]
    if CHOICE in rl and rl.get("discount") == 0.97:
        rl["discount"] = defaults_of("rl", rl[CHOICE])["discount"]


def _format_1_discount(config: Tree) -> float | None:
    env = config["env"]
    is_open = env.get(CHOICE) == "tables" and env.get("discount") is None
    return 0.99 if is_open else env.get("discount")
