"""Writes docs/api.md from the docstrings of torchirl's public names."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import torchirl

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
INTRODUCTION = """# API reference

These are the names that `import torchirl as ti` gives. [Using Python](python.md) shows how they fit
together. In shapes, N counts steps, E episodes, S states, A actions and K features.

`python scripts/make_api.py` writes this page from the docstrings, so make any change there."""
# A name goes to the first section that lists its module, or a package above it.
SECTIONS = {
    "Algorithms": ("algorithms.deep", "algorithms.tabular"),
    "Learners and reward forms": ("rl.ppo", "rl.sac", "core.reward_forms"),
    "Demonstrations and models": ("data", "core.demonstrations", "core.mdp"),
    "Environments and tasks": ("envs", "core.env"),
    "Policies and rewards": ("core.policy", "models.policy", "models.reward", "experiment"),
    "Planning": ("tabular",),
    "Training and errors": ("core.trainer", "core.errors"),
    "Parts for extensions": ("algorithms.base", "models", "rl", "core"),
}
PUBLIC = {name: getattr(torchirl, name) for name in sorted(torchirl.__all__, key=str.lower)}


def markdown(docstring: str) -> str:
    """Turns sections such as `Args:` into lists."""
    text = inspect.cleandoc(docstring)
    text = re.sub(r"^(Args|Attributes|Raises):$", r"\1:\n", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}(\w[\w, ]*):", r"- `\1`:", text, flags=re.MULTILINE)
    return re.sub(r"^ {8}", "  ", text, flags=re.MULTILINE)


def call(name: str, function: Any) -> str:
    """The signature, without annotations."""
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    text = str(inspect.Signature(parameters))
    text = re.sub(r"<function (\w+) at \w+>", r"\1", text)
    return name + re.sub(r"<class '[\w.]*\.(\w+)'>", r"\1", text)


def is_ours(thing: Any) -> bool:
    return (inspect.getmodule(thing) or inspect).__name__.startswith("torchirl.")


def link(name: str) -> str:
    return f"[`{name}`](#{name.lower()})"


def inherited(cls: type) -> Iterator[str]:
    """A link to the nearest public base, and the settings of any private base before it."""
    for base in filter(is_ours, cls.__mro__[1:]):
        if base.__name__ in PUBLIC:
            yield f"It extends {link(base.__name__)}."
            return
        if found := re.search(r"^(Args|Attributes):\n\n(.+\n?)+", markdown(base.__doc__), re.M):
            yield f"From `{base.__name__}`, " + found[0].strip().replace(found[1], "it takes", 1)


def members(cls: type) -> Iterator[str]:
    """Its documented methods and properties, but for those that a public base lists."""
    bases = [base for base in cls.__mro__[1:] if base in PUBLIC.values()]
    for name, member in vars(cls).items():
        if name.startswith("_") or any(name in vars(base) for base in bases):
            continue
        is_method = inspect.isfunction(member) or isinstance(member, classmethod)
        is_property = isinstance(member, property | cached_property)
        if (is_method or is_property) and member.__doc__:
            head = call(name, getattr(cls, name)) if is_method else name
            yield f"- `{head}`: " + re.sub(r"\n(?=.)", "\n  ", markdown(member.__doc__))


def entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(thing) or is_ours(thing.__init__) or issubclass(thing, tuple):
        yield f"`{call(name, thing)}`"
    yield markdown(thing.__doc__)
    if inspect.isclass(thing):
        yield from inherited(thing)
        if listed := "\n".join(members(thing)):
            yield f"Members:\n\n{listed}"


def section_of(thing: Any) -> str:
    return next(
        title
        for title, modules in SECTIONS.items()
        if any(f"{thing.__module__}.".startswith(f"torchirl.{module}.") for module in modules)
    )


def page() -> str:
    contents, parts = ["| Section | Names |", "|---|---|"], []
    for title in SECTIONS:
        names = [name for name, thing in PUBLIC.items() if section_of(thing) == title]
        contents.append(f"| {title} | {', '.join(map(link, names))} |")
        parts += [f"## {title}", *(part for name in names for part in entry(name, PUBLIC[name]))]
    return "\n\n".join([INTRODUCTION, "\n".join(contents), *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
