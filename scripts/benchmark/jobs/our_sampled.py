"""Our methods on Pendulum."""

from dataclasses import asdict

import torchirl as ti
from benchmark.jobs.clock import timed
from benchmark.jobs.pendulum import mean_return, race_to_expert
from torchirl.envs.simulated.gym import GymEnv

# The gradient steps in one of BC's iterations.
_BC_STEPS = 25


def imitate(algo, path, on_gymnasium, seed, **rules):
    demos = ti.load_demos(path)
    env = GymEnv("Pendulum-v1") if on_gymnasium else ti.pendulum().env

    def train(report):
        trainer = getattr(ti, algo.upper())(env, demos, seed=seed)

        def on_step(metrics):
            steps = metrics.get("env_steps") or trainer.iterations * _BC_STEPS * trainer.minibatch
            report(steps, lambda: mean_return(trainer.result().policy.act))

        trainer.train(on_step)

    return race_to_expert(train, path, **rules)


def learner_settings(learner, changes):
    """Our defaults but for `changes`, and the steps of random play that come before learning."""
    settings = getattr(ti, learner)(**changes)
    return {"settings": asdict(settings), "random_steps": settings.envs * settings.probe}


def reinforce(learner, settings, random_steps, steps, is_batched, seed):
    def build():
        rl = getattr(ti, learner)(**settings | {"steps": random_steps + steps})
        return ti.RL(ti.pendulum().env if is_batched else GymEnv("Pendulum-v1"), rl=rl, seed=seed)

    build().step()
    seconds, result = timed(lambda: build().train())
    return {"seconds": seconds, "return": mean_return(result.policy.act)}
