"""Tabular MCE beside imitation's, and beside the textbook schedule."""

from benchmark.tables import heading, ratio, row, seconds

GOAL, HORIZON, ALLOWANCE = 1e-3, 100, 30
NOTE = f"""A linear reward on `two_danger`, from exact state visits, to a relative feature gap of
    {GOAL}: the largest error in a feature's expected total, over the expert's largest total.
    imitation has a horizon of {HORIZON} and we have γ = 0.99; each matches the soft-optimal expert
    of its own objective. Start-up is left out."""
LEARNING_RATES = {"default": 0.01, "retuned": 0.5}


def mce(bench):
    heading(NOTE, "States", "Library", "Seconds", "Our speed-up", "Steps", "Gap", "MB", "Runs")
    for size in bench.cases([10, 32]):
        ours = bench.medians("our_tabular.mce", size=size, goal=GOAL)
        _show(size, "torchirl", ours, None)
        path = bench.scratch / "two_danger.npz"
        bench.job("our_tabular.export_two_danger", size=size, path=path)
        work = {"path": path, "horizon": HORIZON, "goal": GOAL}
        work["cap"] = 0 if bench.quick else bench.cap
        for tuning, rate in LEARNING_RATES.items():
            peer = bench.medians(
                "peer_mce.mce", peer="imitation", allowance=ALLOWANCE, learning_rate=rate, **work
            )
            _show(size, f"imitation, {tuning} rate {rate}", peer, ratio(peer, ours))


def textbook(bench):
    note = """Robust MCE on `lake`, beside 200 Adam steps in plain NumPy, each with value iteration
        from zero to 1e-10. That runs once."""
    columns = ["Textbook's seconds", "Its gap", "Speed-up to that gap", "To convergence", "Our gap"]
    heading(note, "Expert's noise", "α", *columns)
    for noise, alpha in bench.cases([(0.0, 1.0), (0.1, 0.95), (0.2, 0.9)]):
        case = {"noise": noise, "alpha": alpha}
        slow = bench.job("textbook.schedule", steps=2 if bench.quick else 200, **case)
        near, full = (bench.medians("textbook.ours", goal=x, **case) for x in (slow["gap"], 0))
        speed_ups = ratio(slow, near), ratio(slow, full)
        row(noise, alpha, slow["seconds"], slow["gap"], *speed_ups, full["gap"])


def _show(size, name, figures, speed_up):
    rest = (figures[key] for key in ("steps", "quality", "megabytes", "runs"))
    row(size**2, name, seconds(figures), speed_up, *rest)
