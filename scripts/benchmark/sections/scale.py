"""How the exact methods grow with the model."""

from benchmark.tables import heading, row

ALLOWANCE = 20
NOTE = """The training command. The fit includes building the trainer and its result, and growth is
    over the row above. The rest is building the model and sampling, scoring and writing results.
    Start-up is the interpreter, Hydra, all imports and loading compiled code."""
GRID_SIDES = {10**4: 100, 316**2: 316, 10**6: 1000}
CASES = [
    ("algo=robust_mce reward=linear env=two_danger", GRID_SIDES),
    ("algo=robust_mce reward=linear env=two_danger env.expert.noise=0.2", GRID_SIDES),
    (
        "algo=robust_mce reward=linear env=random_mdp",
        {size: size for size in (10**4, 10**5, 10**6)},
    ),
    ("algo=roil env=color_grid", GRID_SIDES),
]
REST = ("building", "scoring", "writing")


def scale(bench):
    times = ["Fit", "Growth", "Rest", *map(str.title, REST), "Picture", "Start-up"]
    heading(NOTE, "Command", "States", *times, "MB", "Score", "Status", "Runs")
    for command, sizes in bench.cases(CASES):
        before = None
        for states, size in bench.cases(sizes.items()):
            if states > bench.max_states:
                break
            overrides = [*command.split(), f"env.size={size}"]
            run = bench.medians("whole_run.command", allowance=ALLOWANCE, overrides=overrides)
            growth, before = before and run["fit"] / before, run["fit"]
            rest = [run[name] for name in REST]
            others = (
                run[key] for key in ("picture", "start_up", "megabytes", "score", "status", "runs")
            )
            row(f"`{command}`", states, run["fit"], growth, sum(rest), *rest, *others)


def roil(bench):
    note = "`roil` on 1,000 off-policy samples, from the constructor to the result."
    heading(note, "Task", "States", "Solver", "Seconds", "MB", "Status", "Gap", "Runs")
    cases = [("color_grid", 2500, solver) for solver in ("columns", "direct")]
    cases += [(env, 10**x, "columns") for env in ("driving", "random_mdp") for x in (4, 5, 6)]
    for env, states, solver in bench.cases(x for x in cases if x[1] <= bench.max_states):
        work = {"env": env, "states": states, "solver": solver}
        run = bench.medians("our_tabular.roil", allowance=ALLOWANCE, **work)
        rest = (run[key] for key in ("seconds", "megabytes", "status", "gap", "runs"))
        row(f"`{env}`", states, solver, *rest)
