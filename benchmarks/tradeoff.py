"""Accuracy against time on the dev sets, as tables and as the charts in docs/.

python -m benchmarks.tradeoff [align] [fold]

It needs Debian's muscle and probcons, and the extra `esm`. $ESM_CACHE may name a cache folder.
"""

import os
import sys
import tempfile
from pathlib import Path

import benchmarks.speed  # noqa: F401  (it keeps BLAS to one thread)

# isort: split
import numpy as np
import parasail
import RNA
from matplotlib.figure import Figure
lazy import torch

import pymagic as pm
from benchmarks.exports import pairs_of, rows_from
from benchmarks.speed.fold import linear_time, vienna_sums
from benchmarks.speed.harness import processor_time
from benchmarks.timing import DATA, machine
from pymagic.align.biopython import blosum62
from pymagic.rna.metrics import summarize
from pymagic.rna.structure import read_brackets

DOCS = Path(__file__).parent.parent / "docs"
EMBEDDED = 20  # pairs on which ESM-2 is timed, from an empty cache


def timed(tool, inputs):
    """Return the results, and the processor's seconds for each, child processes included."""
    start = processor_time()
    return [tool(x) for x in inputs], (processor_time() - start) / len(inputs)


def align():
    references = pm.read_alignments(DATA / "protein" / "dev_pairs.fa", pairs=True)
    pairs = [[x.upper() for x in reference.sequences] for reference in references]
    truths = [pairs_of(*reference.rows, trusted=True) for reference in references]
    biopython = blosum62()

    def with_parasail(pair):
        result = parasail.nw_trace_scan_16(*pair, 11, 1, parasail.blosum62).traceback
        return result.query, result.ref

    def program(*words):
        def run(pair):
            with tempfile.NamedTemporaryFile("w") as file:
                print(">a\n{}\n>b\n{}".format(*pair), file=file, flush=True)
                rows = rows_from([*words, file.name], "")
            return rows if rows[0].replace("-", "") == pair[0] else rows[::-1]

        return run

    def shipped(model):
        return lambda pair: model.align(*pair)

    tools = {
        "parasail": with_parasail,
        "Biopython": lambda pair: biopython.align(*pair)[0],
        "ProbCons": program("probcons"),
        "MUSCLE 5": program("muscle", "-threads", "1", "-output", "/dev/stdout", "-align"),
        **{f"pymagic {x}": shipped(pm.load(x)) for x in ("BLOSUM62", "protein-matrix", "protein")},
    }
    results = {name: timed(tool, pairs) for name, tool in tools.items()}

    torch.set_num_threads(1)
    fresh, cached = pm.load("protein-esm"), pm.load("protein-esm")
    fresh.align("MKV", "MRV")
    cached.embedder.cache = os.environ.get("ESM_CACHE")
    seconds = timed(shipped(fresh), pairs[:: len(pairs) // EMBEDDED])[1]
    results["pymagic protein-esm"] = cached.align_many(pairs), seconds
    for name, (found, seconds) in results.items():
        shares = [len(pairs_of(*x) & y) / len(y) for x, y in zip(found, truths, strict=True)]
        yield name, seconds, 100 * np.mean(shares)


def fold():
    references, model = pm.read_structures(DATA / "rna" / "newfam_dev.dbn"), pm.load("rna")
    tools = {
        "ViennaRNA MFE": lambda x: RNA.fold(x)[0],
        "ViennaRNA centroid": lambda x: vienna_sums(x).centroid()[0],
        **{
            name: lambda x, tool=tool: tool(x)["structure"]
            for name, tool in (linear_time("LinearFold") | linear_time("LinearPartition")).items()
        },
        "pymagic best": lambda x: model.fold(x, decoder="best").dot_bracket,
        "pymagic posterior": lambda x: model.fold(x).dot_bracket,
    }
    for name, tool in tools.items():
        found, seconds = timed(tool, [x.sequence.upper() for x in references])
        yield (
            name,
            seconds,
            summarize(map(read_brackets, found), [x.pairs for x in references])["f1"],
        )


def chart(points, item, measure, path):
    figure = Figure((6.4, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, seconds, accuracy in points:
        colour, place = (
            "#d55e00" if name.startswith("pymagic") else "#444444",
            (1e3 * seconds, accuracy),
        )
        axes.plot(*place, "o", color=colour)
        below = name in ("parasail", "ProbCons", "LinearFold", "LinearPartition")
        shift = (0, -13 if below else 6)
        axes.annotate(
            name, place, shift, textcoords="offset points", ha="center", color=colour, size=8
        )
    axes.set(xscale="log", xlabel=f"milliseconds for {item}, on one core", ylabel=measure)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.14)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


if __name__ == "__main__":
    print(machine())
    charts = {"align": (align, "a pair", "Q, %"), "fold": (fold, "a sequence", "F1, %")}
    for task in sys.argv[1:] or charts:
        measure, *words = charts[task]
        points = list(measure())
        for name, seconds, accuracy in points:
            print(f"| {name} | {accuracy:.1f} | {1e3 * seconds:.3g} |")
        chart(points, *words, DOCS / f"{task}-tradeoff.png")
