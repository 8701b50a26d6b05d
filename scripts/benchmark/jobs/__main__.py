"""python -m benchmark.jobs MODULE.FUNCTION ARGUMENTS: calls it, and saves what it returns."""

import json
import sys
from importlib import import_module
from pathlib import Path

module, function = sys.argv[1].split(".")
figures = getattr(import_module(f"benchmark.jobs.{module}"), function)(**json.loads(sys.argv[2]))
Path("run").mkdir(exist_ok=True)
Path("run/result.json").write_text(json.dumps(figures))
