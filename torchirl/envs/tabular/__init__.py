"""Tabular tasks: the built-in models, and users' own."""
