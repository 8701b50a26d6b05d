"""What this machine can do, and what our training gets from it."""

import statistics
from functools import partial

import numpy as np
import torch

import torchirl as ti
from benchmark.jobs.clock import timed
from torchirl.tabular.krylov import Split, preconditioned


def machine(seed):
    """FLOP/s on large matrices and on those of a minibatch, and bytes a second."""
    # Far more than any cache holds.
    source, target = np.ones((2, 2**25))
    adding = _typical_seconds(lambda: np.add(source, target, out=target))
    return {
        "large": _multiply_rate(2048, 2048),
        "small": _multiply_rate(ti.PPO().minibatch, ti.PPO().hidden[0]),
        "bandwidth": 3 * source.nbytes / adding,
    }


def gail(path, seed):
    """The FLOPs are those of the products that the method needs, however it is implemented."""
    env, demos, ppo = ti.pendulum().env, ti.load_demos(path), ti.PPO()
    ti.GAIL(env, demos).step()
    trainer = ti.GAIL(env, demos, seed=seed)
    seconds, result = timed(trainer.train)
    # A row costs two FLOPs a weight forwards, and twice that backwards. The critic is as large
    # as the policy, and the gradient penalty costs two training passes over one side's rows.
    # The delivered reward holds several snapshots of the one network that was trained.
    policy, reward = (
        2 * sum(weights.numel() for weights in network.parameters() if weights.ndim == 2)
        for network in (result.policy, result.reward.network[0])
    )
    playing = result.env_steps * (2 * policy * (1 + 3 * ppo.epochs) + reward)
    updates = result.iterations * trainer.default_schedule().updates
    judging = updates * 4 * trainer.minibatch * 3 * reward
    return {"seconds": seconds, "work": playing + judging}


def sac(settings, seed):
    """Only the square products count: 16 an update, of which the critics' training takes 6."""
    trainer = ti.RL(ti.pendulum().env, rl=ti.SAC(**settings, steps=1500), seed=seed)
    trainer.step()
    seconds, result = timed(trainer.train)
    flops = 16 * 2 * settings["minibatch"] * settings["hidden"][0] ** 2
    return {"seconds": seconds, "work": (result.iterations - 1) * flops}


def sweeps(env, size, seed):
    """The bytes are the least possible: each input read once, and each output written once."""
    task = getattr(ti, env)(size=size)
    mdp, planner = task.env, ti.Planner(task.env)
    plan, matrix = planner.plan(task.reward), mdp.transitions
    product = sum(
        x.nbytes for x in (matrix.data, matrix.indices, matrix.indptr, plan.value, plan.q)
    )
    _, lower, upper = Split.of(planner.systems.matrix(plan.mix))
    vectors = np.ones((3, mdp.n_states))
    return {
        "solver_seconds": _typical_seconds(lambda: preconditioned(lower, upper, *vectors)),
        "solver_bytes": sum(x.nbytes for x in (*lower, upper[0], *vectors[:2])),
        "product_seconds": _typical_seconds(lambda: mdp.expected_next(plan.value)),
        "product_bytes": product,
        # From the solution, planning is one backup. It also reads a reward, and writes a policy.
        "backup_seconds": _typical_seconds(lambda: planner.plan(task.reward, guess=plan.value)),
        "backup_bytes": product + 2 * plan.value.nbytes + plan.policy.nbytes,
    }


def _multiply_rate(rows, width):
    """The best of MKL, OpenBLAS and oneDNN. Which that is depends on the processor."""
    left, right, out = torch.rand(rows, width), torch.rand(width, width), torch.empty(rows, width)
    products = [
        partial(torch.mm, left, right, out=out),
        partial(np.matmul, left.numpy(), right.numpy(), out=out.numpy()),
    ]
    if torch.backends.mkldnn.is_available():
        products.append(partial(torch.nn.functional.linear, left.to_mkldnn(), right.to_mkldnn()))
    flops = 2 * rows * width**2
    return flops / min(_typical_seconds(product, 1 + 10**9 // flops) for product in products)


def _typical_seconds(function, calls=1):
    def run():
        for _ in range(calls):
            function()

    return statistics.median(timed(run)[0] for _ in range(5)) / calls
