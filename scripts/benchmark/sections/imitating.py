"""GAIL, AIRL and BC beside imitation's."""

from functools import partial

from benchmark.tables import heading, ratio, row, seconds

NOTE = """Training on `pendulum.npz` until the score is at least 0.95 at three evaluations running.
    The clock covers building the trainer, but not start-up or evaluation. An evaluation is 200
    deterministic episodes from fixed starts; random play scores 0, and the file's mean return 1.
    For BC, steps are demonstrated pairs drawn. Speed-ups are over the imitation row above."""
# Both sides are evaluated once a round of imitation's, whose policy changes no more often.
ADVERSARIAL_SPACINGS = {"documented": 16_384, "retuned": 2_048}
CLONING_SPACINGS = {"documented": 6_400}


def _race(bench, algo):
    heading(
        NOTE, "Library", "Evaluated every", "Seconds", "Speed-up", "Steps", "Score", "MB", "Runs"
    )
    for tuning, spacing in (CLONING_SPACINGS if algo == "bc" else ADVERSARIAL_SPACINGS).items():
        work = {"algo": algo, "path": bench.file("imitation/pendulum.npz"), "spacing": spacing}
        work["cap"] = 0 if bench.quick else bench.cap
        peer = bench.medians("peer_imitation.imitate", peer="imitation", tuning=tuning, **work)
        _show(f"imitation, {tuning}", spacing, peer, None)
        # Our own Pendulum is batched. The second row takes that advantage away.
        for on_gymnasium in [False] if algo == "bc" else [False, True]:
            ours = bench.medians("our_sampled.imitate", on_gymnasium=on_gymnasium, **work)
            name = "torchirl, on Gymnasium's Pendulum" if on_gymnasium else "torchirl"
            _show(name, spacing, ours, ratio(peer, ours))


def _show(name, spacing, figures, speed_up):
    rest = (figures[key] for key in ("steps", "quality", "megabytes", "runs"))
    row(name, spacing, seconds(figures), speed_up, *rest)


gail, airl, bc = (partial(_race, algo=algo) for algo in ("gail", "airl", "bc"))
