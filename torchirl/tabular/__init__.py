"""Exact work on tabular models: planning, linear solves and occupancies. No torch."""
