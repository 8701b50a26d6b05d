"""Tabular MCE beside imitation's."""

from benchmark.tables import heading, ratio, row, seconds

GOAL, HORIZON, ALLOWANCE = 1e-3, 100, 30
NOTE = f"""A linear reward on `two_danger`, from exact state visits, to a relative feature gap of
    {GOAL}: the largest error in a feature's expected total, over the expert's largest total.
    imitation has a horizon of {HORIZON} and we have γ = 0.99; each matches the soft-optimal expert
    of its own objective. Start-up is left out."""
LEARNING_RATES = {"default": 0.01, "retuned": 0.5}


def report(bench):
    heading(NOTE, "States", "Library", "Seconds", "Our speed-up", "Steps", "Gap", "MB", "Runs")
    for size in (10, 32):
        ours = bench.medians("our_tabular.mce", size=size, goal=GOAL)
        _show(size, "torchirl", ours, None)
        path = bench.scratch / "two_danger.npz"
        bench.job("our_tabular.export_two_danger", size=size, path=path)
        work = {"path": path, "horizon": HORIZON, "goal": GOAL, "cap": bench.cap}
        for tuning, rate in LEARNING_RATES.items():
            peer = bench.medians(
                "peer_mce.mce", peer="imitation", allowance=ALLOWANCE, learning_rate=rate, **work
            )
            _show(size, f"imitation, {tuning} rate {rate}", peer, ratio(peer, ours))


def _show(size, name, figures, speed_up):
    rest = (figures[key] for key in ("steps", "quality", "megabytes", "runs"))
    row(size**2, name, seconds(figures), speed_up, *rest)
