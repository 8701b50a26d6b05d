"""Torch networks: rewards, discriminators and policies."""
