"""What a second core, and more processes, bring to one run."""

from dataclasses import replace

from benchmark.tables import heading, row

ALLOWANCE = 30
NOTE = """The fit of a training command on one core and on two, by the wall clock, so the
    machine must be quiet."""
CASES = [
    "algo=roil env=color_grid env.size=100",
    "algo=roil env=color_grid env.size=316",
    "algo=roil_c env=color_grid env.size=100",
    "algo=robust_mce reward=linear env=two_danger env.size=316",
    "algo=robust_mce reward=linear env=random_mdp env.size=100000",
    "algo=gail env=hopper rl.steps=50000",
    "algo=gail env=half_cheetah rl.steps=50000",
]


def cores(bench):
    heading(NOTE, "Command", "One core", "Two cores", "Speed-up", "Runs")
    for command in bench.cases(CASES):
        one, two = (
            replace(bench, threads=threads, by_wall_clock=True).medians(
                "whole_run.command", allowance=ALLOWANCE, overrides=command.split()
            )
            for threads in (1, 2)
        )
        runs = min(one["runs"], two["runs"])
        row(f"`{command}`", one["fit"], two["fit"], one["fit"] / two["fit"], runs)


def waiting(bench):
    note = "Steps a second, by the wall clock, of a simulator that sleeps 2 ms a step."
    heading(note, "Copies", "Serial", "Ours", "Speed-up", "Runs")
    bench, steps = replace(bench, by_wall_clock=True), 64 if bench.quick else 2048
    # As many as AnchoredSAC and PPO step.
    for copies in bench.cases([8, 64]):
        run = bench.medians("waiting.stepping", seconds=0.002, copies=copies, steps=steps)
        row(copies, run["serial"], run["ours"], run["ours"] / run["serial"], run["runs"])
