"""Our speed as a share of the machine's."""

from math import isqrt

from benchmark.sections.rl import SB3_SAC
from benchmark.tables import heading, row

ALLOWANCE, STATES = 10, 500_000
SWEEPS = {
    "solver": "The solver's two Gauss-Seidel sweeps",
    "product": "Expected next values",
    "backup": "Soft Bellman backup",
}
NOTE = """Networks against the float32 matrix-multiply rate, and the planner's sweeps against memory
    bandwidth. Only necessary work counts, so temporary arrays and repeated passes lower the share.
    A model that fits in the cache can pass 100%."""


def limits(bench):
    heading(NOTE, "Work", "Seconds", "Rate", "Limit", "Unit", "Share", "Runs")
    machine = bench.medians("limits.machine", allowance=ALLOWANCE)
    path = bench.file("imitation/pendulum.npz")
    gail = bench.medians("limits.gail", allowance=ALLOWANCE, path=path)
    for size, limit in (("large", "large matrices"), ("small", "a minibatch's matrices")):
        name = f"GAIL on Pendulum, against {limit}"
        _show(name, gail["work"], gail["seconds"], machine[size], "GFLOP/s", gail["runs"])
    sac = bench.medians("limits.sac", allowance=ALLOWANCE, settings=SB3_SAC)
    name = "SAC with 256 × 256 networks, against large matrices"
    _show(name, sac["work"], sac["seconds"], machine["large"], "GFLOP/s", sac["runs"])
    states = 10_000 if bench.quick else min(STATES, bench.max_states)
    for env, size in (("two_danger", isqrt(states)), ("random_mdp", states)):
        run = bench.medians("limits.sweeps", allowance=ALLOWANCE, env=env, size=size)
        for key, sweep in SWEEPS.items():
            name, work = f"{sweep}, `{env}`, about {states:,} states", run[f"{key}_bytes"]
            _show(name, work, run[f"{key}_seconds"], machine["bandwidth"], "GB/s", run["runs"])


def _show(name, work, seconds, limit, unit, runs):
    rate = work / seconds
    row(name, seconds, rate / 1e9, limit / 1e9, unit, f"{rate / limit:.0%}", runs)
