import torchirl as ti


class LeastSquaresGAIL(ti.GAIL):
    def discriminator_loss(self, expert_logits, policy_logits):
        return (expert_logits - 1).square().mean() + (policy_logits + 1).square().mean()
