"""The tables. They import nothing heavy: a child's peak memory starts at its parent's size."""
