"""Time every feature through every interface, beside its fastest peer. It needs Linux.

    python -m benchmarks.speed [PATTERN] [--save FILE]

PATTERN is a regular expression, searched for in "work / interface / size / what it is against".
"""

import argparse
import csv
import re
import sys
import warnings
from functools import partial

from benchmarks.timing import machine

from . import align, files, fold, label  # noqa: F401  (they add the rows)
from .harness import ROWS, apart, measure
from .report import Result, duration, summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--save", type=argparse.FileType("w"), help="write every row as a table")
    arguments, results = parser.parse_args(), []
    warnings.simplefilter("ignore")
    print(machine(), file=sys.stderr)
    titles = {f"{row.work} / {row.interface} / {row.size} / {row.against}": row for row in ROWS}
    try:
        chosen = [row for title, row in titles.items() if re.search(arguments.pattern, title)]
    except re.error as error:
        parser.error(f"not a regular expression: {error}")
    for row in chosen or parser.error("no row matches"):
        results.append(result := Result(*row[:3], *row[4:], *apart(partial(measure, row))))
        print(
            f"{' / '.join(row[:3]):<82}{duration(result.seconds):>9}{result.megabytes:7.0f} MB"
            f"{result.ratio:8.2f}× {result.peer}",
            file=sys.stderr,
        )
    if arguments.save:
        with arguments.save as stream:
            table = csv.writer(stream, "excel-tab", lineterminator="\n")
            table.writerow(Result._fields)
            table.writerows([f"{x:.4g}" if type(x) is float else x for x in y] for y in results)
    print(summary(results))


main()
