"""Scores the sampled methods over many seeds, with shipped settings.

Usage: check_sampled.py FOLDER [SECTION ...], where FOLDER holds imitation's pendulum.npz.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import stats

import torchirl as ti
from torchirl.core.seeds import random_stream
from torchirl.envs.simulated.builders import gym_task
from torchirl.rl.episodes import run_episodes

ALPHAS = (1.0, 0.95, 0.9, 0.8)


def score(task, demos, policy, seed):
    return task.evaluate(policy, seed=seed, recorded_return=demos.recorded_return).score


def scores(trainer, task, make_demos, seeds, judge=None, **settings):
    """The score of the delivered policy for each seed, on 200 fresh episodes."""
    found = []
    for seed in range(seeds):
        demos = make_demos(seed)
        policy = trainer(task.env, demos, seed=seed, **settings).train().policy
        found.append(score(judge or task, demos, policy, seed))
    return np.array(found)


def show(name, found, bar=0.9):
    listed = " ".join(f"{value:.2f}" for value in found)
    print(f"| {name} | {(found >= bar).sum()} of {len(found)} at {bar} | {listed} |", flush=True)


def shown_by(task, **settings):
    return lambda seed: task.demonstrate(seed=seed, **settings)


def pendulum(recorded):
    task, judge = ti.pendulum(), gym_task("Pendulum-v1", test_episodes=200)
    cases = {
        "the first episode": (lambda seed: recorded.first(1), 0.9),
        "another episode each seed": (lambda seed: recorded.select(np.array([seed + 1])), 0.9),
        "all episodes": (lambda seed: recorded, 0.95),
    }
    for trainer in (ti.GAIL, ti.BC):
        for name, (make_demos, bar) in cases.items():
            show(f"{trainer.__name__}, {name}", scores(trainer, task, make_demos, 10, judge), bar)


class DropsThePole:
    """Balances until the cart has drifted, which a nudge makes sure of, and then gives up."""

    def __init__(self, expert):
        self.expert = expert

    def act(self, observations, rng=None):
        lured = self.expert.act(observations - np.array([1.0, 0, 0, 0]))
        return np.where(observations[:, 0] > 0.3, 1, lured)


def endings(recorded):
    for name in ("acrobot", "mountain_car"):
        task = getattr(ti, name)()
        show(f"GAIL, {name}", scores(ti.GAIL, task, shown_by(task, episodes=4), 10))
    task = ti.cartpole()
    for seed in range(5):
        rng = random_stream(seed, "bad demonstrations")
        shown = run_episodes(task.env, DropsThePole(task.expert), 10, rng, record=True)
        policy = ti.GAIL(task.env, shown.demonstrations, seed=seed).train().policy
        lasted = run_episodes(task.env, policy, 200, rng).lengths.mean()
        print(f"CartPole: shown {shown.lengths.mean():.0f} steps, learned {lasted:.0f}", flush=True)


def rewards(recorded):
    grid, task = ti.gaussian_grid(), ti.pendulum()
    for trainer in (ti.REIRL, ti.RobustREIRL):
        found = scores(trainer, grid, shown_by(grid, actions=False), 10)
        show(f"{trainer.__name__}, gaussian_grid", found)
    show("REIRL, pendulum", scores(ti.REIRL, task, shown_by(task, actions=False), 10))
    for trainer in (ti.AIRL, ti.RobustMCE):
        show(f"{trainer.__name__}, pendulum", scores(trainer, task, shown_by(task), 10))


def opponent(trainer, make, changes):
    """Rows are the expert's and the test's dynamics; the learner always has the stock ones."""
    for change in changes:
        tasks = {"expert": make(expert=change), "expert and test": make(expert=change, test=change)}
        make_demos = shown_by(tasks["expert"], actions=trainer is ti.GAIL)
        # Pendulum is learned long before the default budget is spent.
        learner = ti.PPO(steps=150_000) if trainer is ti.GAIL else ti.PPO()
        cells = {name: [] for name in tasks}
        for alpha in ALPHAS:
            found = []
            for seed in range(10):
                demos = make_demos(seed)
                policy = (
                    trainer(make().env, demos, alpha=alpha, rl=learner, seed=seed).train().policy
                )
                found.append([score(task, demos, policy, seed) for task in tasks.values()])
            for name, column in zip(tasks, np.transpose(found), strict=True):
                margin = stats.t.ppf(0.975, len(column) - 1) * stats.sem(column)
                cells[name].append(f"{column.mean():.2f} ± {margin:.2f}")
        for name, row in cells.items():
            print(f"| {trainer.__name__} | {change} | {name} | {' | '.join(row)} |", flush=True)


def opponent_grid(recorded):
    opponent(ti.RobustREIRL, ti.gaussian_grid, [{"noise": noise} for noise in (0.0, 0.1, 0.2)])


def opponent_pendulum(recorded):
    opponent(ti.GAIL, ti.pendulum, [{"mass": mass} for mass in (0.7, 1.0, 1.3)])


def steps_to_reach(recorded, learner, seed, every):
    """Environment steps until the score first reaches 0.9."""
    task = ti.pendulum()
    trainer = ti.GAIL(task.env, recorded, rl=learner, seed=seed)

    def has_arrived(metrics):
        is_due = trainer.iterations % every == 0
        return is_due and score(task, recorded, trainer.result().policy, seed) >= 0.9

    return trainer.train(has_arrived).env_steps


def learners(recorded):
    for learner, every in (("ppo", 1), ("sac", 8)):
        needed = [steps_to_reach(recorded, learner, seed, every) for seed in range(10)]
        print(f"| {learner} | {np.median(needed):,.0f} | {min(needed):,} to {max(needed):,} |")
    show("GAIL with SAC", scores(ti.GAIL, ti.pendulum(), lambda seed: recorded, 5, rl="sac"))


def transfer(recorded):
    """Learn in one world, then act in another: by retraining on the reward, or by copying."""
    old, new = ti.pendulum(), ti.pendulum(mass=1.5)
    for trainer in (ti.AIRL, ti.MCE, ti.REIRL):
        found = []
        for seed in range(5):
            result = trainer(old.env, old.demonstrate(seed=seed), seed=seed).train()
            retrained = ti.RL(new.env, reward=result.reward, seed=seed).train()
            found.append(
                [new.evaluate(each.policy, seed=seed).score for each in (retrained, result)]
            )
        for name, column in zip(("retrained", "copied"), np.transpose(found), strict=True):
            show(f"{trainer.__name__}, pendulum at mass 1.5, {name}", column)
    for make in (ti.two_danger, ti.gridworld):
        old, new, found = make(), make(noise=0.3), []
        for seed in range(5):
            result = ti.MCE(old.env, old.demonstrate(seed=seed)).train()
            retrained = ti.RL(new.env, reward=result.reward).train()
            found.append([new.evaluate(each.policy).score for each in (retrained, result)])
        for name, column in zip(("retrained", "copied"), np.transpose(found), strict=True):
            show(f"MCE, {make.__name__} at noise 0.3, {name}", column)


if __name__ == "__main__":
    sections = {
        each.__name__: each
        for each in (
            pendulum,
            endings,
            rewards,
            learners,
            transfer,
            opponent_grid,
            opponent_pendulum,
        )
    }
    demonstrations = ti.load_demos(Path(sys.argv[1]) / "pendulum.npz")
    for section in sys.argv[2:] or sections:
        sections[section](demonstrations)
