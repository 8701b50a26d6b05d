"""What a second core brings to one run."""

from dataclasses import replace

from benchmark.tables import heading, row

ALLOWANCE = 30
NOTE = """The fit of a training command on one core and on two, by the wall clock, so the
    machine must be quiet."""
CASES = [
    "algo=robust_mce reward=linear env=two_danger env.size=316",
    "algo=robust_mce reward=linear env=random_mdp env.size=100000",
    "algo=roil env=color_grid env.size=100",
    "algo=roil env=color_grid env.size=316",
    "algo=roil_c env=color_grid env.size=100",
    "algo=gail env=hopper rl.steps=50000",
    "algo=gail env=half_cheetah rl.steps=50000",
]


def report(bench):
    heading(NOTE, "Command", "One core", "Two cores", "Speed-up", "Runs")
    for command in CASES:
        one, two = (
            replace(bench, threads=threads, by_wall_clock=True).medians(
                "whole_run.command", allowance=ALLOWANCE, overrides=command.split()
            )
            for threads in (1, 2)
        )
        runs = min(one["runs"], two["runs"])
        row(f"`{command}`", one["fit"], two["fit"], one["fit"] / two["fit"], runs)
