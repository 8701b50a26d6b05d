"""The scores of the sampled methods on quick tasks, with shipped settings."""

from itertools import product

import numpy as np
from scipy import stats

import torchirl as ti
from benchmark.tables import heading, row

GOAL, ALPHAS = 0.9, (1.0, 0.95, 0.9, 0.8)
NOTE = "Scores of the delivered policy on 200 fresh episodes, one for each seed."
COLUMNS = "Method", "Case", f"Seeds at {GOAL} or more", "Lowest", "Median"


def pendulum(bench):
    recorded, judge = _recorded(bench), ti.gym_task("Pendulum-v1", test_episodes=200)
    cases = {
        "the first episode": lambda seed: recorded.first(1),
        "another episode each seed": lambda seed: recorded.select(np.array([seed + 1])),
        "all episodes": lambda seed: recorded,
    }
    heading(NOTE, *COLUMNS)
    for trainer, name in bench.cases(product([ti.GAIL, ti.BC], cases)):
        _show(trainer, name, _scores(bench, trainer, ti.pendulum().env, cases[name], [judge])[0])


def endings(bench):
    heading(NOTE, *COLUMNS)
    for env in bench.cases(["acrobot", "mountain_car"]):
        _show_builtin(bench, ti.GAIL, env, episodes=4)
    heading("GAIL on CartPole episodes that drop the pole.", "Seed", "Steps shown", "Learned")
    task, clumsy = ti.cartpole(), ti.cartpole()
    clumsy.expert = _DropsThePole(task.expert)
    for seed in bench.seed_range(5):
        demos = clumsy.demonstrate(seed=seed)
        policy = _train(bench, ti.GAIL(task.env, demos, seed=seed)).policy
        # CartPole pays 1 a step.
        row(seed, len(demos) / demos.n_episodes, task.evaluate(policy, seed=seed).policy_return)


def rewards(bench):
    heading(NOTE, *COLUMNS)
    for trainer in (ti.REIRL, ti.RobustREIRL):
        _show_builtin(bench, trainer, "gaussian_grid", actions=False)
    _show_builtin(bench, ti.REIRL, "pendulum", actions=False)
    for trainer in (ti.AIRL, ti.RobustMCE):
        _show_builtin(bench, trainer, "pendulum")


def learners(bench):
    recorded, task = _recorded(bench), ti.pendulum()

    def steps_to_goal(learner, every, seed):
        trainer = ti.GAIL(task.env, recorded, rl=learner, seed=seed)

        def has_arrived(metrics):
            is_due = trainer.iterations % every == 0
            return is_due and _score(task, recorded, trainer.result().policy, seed) >= GOAL

        return trainer.train(lambda metrics: has_arrived(metrics) or bench.quick).env_steps

    heading(f"GAIL's steps to {GOAL} on `pendulum.npz`.", "Learner", "Median", "Least", "Most")
    for learner, every in (("ppo", 1), ("sac", 8)):
        needed = [steps_to_goal(learner, every, seed) for seed in bench.seed_range(10)]
        row(f"`{learner}`", np.median(needed), min(needed), max(needed))
    heading(NOTE, *COLUMNS)
    _show(
        ti.GAIL,
        "SAC",
        _scores(bench, ti.GAIL, task.env, lambda _: recorded, [task], 5, rl="sac")[0],
    )


def transfer(bench):
    """Learn in one world, then act in another: by retraining on the reward, or by copying."""
    cases = [(trainer, "pendulum", {"mass": 1.5}) for trainer in (ti.AIRL, ti.MCE, ti.REIRL)]
    cases += [(ti.MCE, env, {"noise": 0.3}) for env in ("two_danger", "gridworld")]
    heading(NOTE, *COLUMNS)
    for trainer, env, change in bench.cases(cases):
        make = getattr(ti, env)
        old, new, found = make(), make(**change), []
        for seed in bench.seed_range(5):
            fit = _train(bench, trainer(old.env, old.demonstrate(seed=seed), seed=seed))
            again = _train(bench, ti.RL(new.env, reward=fit.reward, seed=seed))
            found.append([new.evaluate(each.policy, seed=seed).score for each in (again, fit)])
        for name, column in zip(("retrained", "copied"), np.transpose(found), strict=True):
            _show(trainer, f"{_case(env, change)}, {name}", column)


def opponent(bench):
    cases = [(ti.RobustREIRL, "gaussian_grid", {"noise": x}) for x in (0.0, 0.1, 0.2)]
    cases += [(ti.GAIL, "pendulum", {"mass": x}) for x in (0.7, 1.0, 1.3)]
    note = "The learner has the stock dynamics. The mean score, and its 95% interval."
    heading(note, "Method", "Expert's dynamics", "Tested in", *(f"α = {x}" for x in ALPHAS))
    for trainer, env, change in bench.cases(cases):
        make = getattr(ti, env)
        judges = [make(expert=change), make(expert=change, test=change)]
        demos = _shown_by(judges[0], actions=trainer is ti.GAIL)
        # Pendulum is learned long before the default budget is spent.
        rl = ti.PPO(steps=150_000) if trainer is ti.GAIL else ti.PPO()
        found = [_scores(bench, trainer, make().env, demos, judges, alpha=x, rl=rl) for x in ALPHAS]
        for index, name in enumerate(["The learner's", "The expert's"]):
            row(trainer.__name__, _case(env, change), name, *(_interval(x[index]) for x in found))


class _DropsThePole:
    """Balances until the cart has drifted, which a nudge makes sure of, and then gives up."""

    def __init__(self, expert):
        self.expert = expert

    def act(self, observations, rng=None):
        lured = self.expert.act(observations - np.array([1.0, 0, 0, 0]))
        return np.where(observations[:, 0] > 0.3, 1, lured)


def _recorded(bench):
    return ti.load_demos(bench.file("imitation/pendulum.npz"))


def _shown_by(task, **settings):
    return lambda seed: task.demonstrate(seed=seed, **settings)


def _train(bench, trainer):
    return trainer.train(lambda _: bench.quick)


def _score(task, demos, policy, seed):
    return task.evaluate(policy, seed=seed, recorded_return=demos.recorded_return).score


def _scores(bench, trainer, env, make_demos, judges, seeds=10, **settings):
    """(judges, seeds)"""
    found = []
    for seed in bench.seed_range(seeds):
        demos = make_demos(seed)
        policy = _train(bench, trainer(env, demos, seed=seed, **settings)).policy
        found.append([_score(judge, demos, policy, seed) for judge in judges])
    return np.transpose(found)


def _show_builtin(bench, trainer, env, **shown):
    task = getattr(ti, env)()
    (found,) = _scores(bench, trainer, task.env, _shown_by(task, **shown), [task])
    _show(trainer, _case(env, shown), found)


def _show(trainer, case, found):
    passed = f"{(found >= GOAL).sum()} of {len(found)}"
    row(trainer.__name__, case, passed, f"{found.min():.2f}", f"{np.median(found):.2f}")


def _case(env, settings):
    return ", ".join([f"`{env}`", *(f"{key}={x}" for key, x in settings.items())])


def _interval(found):
    if len(found) == 1:
        return f"{found[0]:.2f}"
    return f"{found.mean():.2f} ± {stats.t.ppf(0.975, len(found) - 1) * stats.sem(found):.2f}"
