"""The benchmark behind scripts/bench.

`sections` choose what to measure and print it. `jobs` do the measuring, each in a new process.
"""
