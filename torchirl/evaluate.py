"""Scores a finished run again: python -m torchirl.evaluate RUN [KEY=VALUE ...]"""

import argparse
import json
from pathlib import Path
from typing import Any

import yaml

from torchirl.core import checks
from torchirl.core.arrays import Tree
from torchirl.core.errors import InputError
from torchirl.experiment.assembly import build_setting
from torchirl.experiment.checksums import check_unchanged, data_checksums
from torchirl.experiment.command import collect_rarely, plain_errors
from torchirl.experiment.folder import RunFolder
from torchirl.experiment.judging import held_out_figures, judge
from torchirl.experiment.record import figure_lines, finite, score_fields
from torchirl.experiment.saved import load_policy


def evaluate(run: Path, changes: dict[str, Any], demos: Path | None = None) -> Tree:
    """`changes` maps keys such as "env.test.mass" to values; `demos` is a file to predict."""
    config = RunFolder(run).config()
    check_unchanged(RunFolder(run).checkpoint(), data_checksums(config))
    # The run's config already names the code that builds its environment.
    policy = load_policy(run, trust=True)
    seed = checks.integer("seed", changes.get("seed", config["seed"]), 0)
    for key, value in changes.items():
        if key != "seed":
            _change(config, key, value)
    setting = build_setting(config)
    scores, figures = judge(setting, policy, seed)
    if demos is not None:
        from torchirl.data.demos import load_demos

        fresh = load_demos(demos, columns=config["demos"].get("columns"))
        figures |= held_out_figures(setting, policy, fresh)
    return finite(score_fields(scores) | figures)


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
        # YAML alone would read 1e-3 as text.
        return key, json.loads(text)
    except ValueError:
        return key, yaml.safe_load(text)


def main() -> None:
    collect_rarely()
    parser = argparse.ArgumentParser(prog="python -m torchirl.evaluate", description=__doc__)
    parser.add_argument("run", type=Path, help="the run's folder, which is left as it is")
    parser.add_argument("changes", nargs="*", metavar="KEY=VALUE", help="such as env.test.mass=1.5")
    parser.add_argument(
        "--demos", type=Path, help="other demonstrations, to predict the choices of"
    )
    parser.add_argument(
        "--export", type=Path, help="write the policy here, as a torch.export program"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_intermixed_args()
    with plain_errors(yaml.YAMLError):
        if arguments.export:
            from torchirl.experiment.export import export_policy

            if arguments.export.exists():
                raise InputError(f"{arguments.export} exists already. Choose another name.")
            export_policy(load_policy(arguments.run, trust=True), arguments.export)
            print(f"Wrote {arguments.export}")
            return
        figures = evaluate(arguments.run, dict(map(_parsed, arguments.changes)), arguments.demos)
    print(json.dumps(figures) if arguments.json else "\n".join(figure_lines(figures)))


if __name__ == "__main__":
    main()
