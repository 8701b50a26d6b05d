"""The benchmark behind scripts/bench.

`sections` choose what to measure and print it. Whatever is timed or weighed is one of the `jobs`,
and runs in a new process.
"""
