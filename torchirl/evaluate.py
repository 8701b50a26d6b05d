"""Scores a finished run again: python -m torchirl.evaluate RUN [KEY=VALUE ...]"""

import argparse
import json
from pathlib import Path
from typing import Any

import yaml

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.core.user_code import allowing_user_code
from torchirl.experiment.assembly import Setting, build, build_setting, demo_source
from torchirl.experiment.choices import CHOICE
from torchirl.experiment.command import collect_rarely, plain_errors
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.inputs import check_unchanged, data_checksums
from torchirl.experiment.judging import held_out_figures, judge
from torchirl.experiment.record import as_json, score_fields
from torchirl.experiment.saved import load_policy
from torchirl.experiment.summary import figure_lines
from torchirl.experiment.trust import check_own_code


def evaluate(
    run: Path, changes: dict[str, Any], demos: Path | None = None, *, trust: bool = False
) -> Tree:
    """`changes` maps keys such as "env.test.mass" to values; `demos` is a file to predict."""
    config = RunFolder(run).config()
    policy = load_policy(run, trust=trust)
    seed = checks.integer("seed", changes.get("seed", config["seed"]), 0)
    with allowing_user_code(trust):
        setting = _setting(run, config, changes, trust)
        scores, figures = judge(setting, policy, seed)
        if demos is not None:
            # The file is read as the run's own was, but whole.
            source = demo_source(config) if config["demos"].get(CHOICE) == "file" else {}
            whole = {CHOICE: "file", "path": str(demos), "episodes": None, "actions": True}
            figures |= held_out_figures(setting, policy, build("demos", source | whole))
    return as_json(score_fields(scores) | figures)


def export(run: Path, path: Path, *, trust: bool = False) -> None:
    from torchirl.experiment.export import export_policy, knows_its_observations

    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    policy, env = load_policy(run, trust=trust), None
    if not knows_its_observations(policy):
        env = _setting(run, RunFolder(run).config(), {}, trust).task.env
    export_policy(policy, path, env)


def _setting(run: Path, config: Tree, changes: dict[str, Any], trust: bool) -> Setting:
    if not trust:
        check_own_code(config, ["env", "demos"])
    check_unchanged(RunFolder(run).checksums(), data_checksums(config))
    for key, value in changes.items():
        if key != "seed":
            _change(config, key, value)
    return build_setting(config)


def _change(config: Tree, key: str, value: Any) -> None:
    """Only the test may change, so a physical setting such as env.mass means the test's."""
    env = config["env"]
    group, *path = key.removeprefix("+").split(".")
    name = path[-1] if path else ""
    # A Gymnasium environment lists no settings beforehand, so there any may be tried.
    testable = env.get("test") or {}
    if isinstance(value, str) and Path(value).is_file():
        value = str(Path(value).resolve())
    if group == "env" and path == [name] and name in ("test_episodes", "rewards") and name in env:
        env[name] = value
    elif (
        group == "env"
        and "test" in env
        and (path == ["test", name] or (path == [name] and name in testable))
    ):
        env["test"] = {**testable, name: value}
    elif group == "env" and "test" not in env and name in env:
        # The user's own environment has one set of dynamics, which here serves only the test.
        env[name] = value
    else:
        options = ", ".join(
            [
                "seed",
                *(
                    f"env.test.{each}"
                    for each in testable or ["NAME, for one of the environment's own settings"]
                ),
            ]
        )
        raise InputError(f"{key} cannot change after training. You can set {options}.")


def _parsed(change: str) -> tuple[str, Any]:
    key, equals, text = change.partition("=")
    if not equals:
        raise InputError(f"Write a change as KEY=VALUE, such as env.test.mass=1.5; got {change!r}.")
    try:
        # YAML alone would read 1e-3 as text, and a name such as "[old] roads.csv" as a list.
        return key, json.loads(text)
    except ValueError:
        return key, text if Path(text).is_file() else yaml.safe_load(text)


def main() -> None:
    collect_rarely()
    parser = argparse.ArgumentParser(prog="python -m torchirl.evaluate", description=__doc__)
    parser.add_argument("run", type=Path, help="the run's folder, which is left as it is")
    parser.add_argument(
        "changes",
        nargs="*",
        metavar="KEY=VALUE",
        help="such as env.test.mass=1.5, or trust=true to run the code that the run names",
    )
    parser.add_argument(
        "--demos", type=Path, help="other demonstrations, to predict the choices of"
    )
    parser.add_argument(
        "--export", type=Path, help="write the policy here, as a torch.export program"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_intermixed_args()
    with plain_errors(yaml.YAMLError):
        changes = dict(map(_parsed, arguments.changes))
        trust = checks.flag("trust", changes.pop("trust", False))
        if arguments.export:
            if changes or arguments.demos:
                raise InputError("--export writes the policy as it is. Give only trust beside it.")
            export(arguments.run, arguments.export, trust=trust)
            print(f"Wrote {arguments.export}")
            return
        figures = evaluate(arguments.run, changes, arguments.demos, trust=trust)
    print(json.dumps(figures) if arguments.json else "\n".join(figure_lines(figures)))


if __name__ == "__main__":
    main()
