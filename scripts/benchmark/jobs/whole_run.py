"""A whole run of ours, split into start-up, building, fitting, scoring, writing and drawing."""

import importlib
import sys

from benchmark.jobs.clock import Phases

phase = Phases("start_up")
# Imports are lazy, so they happen in every phase. Each one of a new module passes through here.
_load = phase("start_up")(importlib._bootstrap._find_and_load)


def _load_on_the_clock(name, *arguments):
    """Loading compiled code is start-up too, and numba does that at a function's first call."""
    module = _load(name, *arguments)
    if name == "numba.core.dispatcher":
        module.Dispatcher.compile = phase("start_up")(module.Dispatcher.compile)
    return module


importlib._bootstrap._find_and_load = _load_on_the_clock


def command(overrides, seed):
    """python -m torchirl.train, with a clock round its parts."""
    run = importlib.import_module("torchirl.experiment.run")
    build_trainer = phase("fit")(run.build_trainer)

    def build_timed_trainer(*arguments):
        trainer = build_trainer(*arguments)
        trainer.step, trainer.result = phase("fit")(trainer.step), phase("fit")(trainer.result)
        return trainer

    def run_and_keep(*arguments, whole=run.run):
        record.update(whole(*arguments))
        return record

    record = {}
    run.build_trainer = build_timed_trainer
    run.build_setting = phase("building")(run.build_setting)
    run.judge = phase("scoring")(run.judge)
    run._draw = phase("picture")(run._draw)
    run.run = phase("writing")(run_and_keep)
    sys.argv[1:] = [*overrides, f"seed={seed}", "hydra.run.dir=files"]
    importlib.import_module("torchirl.train").main()
    return {**phase.totals(), "score": record["score"], "status": record["status"]}


def api(target, env, env_settings, demo_settings, seed):
    """The same run from Python, which writes nothing. `demo_settings` is None for plain RL."""
    from torchirl.experiment.assembly import build

    with phase("building"):
        task = build("env", {"_target_": f"torchirl.{env}", **env_settings}, seed=seed)
        demos = None if demo_settings is None else task.demonstrate(seed=seed, **demo_settings)
    with phase("fit"):
        result = build("algo", {"_target_": target}, env=task.env, demos=demos, seed=seed).train()
    with phase("scoring"):
        recorded = getattr(demos, "recorded_return", None)
        score = task.evaluate(result.policy, seed=seed, recorded_return=recorded).score
    return {**phase.totals(), "score": score}
