"""Our sampled methods."""

from dataclasses import asdict, replace

import torchirl as ti
from benchmark.jobs.clock import timed
from benchmark.jobs.pendulum import STEPS, mean_return, race_to_expert

# The gradient steps in one of BC's iterations.
_BC_STEPS = 25


def imitate(algo, path, on_gymnasium, seed, **rules):
    demos = ti.load_demos(path)
    env = _pendulum(is_batched=not on_gymnasium)
    # On a simulator that is not ours, the default learner would be another.
    settings = {} if algo == "bc" else {"rl": "ppo"}

    def train(report):
        trainer = getattr(ti, algo.upper())(env, demos, seed=seed, **settings)

        def on_step(metrics):
            steps = metrics.get("env_steps") or trainer.iterations * _BC_STEPS * trainer.minibatch
            report(steps, lambda: mean_return(trainer.result().policy.act))

        trainer.train(on_step)

    return race_to_expert(train, path, **rules)


def learner_settings(learner, changes):
    """Our defaults but for `changes`, and the steps of random play that come before learning."""
    settings = getattr(ti, learner)(**changes)
    settings = replace(
        settings, discount=ti.RL(_pendulum(is_batched=True), rl=settings).result().discount
    )
    return {"settings": asdict(settings), "random_steps": settings.envs * settings.probe}


def reinforce(learner, settings, random_steps, steps, is_batched, seed):
    def build():
        rl = getattr(ti, learner)(**settings | {"steps": random_steps + steps})
        return ti.RL(_pendulum(is_batched), rl=rl, seed=seed)

    build().step()
    seconds, result = timed(lambda: build().train())
    return {"seconds": seconds, "return": mean_return(result.policy.act)}


def update(id, settings, bursts, seed):
    rl = ti.SAC(**settings, activation="relu", envs=1, rollout=1)
    trainer = ti.RL(id, rl=rl, seed=seed)
    trainer.train(lambda _: trainer.iterations == 3)
    seconds, _ = timed(lambda: [trainer.step() for _ in range(bursts)])
    return {"seconds": seconds / (bursts * rl.updates)}


def gail(env, episodes, ppo, gail, seed):
    """Release 0.1.0 must be able to run this too."""
    task = getattr(ti, env)()
    demos = task.demonstrate(episodes=episodes, seed=seed)

    def build():
        return ti.GAIL(task.env, demos, rl=ti.PPO(**ppo), seed=seed, **gail)

    build().step()
    return {"seconds": timed(lambda: build().train())[0]}


def _pendulum(is_batched):
    """The bare id would give our batched twin."""
    return ti.pendulum().env if is_batched else ti.as_env("Pendulum-v1", time_limit=STEPS)
