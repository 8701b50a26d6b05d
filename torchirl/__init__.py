"""Imitation learning and inverse reinforcement learning."""
