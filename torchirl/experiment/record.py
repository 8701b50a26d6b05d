"""What a run reports: result.json, and the summary that is printed."""

import math
from pathlib import Path
from typing import Any

from torchirl.core.arrays import Tree
from torchirl.core.trainer import Result
from torchirl.envs.task import Scores
from torchirl.experiment.archive import FORMAT

_DIAGNOSTICS = ("alpha", "feature_gap", "log_likelihood", "objective", "gap")
_MOST_WEIGHTS = 12


def make_record(config: Tree, result: Result, scores: Scores, figures: Tree) -> Tree:
    """`figures` come from judging the result, and join the trainer's own details."""
    fields = ("seconds", "iterations", "env_steps", *_DIAGNOSTICS, "weights", "std_errors")
    record = {
        "format": FORMAT,
        **config["names"],
        "seed": config["seed"],
        "status": str(result.status),
        **score_fields(scores),
        **{name: getattr(result, name) for name in fields},
        "details": {**result.details, **figures},
        "warnings": result.warnings,
    }
    return finite(record)


def score_fields(scores: Scores) -> Tree:
    return {
        "score": scores.score,
        "return": scores.policy_return,
        "expert_return": scores.expert_return,
        "random_return": scores.random_return,
    }


def summary(record: Tree, folder: Path) -> str:
    steps = f", {record['env_steps']:,} environment steps" if record["env_steps"] else ""
    headline = (
        f"{record['algo']} on {record['env']}: {record['status']} after "
        f"{record['iterations']:,} iterations{steps}, {record['seconds']:.3g} s"
    )
    names = ("score", "return", "expert_return", "random_return", *_DIAGNOSTICS)
    lines = [
        headline,
        *figure_lines({**{name: record[name] for name in names}, **record["details"]}),
    ]
    if record["weights"]:
        lines += ["", *_weight_lines(record["weights"], record["std_errors"] or {})]
    lines += [f"\nWarning: {warning}" for warning in record["warnings"]]
    return "\n".join([*lines, f"\nFiles: {folder}"])


def figure_lines(figures: Tree) -> list[str]:
    shown = {name: value for name, value in figures.items() if isinstance(value, int | float | str)}
    width = max(map(len, shown), default=0)
    return [f"  {name.replace('_', ' '):<{width}}  {_text(value)}" for name, value in shown.items()]


def _weight_lines(weights: Tree, errors: Tree) -> list[str]:
    names = list(weights)[:_MOST_WEIGHTS]
    width = max(len("feature"), *map(len, names))
    lines = [f"  {'feature':<{width}}  {'weight':>12}  {'std. error':>12}"]
    for name in names:
        lines.append(
            f"  {name:<{width}}  {_text(weights[name]):>12}  {_text(errors.get(name)):>12}"
        )
    if len(weights) > len(names):
        lines.append(f"  and {len(weights) - len(names):,} more, in result.json")
    return lines


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "-" if value is None else str(value)


def finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
