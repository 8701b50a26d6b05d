"""Imitation on larger simulators, through the command line and so with the settings that ship."""

from itertools import product

from benchmark.runner import medians_of
from benchmark.tables import heading, row

ALGOS = ["gail", "airl", "reirl", "mce", "bc"]
# By the name of the file in the data's `control` folder.
RECORDED = {
    "hopper": ["env.id=Hopper-v5"],
    "walker2d": ["env.id=Walker2d-v5"],
    "ant": ["env.id=Ant-v5", "+env.kwargs.include_cfrc_ext_in_observation=false"],
    "lunar_lander": ["env.id=LunarLander-v3"],
    "half_cheetah": ["env.id=HalfCheetah-v5"],
    "humanoid": ["env.id=Humanoid-v5"],
}
FIGURES = ("return", "expert_return", "env_steps", "whole")


def control(bench):
    tasks = {}
    for name in bench.chosen(bench.tasks, RECORDED):
        path = bench.file(f"control/{name}.npz")
        tasks[name] = ["env=gym", *RECORDED[name], "demos=file", f"demos.path='{path}'"]
    _report(bench, tasks, ["gail"], bench.seed_range(3))


def mujoco(bench):
    tasks = {x: [f"env={x}"] for x in bench.chosen(bench.tasks, ["hopper", "half_cheetah"])}
    _report(bench, tasks, ["gail", "bc", "airl"], bench.seed_range(5))


def _report(bench, tasks, usual_algos, seeds):
    algos = bench.chosen(bench.algos, ALGOS, usual_algos)
    shown = "one episode of states alone" if bench.one_episode else "states and actions"
    note = f"From {shown}. Seconds are those of the whole command, without its picture."
    heading(note, "Task", "`algo`", "Seed", "Score", "Return", "Expert's", "Steps", "Seconds")
    for algo, task in product(algos, tasks):
        names, records = (f"`{task}`", f"`{algo}`"), []
        for seed in seeds:
            records.append(bench.command(*tasks[task], *_overrides(bench, algo), f"seed={seed}"))
            _show(names, seed, records[-1])
        _show(names, "median", medians_of(records))


def _overrides(bench, algo):
    yield from (f"algo={algo}", "pictures=false")
    if bench.one_episode:
        yield from ("demos.episodes=1", "demos.actions=false")
    if algo != "bc" and (bench.steps or bench.quick):
        yield f"rl.steps={bench.steps or 1200}"
    if bench.quick:
        yield "env.test_episodes=2"


def _show(names, seed, record):
    score = record["score"] and f"{record['score']:.3f}"
    row(*names, seed, score, *(record[key] for key in FIGURES))
