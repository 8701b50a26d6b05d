"""`load_demos` on large logs, beside polars' bare read of the same file."""

import os
from dataclasses import replace

from benchmark.tables import heading, row

LAYOUTS = ("numbers only", "text actions", "vectors", "interleaved", "shuffled")
NOTE = """{:,} rows of CSV, on all cores. Wall-clock seconds are the best of five readings, and
    memory is the peak of the first."""


def loading(bench):
    bench = replace(bench, threads=os.cpu_count(), by_wall_clock=True)
    path, rows = bench.scratch / "log.csv", 10**4 if bench.quick else 10**7
    heading(NOTE.format(rows), "Log", "polars", "`load_demos`", "Ratio", "MB")
    for layout in bench.cases(LAYOUTS):
        bench.job("loading.write", path=path, layout=layout, rows=rows)
        bare, ours = (bench.job("loading.read", path=path, is_bare=x) for x in (True, False))
        row(
            layout,
            bare["seconds"],
            ours["seconds"],
            ours["seconds"] / bare["seconds"],
            ours["peak"],
        )
