"""PPO and SAC beside Stable-Baselines3's, and SAC's update beside SBX's and RLtools'."""

from benchmark.tables import heading, ratio, row

NOTE = """Pendulum, with the same networks, batches, updates and rate schedules, and without
    start-up. Both sides step Gymnasium's simulator, or both one that is batched in NumPy. Steps
    leave out the random play before learning. The return is over 200 deterministic episodes from
    fixed starts: random play gets about −1,200, and the best about −150. Stable-Baselines3's
    defaults need the longer budgets of `--full` to learn."""
SB3_DEFAULTS = {"envs": 1, "learning_rate": 3e-4, "discount": 0.99}
SB3_PPO = SB3_DEFAULTS | {"rollout": 2048, "minibatch": 64, "epochs": 10, "trace_decay": 0.95}
SB3_PPO |= {"hidden": [64, 64], "clip": 0.2, "entropy": 0.0}
SB3_SAC = SB3_DEFAULTS | {"rollout": 1, "minibatch": 256, "updates": 1, "target_rate": 0.005}
SB3_SAC |= {"hidden": [256, 256]}
# The learner, whose defaults, how they differ from ours, steps without and with --full, simulators.
CASES = [
    ("PPO", "SB3's", SB3_PPO, 8_192, 204_800, ["Gymnasium's"]),
    ("PPO", "ours", {}, 102_400, 307_200, ["Gymnasium's", "batched"]),
    ("SAC", "SB3's", SB3_SAC, 500, 8_000, ["Gymnasium's"]),
    ("SAC", "ours", {}, 5_120, 10_240, ["Gymnasium's"]),
]
UPDATE = """Milliseconds for one update of SAC, with ReLU networks and without compilation. SBX and
    we take one step of the simulator for 32 updates, and RLtools one for each. Where the actor
    waits, our target critics wait too, and SBX's do not."""
# The simulator, the width of both hidden layers, the minibatch, the actor's interval, the peers.
UPDATE_CASES = [
    ("Pendulum-v1", 64, 128, 1, ["sbx", "rltools"]),
    ("Hopper-v5", 128, 256, 2, ["sbx"]),
    ("Hopper-v5", 256, 256, 1, ["sbx"]),
]


def rl(bench):
    pairs = [f"{side} {name}" for name in ("seconds", "return", "MB") for side in ("SB3", "Our")]
    heading(NOTE, "Learner", "Defaults", "Simulator", "Steps", "Speed-up", *pairs, "Runs")
    for learner, whose, changes, short, long, simulators in bench.cases(CASES):
        shared = bench.job("our_sampled.learner_settings", learner=learner, changes=changes)
        work = {key: shared[key] for key in ("settings", "random_steps")}
        work |= {"learner": learner, "steps": long if bench.full else short}
        for simulator in simulators:
            work["is_batched"] = simulator == "batched"
            peer = bench.medians("peer_sb3.reinforce", peer="imitation", **work)
            ours = bench.medians("our_sampled.reinforce", **work)
            cells = [x[key] for key in ("seconds", "return", "megabytes") for x in (peer, ours)]
            row(learner, whose, simulator, work["steps"], ratio(peer, ours), *cells, ours["runs"])


def update(bench):
    times = ["Library", "Milliseconds", "Our speed-up"]
    heading(UPDATE, "Simulator", "Width", "Minibatch", "Actor interval", *times, "Runs")
    for id, width, minibatch, interval, peers in UPDATE_CASES:
        settings = {"hidden": [width, width], "minibatch": minibatch, "actor_interval": interval}
        work = {
            "id": id,
            "settings": settings | {"updates": 32},
            "bursts": 2 if bench.quick else 64,
        }
        ours, case = bench.medians("our_sampled.update", **work), (id, width, minibatch, interval)
        row(*case, "torchirl", 1000 * ours["seconds"], None, ours["runs"])
        for peer in peers:
            theirs = bench.medians(f"peer_{peer}.update", peer=peer, **work)
            row(*case, peer, 1000 * theirs["seconds"], ratio(theirs, ours), theirs["runs"])
