"""SBX's SAC, at settings given by our names."""

import jax
import sbx

from benchmark.jobs.clock import timed


def update(id, settings, bursts, seed):
    model = sbx.SAC(
        "MlpPolicy",
        id,
        batch_size=settings["minibatch"],
        gradient_steps=settings["updates"],
        policy_delay=settings["actor_interval"],
        policy_kwargs={"net_arch": settings["hidden"]},
        seed=seed,
    )

    def train(steps):
        model.learn(steps, reset_num_timesteps=False)
        jax.block_until_ready(model.policy.qf_state)

    # JAX compiles for each model, so this one is warmed up, and then goes on.
    train(model.learning_starts + 3)
    return {"seconds": timed(train, bursts)[0] / (bursts * settings["updates"])}
