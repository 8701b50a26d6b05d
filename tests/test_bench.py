"""The benchmark behind scripts/bench."""

import os
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

SCRIPTS = Path(__file__).parents[1] / "scripts"


def bench(*arguments):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [SCRIPTS, SCRIPTS.parent]))}
    command = [sys.executable, "-m", "benchmark", *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def test_every_listed_section_exists(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    sections = resolve_name("benchmark.sections:SECTIONS")
    assert [line.split()[0] for line in bench("--list").stdout.splitlines()] == list(sections)
    for name, (module, _) in sections.items():
        assert callable(resolve_name(f"benchmark.sections.{module}:{name}"))


def test_a_section_runs_although_an_earlier_one_lacks_its_data(tmp_path):
    done = bench("rust", "roil", "--quick", "--data", tmp_path)
    assert "| `color_grid` | 2,500 | columns |" in done.stdout
    assert "| optimal |" in done.stdout
    assert "a folder that holds rust_bus" in done.stderr
    assert done.stderr.endswith("These sections failed: rust.\n")
    assert done.returncode == 1
