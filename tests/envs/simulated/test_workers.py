import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import torchirl as ti
from torchirl.envs.simulated.adapters.processes import CAN_FORK, succeeds_in_fork

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="Workers need Linux.")


class Slow(gymnasium.Wrapper):
    """CartPole, which waits and then pays what `pay` returns."""

    def __init__(self, pay=lambda: 1.0, seconds=0.002):
        super().__init__(gymnasium.make("CartPole-v1", max_episode_steps=14))
        self.pay, self.seconds = pay, seconds

    def step(self, action):
        if self.seconds:
            time.sleep(self.seconds)
        seen, _, *rest = super().step(action)
        return seen, self.pay(), *rest


def started(make, count=3):
    env = ti.as_env(make)
    env.reset(count, np.random.default_rng(0))
    return env


def paid(env):
    return env.step(np.zeros(len(env.clocks), int)).rewards


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_workers_give_the_steps_of_serial_copies_from_any_thread(monkeypatch):
    monkeypatch.setattr("torchirl.envs.simulated.adapters.timing._MOST_WORKERS", 2)
    slow, quick = started(Slow, 5), started(lambda: Slow(seconds=0), 5)
    assert (len(slow._copies), len(quick._copies)) == (0, 5)
    actions = np.random.default_rng(0).integers(2, size=(30, 5))
    with ThreadPoolExecutor(1) as thread:
        np.testing.assert_equal(list(thread.map(slow.step, actions)), [*map(quick.step, actions)])


def test_workers_outlast_an_interrupt_and_end_when_closed():
    env = started(lambda: Slow(os.getpid))
    pids = paid(env).astype(int).tolist()
    assert len({*pids, os.getpid()}) == 4
    for pid in pids:
        os.kill(pid, signal.SIGINT)
        os.kill(pid, signal.SIGTERM)
    assert paid(env).tolist() == pids
    env.close()
    assert not any(map(is_running, pids))


def test_workers_draw_different_numbers_from_the_global_stream():
    assert len(set(paid(started(lambda: Slow(lambda: np.random.random()))))) == 3  # noqa: NPY002


def test_a_workers_error_and_its_death_are_reported():
    def make():
        stock = [os.getpid] * 20
        return Slow(lambda: stock.pop()())

    env = started(make)
    pids = [paid(env) for _ in range(20)][-1]
    with pytest.raises(ti.TrainingError, match=r"test_workers.py, line \d+: IndexError"):
        paid(env)
    os.kill(int(pids[-1]), signal.SIGKILL)
    with pytest.raises(ti.TrainingError, match="process died"):
        paid(env)
    env.reset(3, np.random.default_rng(0))
    assert paid(env).all()


def test_a_simulator_that_fails_in_a_fork_stays_in_process():
    home = os.getpid()
    assert paid(started(lambda: Slow(lambda: 1 / (os.getpid() == home)))).tolist() == [1, 1, 1]
    assert not succeeds_in_fork(lambda: time.sleep(60) or True, seconds=0.05)


SCRIPT = """
import os, time, gymnasium, numpy as np, torchirl as ti

def pay(_):
    time.sleep(0.002)
    return os.getpid()

env = ti.as_env(lambda: gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), pay))
env.reset(2, np.random.default_rng(0))
print(*env.step(np.zeros(2, int)).rewards.astype(int), flush=True)
os._exit(0)
"""


def test_a_script_needs_no_guard_and_its_workers_die_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    pids = subprocess.check_output([sys.executable, script], text=True, timeout=60).split()
    assert len(set(pids)) == len(pids) == 2
    deadline = time.monotonic() + 5
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
