import json
import logging
import os
import subprocess
import sys
import warnings
from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party data, which the project does not ship."""
    if not os.environ.get("TORCHIRL_TEST_DATA"):
        pytest.skip("TORCHIRL_TEST_DATA is not set")
    return Path(os.environ["TORCHIRL_TEST_DATA"])


@pytest.fixture
def command(tmp_path):
    """Runs `python -m torchirl.NAME ...` in the test's own folder."""

    def run(name, *arguments):
        line = [sys.executable, "-m", f"torchirl.{name}", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """`command` in this process, which is far quicker. Returns what it printed, or its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    monkeypatch.setattr(logging.root, "handlers", [])  # Hydra sets up logging for good.
    monkeypatch.setattr(logging.root, "level", logging.root.level)

    def run(name, *arguments, fails=False):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        capsys.readouterr()
        main = import_module(f"torchirl.{name}").main
        if fails:
            with pytest.raises(SystemExit) as stop:
                main()
            return str(stop.value)
        main()
        return capsys.readouterr().out

    return run


@pytest.fixture
def train(command, tmp_path):
    """Trains from the command line into `tmp_path / folder`, and returns result.json."""

    def run(*overrides, folder="run"):
        done = command("train", *overrides, f"hydra.run.dir={folder}")
        assert done.returncode == 0, done.stderr
        return json.loads((tmp_path / folder / "result.json").read_text())

    return run


@pytest.fixture
def cores(monkeypatch):
    """Sets how many cores there seem to be."""
    return lambda count: monkeypatch.setattr("torchirl.core.threads.usable_cores", lambda: count)
