# For algorithms that have no choice of reward.
