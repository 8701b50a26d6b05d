"""The manual's examples run as written, each page in a folder of its own."""

import ast
import inspect
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import torchirl as ti

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, cli, request):
    if page.name == "rust.md":
        raw = request.getfixturevalue("real_data") / "rust_bus" / "a530875.asc"
        subprocess.run(
            [sys.executable, ROOT / "scripts" / "prepare_rust.py", raw, "bus"], check=True
        )
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            python, flag, module, *arguments = shlex.split(line, comments=True)
            assert (python, flag) == ("python", "-m")
            cli(module.removeprefix("torchirl."), *arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", ti.__all__)
def test_every_public_name_has_a_docstring_of_its_own(name):
    # By the source, since a dataclass makes one up and a subclass inherits one.
    (definition,) = ast.parse(inspect.getsource(getattr(ti, name))).body
    assert ast.get_docstring(definition)


def test_the_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "make_api.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written == script["page"](), "Run python scripts/make_api.py"
