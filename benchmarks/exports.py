"""Run each tool with an exported matrix, and compare its alignments with pymagic's own.

Usage: python -m benchmarks.exports MODEL [PAIRS]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import parasail

import pymagic as pm
from benchmarks.timing import DATA


def pairs_of(top, bottom, trusted=False):
    i, j, found = 0, 0, set()
    for x, y in zip(top, bottom, strict=True):
        if x.isalpha() and y.isalpha() and not (trusted and (x.islower() or y.islower())):
            found.add((i, j))
        i, j = i + x.isalpha(), j + y.isalpha()
    return found


def rows_from(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return ["".join(record.split("\n")[1:]) for record in done.stdout.split(">")[1:]]


def main(name, count=100):
    model, folder = pm.load(name), Path(tempfile.mkdtemp())
    references = pm.read_alignments(DATA / "protein" / "dev_pairs.fa", pairs=True)
    references = references[:: len(references) // int(count)]
    made = {tool: pm.export(model, tool, folder / tool) for tool in ("emboss", "mafft", "parasail")}

    def needle(a, b, flags=made["emboss"].flags):
        common = ["-sprotein", "-aformat", "fasta", "-stdout", "-auto"]
        return rows_from(["needle", f"asis::{a}", f"asis::{b}", *flags, *common], "")

    def mafft(a, b, flags=made["mafft"].flags):
        command = ["mafft", "--amino", "--anysymbol", "--quiet", *flags, "-"]
        return rows_from(command, f">a\n{a}\n>b\n{b}\n")

    def through_parasail(a, b):
        scope = {"a": a, "b": b, "parasail": parasail}
        exec(made["parasail"].usage, scope)
        return scope["result"].traceback.query, scope["result"].traceback.ref

    tools = {
        "pymagic": lambda a, b: model.align(a, b),
        "needle": needle,
        "needle, its defaults": lambda a, b: needle(a, b, []),
        "parasail": through_parasail,
        "mafft": mafft,
        "mafft, its defaults": lambda a, b: mafft(a, b, []),
    }
    inputs = [[x.upper() for x in reference.sequences] for reference in references]
    own = [pairs_of(*model.align(a, b)) for a, b in inputs]
    truths = [pairs_of(*reference.rows, trusted=True) for reference in references]
    print(f"{len(inputs)} pairs\n{'':22}{'Q':>6}{'shared with pymagic, %':>24}")
    for title, align in tools.items():
        found = [pairs_of(*align(a, b)) for a, b in inputs]
        q, same = (
            100 * np.mean([len(x & y) / len(y) for x, y in zip(found, wanted, strict=True)])
            for wanted in (truths, own)
        )
        print(f"{title:22}{q:6.1f}{same:24.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
