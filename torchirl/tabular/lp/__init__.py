"""Convex programs over occupancies: the machinery of LPAL, ROIL and tabular GAIL."""
