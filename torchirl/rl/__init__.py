"""Reinforcement learning on simulators. Knows nothing of demonstrations."""
