"""RLtools' SAC, at settings given by our names. It is compiled for them, and then cached."""

import gymnasium
import rltools
from gymnasium.wrappers import RescaleAction

from benchmark.jobs.clock import timed


def update(id, settings, bursts, seed):
    sizes = {"BATCH_SIZE": settings["minibatch"], "HIDDEN_DIM": settings["hidden"][0]}
    state = rltools.SAC(
        lambda: RescaleAction(gymnasium.make(id), -1, 1),
        enable_evaluation=False,
        interface_name=f"width_{settings['hidden'][0]}",
        ACTOR_TRAINING_INTERVAL=settings["actor_interval"],
        **{f"{part}_{name}": x for part in ("ACTOR", "CRITIC") for name, x in sizes.items()},
    ).State(seed)

    def train(steps):
        for _ in range(steps):
            state.step()

    # It only plays until it has one minibatch, and then updates once a step.
    train(settings["minibatch"] + 3)
    updates = bursts * settings["updates"]
    return {"seconds": timed(train, updates)[0] / updates}
