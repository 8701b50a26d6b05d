"""Every algorithm, from the command line and from Python."""

from typing import NamedTuple

import yaml

from benchmark.peers import ROOT
from benchmark.tables import heading, row

ALLOWANCE = 2
NOTE = """Each algorithm with its defaults, on a small and a large input. Seconds are those of the
    whole process, and start-up is the interpreter, Hydra, all imports and loading compiled code."""


class Input(NamedTuple):
    env: str
    env_settings: dict
    demo_settings: dict

    def overrides(self):
        groups = {"env": self.env_settings, "demos": self.demo_settings}
        changes = [
            f"{name}.{key}={x}" for name, group in groups.items() for key, x in group.items()
        ]
        return [f"env={self.env}", *changes]


# By the algorithm's default environment, which is the small input.
LARGE = {
    "two_danger": Input("two_danger", {"size": 100}, {}),
    "objectworld": Input("objectworld", {"size": 50}, {}),
    "color_grid": Input("color_grid", {"size": 100}, {}),
    "pendulum": Input("pendulum", {}, {"episodes": 1000}),
    "gaussian_grid": Input("gaussian_grid", {}, {"episodes": 1000}),
}
LARGE_WITHOUT_DEMOS = Input("acrobot", {}, {})


def all_algorithms(bench):
    columns = ("Seconds", "Fit", "Start-up", "MB", "Score", "Runs")
    heading(NOTE, "Algorithm", "Input", "Interface", *columns)
    for path in bench.cases(sorted((ROOT / "conf/algo").glob("*.yaml"))):
        config = yaml.safe_load(path.read_text())
        defaults = {key: value for entry in config["defaults"] for key, value in entry.items()}
        env, has_demos = defaults["override /env"], defaults.get("override /demos") != "none"
        large = LARGE[env] if has_demos else LARGE_WITHOUT_DEMOS
        for case in bench.cases([Input(env, {}, {}), large]):
            call = case._asdict() | {"target": config["algo"]["_target_"]}
            jobs = {
                "command": {"overrides": [f"algo={path.stem}", *case.overrides()]},
                "api": call if has_demos else call | {"demo_settings": None},
            }
            for interface, arguments in jobs.items():
                run = bench.medians(f"whole_run.{interface}", allowance=ALLOWANCE, **arguments)
                names = f"`{path.stem}`", f"`{' '.join(case.overrides())}`", interface
                share = f"{run['start_up'] / run['whole']:.0%}"
                rest = (run[key] for key in ("megabytes", "score", "runs"))
                row(*names, run["whole"], run["fit"], share, *rest)
