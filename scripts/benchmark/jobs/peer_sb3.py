"""Stable-Baselines3's PPO and SAC, at settings given by our names."""

import gymnasium
import numpy as np
import stable_baselines3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from benchmark.jobs.clock import timed
from benchmark.jobs.pendulum import STEPS, advance, draw_starts, mean_return, observe


def pendulums(count):
    return DummyVecEnv([lambda: gymnasium.make("Pendulum-v1", disable_env_checker=True)] * count)


class BatchedPendulums(DummyVecEnv):
    """As cheap to step as our own. Gymnasium's copies only describe the spaces."""

    def __init__(self, count, seed):
        super().__init__([lambda: gymnasium.make("Pendulum-v1")] * count)
        self._rng = np.random.default_rng(seed)

    def reset(self):
        self._state, self._clock = draw_starts(self.num_envs, self._rng), 0
        return observe(*self._state)

    def step_wait(self):
        *self._state, rewards = advance(*self._state, self.actions)
        self._clock += 1
        seen, ended = observe(*self._state), np.full(self.num_envs, self._clock == STEPS)
        if not ended[0]:
            return seen, rewards, ended, [{}] * self.num_envs
        infos = [{"terminal_observation": last, "TimeLimit.truncated": True} for last in seen]
        return self.reset(), rewards, ended, infos


def policy_return(policy, prepare=np.asarray):
    return mean_return(lambda seen: policy.predict(prepare(seen), deterministic=True)[0])


def reinforce(learner, settings, random_steps, steps, is_batched, seed):
    """As on our side, learning rates fall, and observations and PPO's rewards are scaled."""
    rate, batch = settings["learning_rate"], settings["envs"] * settings["rollout"]
    if learner == "PPO":
        random_steps = 0
        particular = {
            "learning_rate": lambda left: rate * left,
            "n_steps": settings["rollout"],
            "n_epochs": settings["epochs"],
            "gae_lambda": settings["trace_decay"],
            "clip_range": settings["clip"],
            "ent_coef": settings["entropy"],
        }
    else:
        particular = {
            "learning_rate": lambda left: rate * min(1, 2 * left * (1 + random_steps / steps)),
            "learning_starts": random_steps,
            "train_freq": settings["rollout"],
            "gradient_steps": settings["updates"],
            "tau": settings["target_rate"],
            "ent_coef": "auto_0.1",
        }

    def train(steps):
        env = (
            BatchedPendulums(settings["envs"], seed) if is_batched else pendulums(settings["envs"])
        )
        env = VecNormalize(env, norm_reward=learner == "PPO", gamma=settings["discount"])
        model = getattr(stable_baselines3, learner)(
            "MlpPolicy",
            env,
            batch_size=settings["minibatch"],
            gamma=settings["discount"],
            policy_kwargs={"net_arch": settings["hidden"]},
            seed=seed,
            device="cpu",
            **particular,
        )
        return model.learn(random_steps + steps)

    train(batch)
    seconds, model = timed(train, steps)
    return {"seconds": seconds, "return": policy_return(model, model.env.normalize_obs)}
