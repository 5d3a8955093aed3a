"""Multiple alignment: accuracy and speed beside peers, calibration, and growth with size.

Usage: python -m benchmarks.msa run SET... [--peers] [--every K] [--model M]
       python -m benchmarks.msa fit
       python -m benchmarks.msa scale COUNT

A SET is sabre, prefab4, bali3, homfam or rfam. Times are CPU seconds; `run` uses one thread.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit
lazy import pyfamsa

import pymagic as pm
from benchmarks.timing import DATA, machine
from pymagic.core.molecules import AMINO_ACIDS
from pymagic.multiple import confidence
from pymagic.multiple.accuracy import placements, sp_and_tc
lazy from scripts.training.references import proteins

BANDS = [0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.97, 1.001]


def rfam():
    """Yield the first 12 rows of each family that has three or more, and their sequences."""
    for family in pm.read_alignments(DATA / "rna" / "alignments" / "dev.sto.gz"):
        if len(family.rows) >= 3:
            yield [row.upper() for row in family.rows[:12]], list(family.sequences[:12])


def families(name):
    """Yield a reference's rows, and the sequences to align, with the reference's own first."""
    if name == "rfam":
        yield from rfam()
        return
    folder = DATA / "protein" / "msa" / name
    for path in sorted((folder / "ref").iterdir()):
        (reference,) = pm.read_alignments(path)
        inputs = pm.read_sequences(next((folder / "in").glob(f"{path.name}*")))
        given = {record.name: record.sequence for record in inputs}
        yield reference.rows, [given.pop(x) for x in reference.names] + list(given.values())


def cpu_seconds():
    return sum(os.times()[2:4]) + time.process_time()


def mafft(sequences):
    text = "".join(f">s\n{x}\n" for x in sequences)
    command = ["mafft", "--auto", "--quiet", "--anysymbol", "/dev/stdin"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return ["".join(record.split()[1:]) for record in done.stdout.split(">")[1:]]


def famsa(sequences):
    known = bytes.maketrans(b"JOU", b"XXX")
    given = [
        pyfamsa.Sequence(b"%d" % k, x.encode().translate(known)) for k, x in enumerate(sequences)
    ]
    found = sorted(pyfamsa.Aligner(threads=1).align(given), key=lambda row: int(row.id))
    return (row.sequence.decode() for row in found)


def outcomes(reference, alignment):
    """For residues and for columns, return rows of: confidence, share of right pairs, weight.

    Only trusted residues are judged, each by its pairs with the other rows of the reference.
    """
    letters = np.array([np.frombuffer(row.encode(), "S1") for row in reference])
    present = ~np.isin(letters, [b"-", b"."])
    found = placements([row.upper() for row in reference], islice(alignment, len(reference)))[
        present
    ]
    cells = found * letters.shape[1] + np.nonzero(present)[1]
    _, cell, together = np.unique(cells, return_inverse=True, return_counts=True)
    others = np.bincount(found)[found] - 1
    judged = np.char.isupper(letters)[present] & (others > 0)
    right, found = ((together[cell] - 1) / others.clip(1))[judged], found[judged]
    claimed = np.concatenate(alignment.residue_confidence[: len(reference)])[judged]
    columns, column = np.unique(found, return_inverse=True)
    by_column = np.bincount(column, right) / np.bincount(column)
    return [
        np.column_stack([x, y, np.full(len(x), 1 / max(len(x), 1))])
        for x, y in ((claimed, right), (alignment.column_confidence[columns], by_column))
    ]


def show_calibration(title, table):
    band = np.digitize(table[:, 0], BANDS) - 1
    weight = np.bincount(band, table[:, 2], len(BANDS) - 1)
    claimed, right = (np.bincount(band, x * table[:, 2], len(weight)) for x in table.T[:2])
    cells = [
        f"{x / w:.2f}: {y / w:.2f}" for x, y, w in zip(claimed, right, weight, strict=True) if w
    ]
    error = np.abs(claimed - right).sum() / weight.sum()
    print(f"  {title}, claimed: right  {'  '.join(cells)}  mean error {error:.3f}")


def run(name, model, peers, every):
    tools = {"pymagic": lambda sequences: pm.align_multiple(sequences, model, threads=1)}
    if peers:
        tools |= {"FAMSA": famsa} if name == "homfam" else {"mafft --auto": mafft}
    scores, seconds, judged = {x: [] for x in tools}, dict.fromkeys(tools, 0.0), []
    for reference, sequences in islice(families(name), 0, None, every):
        for tool, align in tools.items():
            start = cpu_seconds()
            found = align(sequences)
            seconds[tool] += cpu_seconds() - start
            scores[tool].append(sp_and_tc(placements(reference, islice(found, len(reference)))))
            if tool == "pymagic":
                judged.append(outcomes(reference, found))
    for tool, values in scores.items():
        sp, tc = np.mean(values, axis=0)
        print(f"{name} ({len(values)}), {tool}: SP {sp:.1f}, TC {tc:.1f}, {seconds[tool]:.1f} s")
    for title, tables in zip(("residues", "columns"), zip(*judged, strict=True), strict=True):
        show_calibration(title, np.concatenate(tables))


def fit():
    """Find the constants of multiple/confidence.py, on training families that no model learned."""
    confidence.PROTEIN = confidence.NUCLEOTIDE = (0, 1)
    rna = pm.read_alignments(DATA / "rna" / "alignments" / "train.sto.gz")
    sets = {
        "protein": proteins(DATA).held_out,
        "nucleotide": [x for x in rna if max(map(len, x.sequences)) <= 600][::10],
    }
    for name, held_out in sets.items():
        tables = []
        for family in held_out:
            rows = family.rows[:12]
            tables.append(outcomes(rows, pm.align_multiple(rows))[0] * [1, 1, len(rows) - 1])
        mean, right, weight = np.concatenate(tables).T
        features = [np.ones(len(mean)), logit(mean.clip(1e-3, 0.999))]

        def loss(constants, features, right, weight):
            odds = constants @ features
            return np.average(np.logaddexp(0, odds) - right * odds, weights=weight)

        print(name, minimize(loss, [0, 1], (features, right, weight)).x.round(2))


def scale(count):
    """Run the command on a simulated family, in which each member is a mutated earlier one."""
    rng = np.random.default_rng(0)
    letters = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)
    family = [rng.choice(letters, 300)]
    while len(family) < count:
        child = family[rng.integers(len(family))].copy()
        child[rng.integers(300, size=18)] = rng.choice(letters, 18)
        size, (lost, gained) = rng.integers(4), rng.integers(297, size=2)
        child = np.insert(
            np.delete(child, range(lost, lost + size)), gained, rng.choice(letters, size)
        )
        family.append(child)
    with TemporaryDirectory() as folder:
        source, out = Path(folder, "in.fa"), Path(folder, "out.fa")
        source.write_text("".join(f">{k}\n{x.tobytes().decode()}\n" for k, x in enumerate(family)))
        command = [sys.executable, "-m", "pymagic", "msa", source, "-o", out]
        subprocess.run(command, check=True)
        width = len(next(pm.read_sequences(out)).sequence)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, gigabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20
    print(f"{count:,} sequences, {width:,} columns: {seconds:.0f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=["run", "fit", "scale"])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--model", type=pm.load)
    options = parser.parse_args()
    print(machine())
    if options.job == "fit":
        fit()
    for word in options.words:
        if options.job == "run":
            run(word, options.model, options.peers, options.every)
        else:
            scale(int(word))
