"""Trainers of networks, one to a file."""
