"""Imitation by random expert distillation (Wang et al. 2019).

A network learns to copy a random one on the expert's steps. Wherever the two agree, the expert
has been, so their agreement is the reward.
"""

from dataclasses import dataclass

import torch

import torchirl as ti


@dataclass(eq=False, repr=False)
class Distillation(ti.OnlineTrainer):
    demos: ti.Demonstrations
    updates: int = 10

    def setup_reward(self, probe):
        self.expert = ti.ExpertBatches(self.demos, self.adapter.env)
        self.rng = ti.random_stream(self.seed, "distillation")
        widths = [self.policy.encoder.width, 64, 16]
        self.target, self.copy = (
            ti.Perceptron(widths, self.rng, sharp=True).to(self.adapter.device) for _ in range(2)
        )
        self.optimiser = torch.optim.Adam(self.copy.parameters(), lr=3e-3)

    def disagreement(self, batch):
        inputs = self.policy.encoder(batch.observations)
        return (self.copy(inputs) - self.target(inputs).detach()).square().mean(dim=1)

    def update_reward(self, rollout, progress):
        for _ in range(self.updates):
            loss = self.disagreement(self.expert.sample(128, self.rng)).mean()
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
        return {"distillation_loss": loss.item()}

    def rewards(self, batch):
        rewards = -self.disagreement(batch).sqrt()
        return ti.Rewards(rewards, absorbing=torch.zeros_like(rewards) + rewards.min())

    def parts(self):
        return super().parts() | {"copy": self.copy, "optimiser": self.optimiser, "rng": self.rng}
