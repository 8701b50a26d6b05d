"""A run's record in words, for someone who has not read the manual."""

from pathlib import Path
from typing import Any

from torchirl.core import checks
from torchirl.core.arrays import Tree

_MOST_WEIGHTS = 12
_HEADLINE_FIGURES = (
    *("score", "score_error", "return", "expert_return", "random_return", "discount"),
    *("alpha", "feature_gap", "log_likelihood", "objective", "gap"),
)
_MEANINGS = {
    "score": "0 is a random policy, and 1 the expert",
    "score_error": "its standard error, from the test episodes",
    "return": "the true reward that the policy earns in an episode",
    "discount": "what a reward is worth if it comes one step later",
    "alpha": "1 trusts the model; less allows for an expert under other dynamics",
    "feature_gap": "how far its behaviour is from the demonstrations; 0 is a match",
    "log_likelihood": "of the demonstrated actions; nearer 0 is better",
    "objective": "what the algorithm minimised",
    "gap": "the most by which the objective can exceed its optimum",
    "reachable": "whether any policy in the model can match the demonstrations",
    "prior": "the standard deviation that the reward's parameters were allowed",
    "impossible_moves": "demonstrated moves that the learner's model rules out",
    "identified": "whether the demonstrations pin down every weight",
    "unseen_pairs": "pairs of state and action whose outcome the log never shows",
    "shunned_pairs": "those of them that the log avoids, and the model therefore leaves out",
    "terminal_states": "those without actions, where episodes end",
    "dead_ends": "those of them that are no goal, and are avoided; see algo.endings",
    "demonstrated_states": "states in which the expert's action was recorded",
    "disagreeing_states": "those of them with more than one action",
    "tau": "the most that the expert falls short of the best, under a reward that was kept",
    "epsilon": "how far an expert's features may lie from the demonstrations'",
    "robust_regret": "the worst loss against any expert who fits the demonstrations",
    "held_out_log_likelihood": "a step, on episodes kept from training; higher is better",
    "held_out_accuracy": "how often the likeliest action was the one taken",
    "held_out_error": "root mean square, in the actions' units",
    "held_out_baseline_log_likelihood": "the baseline ignores the state",
}


def summary(record: Tree, folder: Path) -> str:
    steps = f", {record['env_steps']:,} environment steps" if record["env_steps"] else ""
    headline = (
        f"{record['algo']} on {record['env']}: {record['status']} after "
        f"{record['iterations']:,} iterations{steps}, {record['seconds']:.3g} s"
    )
    figures = {name: record.get(name) for name in _HEADLINE_FIGURES}
    lines = [headline, *figure_lines(figures | record["details"])]
    if record["weights"]:
        lines += ["", *_weight_lines(record["weights"], record["std_errors"] or {})]
    if record["unused"]:
        lines.append(f"\nNot used from the demonstrations: {checks.listing(record['unused'], 20)}")
    lines += [f"\nNote: {note}" for note in record["notes"] if note not in record["warnings"]]
    lines += [f"\nWarning: {warning}" for warning in record["warnings"]]
    return "\n".join([*lines, f"\nFiles: {folder}"])


def figure_lines(figures: Tree) -> list[str]:
    shown = {name: _text(value) for name, value in figures.items() if _is_brief(value)}
    width = max(map(len, shown), default=0)
    return [
        f"  {name.replace('_', ' '):<{width}}  {text:<12}  {_MEANINGS.get(name, '')}".rstrip()
        for name, text in shown.items()
    ]


def _is_brief(value: Any) -> bool:
    """A number, text, or a list of labels."""
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, int | str) for item in value)
    return isinstance(value, int | float | str)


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
    if isinstance(value, list):
        return checks.listing(value)
    return "-" if value is None else str(value)
