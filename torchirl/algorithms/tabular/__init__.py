"""Trainers that plan exactly in a tabular model, one to a file."""
