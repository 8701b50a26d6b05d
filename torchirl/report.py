"""Turns a run or a sweep into report.html and report.csv: python -m torchirl.report DIR"""

import argparse
from pathlib import Path

from torchirl.experiment.command import collect_rarely, plain_errors
from torchirl.experiment.reports.writing import write_report


def main() -> None:
    collect_rarely()
    parser = argparse.ArgumentParser(prog="python -m torchirl.report", description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for runs; the report is written here")
    folder = parser.parse_args().folder
    with plain_errors():
        write_report(folder)


if __name__ == "__main__":
    main()
