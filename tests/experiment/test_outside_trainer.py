"""A trainer and a policy of the user's own, on public names alone."""

import json
import shlex
import signal
from pathlib import Path

import numpy as np
import pytest
import torch

import torchirl as ti


class LinearPolicy(torch.nn.Linear):
    def act(self, observations, rng=None):
        return self(torch.as_tensor(observations, dtype=torch.float32)).detach().numpy()

    def to_tree(self):
        return self.state_dict()

    @classmethod
    def from_tree(cls, tree):
        policy = cls(*reversed(tree["weight"].shape))
        policy.load_state_dict(tree)
        return policy


class Regression(ti.Trainer):
    interrupt_at = None

    def __init__(self, demos, max_iterations):
        super().__init__()
        self.planned_iterations = max_iterations
        self.seen = torch.tensor(demos.observations).float()
        self.done = torch.tensor(demos.actions).float()
        self.policy = LinearPolicy.from_tree({"weight": torch.zeros(1, 3), "bias": torch.zeros(1)})
        self.optimiser = torch.optim.Adam(self.policy.parameters(), 0.1)

    def advance(self):
        loss = (self.policy(self.seen) - self.done).square().mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        if self.iterations == self.interrupt_at:
            signal.raise_signal(signal.SIGINT)
        if self.iterations + 1 >= self.planned_iterations:
            self.status = ti.Status.BUDGET_SPENT
        return {"loss": loss.item()}

    def outcome(self):
        return {"policy": self.policy}

    def save_state(self):
        return {"policy": self.policy.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state(self, state):
        self.policy.load_state_dict(state["policy"])
        self.optimiser.load_state_dict(state["optimiser"])


def test_it_runs_resumes_loads_and_exports(cli, monkeypatch, capsys):
    Path("mine/algo").mkdir(parents=True)
    Path("mine/algo/own.yaml").write_text(f"_target_: {__name__}.Regression\nmax_iterations: 6\n")
    common = ["--config-dir=mine", "algo=own", "env=pendulum", "env.test_episodes=2"]
    common += ["demos.episodes=2", "pictures=false"]
    cli("train", *common, "algo.max_iterations=9", "hydra.run.dir=unbroken")

    monkeypatch.setattr(Regression, "interrupt_at", 2)
    cli("train", *common, "hydra.run.dir=run", fails=True)
    to_go_on = shlex.split(capsys.readouterr().out.partition("To go on: ")[2])[3:]
    assert "trust=true" in cli("train", "resume=run", fails=True)
    cli("train", *to_go_on)
    cli("train", *to_go_on, "algo.max_iterations=9")

    with pytest.raises(ti.InputError, match="LinearPolicy"):
        ti.load_policy("run")
    resumed, unbroken = (ti.load_policy(name, trust=True) for name in ("run", "unbroken"))
    assert type(resumed) is LinearPolicy and resumed.weight.equal(unbroken.weight)
    scored = json.loads(cli("evaluate", "run", "trust=true", "--json"))["return"]
    assert scored == json.loads(Path("run/result.json").read_text())["return"]

    cli("evaluate", "run", "trust=true", "--export", "policy.pt2")
    seen = np.random.default_rng(0).normal(size=(5, 3))
    exported = torch.export.load("policy.pt2").module()(torch.from_numpy(seen))
    np.testing.assert_allclose(exported.detach(), resumed.act(seen), rtol=1e-5)
