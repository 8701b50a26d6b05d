"""Time ROIL: column generation against the direct LPs, and its growth up to a million states.

Seconds are CPU seconds from the trainer's constructor to its result. Each size runs in a process
of its own, whose peak memory includes the model and the demonstrations.
"""

import argparse
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import torchirl as ti

TASKS = {
    "color_grid": lambda states: ti.color_grid(size=round(states**0.5)),
    "driving": lambda states: ti.driving(size=round(states**0.5)),
    "random_mdp": lambda states: ti.random_mdp(size=states, expert_temperature=0),
}


def measure(env: str, states: int, solver: str, repeats: int) -> tuple[float, float, str]:
    """Median seconds, peak gigabytes, and the outcome in words."""
    task = TASKS[env](states)
    demos = task.demonstrate(samples=1000, off_policy=True)
    ti.ROIL(task.env, demos, solver=solver)  # Loads the modules and the compiled code.
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = ti.ROIL(task.env, demos, solver=solver).train()
        seconds.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    outcome = f"{result.status}, objective {result.objective:.9g}, gap {result.gap:.1e}"
    return statistics.median(seconds), peak, f"{outcome}, {result.iterations} iterations"


def report(env: str, states: int, solver: str, repeats: int) -> float:
    with ProcessPoolExecutor(1) as process:
        seconds, peak, outcome = process.submit(measure, env, states, solver, repeats).result()
    print(
        f"{states:>9,} states  {solver:<7} {seconds:9.3f} s {peak:5.2f} GB  {outcome}", flush=True
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", choices=TASKS, default="color_grid")
    parser.add_argument("--states", type=int, nargs="+", default=[2500, 10**4, 10**5, 10**6])
    parser.add_argument("--direct-up-to", type=int, default=2500, help="10000 takes minutes")
    parser.add_argument("--repeats", type=int, default=5, help="the direct LPs run once")
    options = parser.parse_args()
    for states in options.states:
        fast = report(options.env, states, "columns", options.repeats)
        if states <= options.direct_up_to:
            slow = report(options.env, states, "direct", 1)
            print(f"{'':17} column generation is {slow / fast:,.0f} times faster", flush=True)


if __name__ == "__main__":
    main()
