from torch.distributions import Normal

import torchirl as ti


class Mixture(ti.Continuous):
    """Several Gaussians, for an expert who has more than one way."""

    def __init__(self, space, components=4):
        super().__init__(space)
        self.width = components * (1 + 2 * self.size)

    def components(self, outputs):
        rows = outputs.unflatten(1, (-1, 1 + 2 * self.size))
        logits, means, log_stds = rows.split([1, self.size, self.size], dim=2)
        return logits.squeeze(2).log_softmax(dim=1), means, log_stds.clamp(-4, 1).exp()

    def log_prob(self, outputs, samples):
        log_shares, means, stds = self.components(outputs)
        return (log_shares + Normal(means, stds).log_prob(samples[:, None]).sum(2)).logsumexp(1)

    def mode(self, outputs):
        log_shares, means, _ = self.components(outputs)
        likeliest = log_shares.argmax(dim=1)[:, None, None].expand(-1, 1, self.size)
        return means.gather(1, likeliest)[:, 0]

    def sample(self, outputs, rng):
        log_shares, means, stds = self.components(outputs)
        chosen = (log_shares + outputs.new_tensor(rng.gumbel(size=log_shares.shape))).argmax(dim=1)
        samples = means + stds * outputs.new_tensor(rng.normal(size=means.shape))
        return samples[range(len(chosen)), chosen]
