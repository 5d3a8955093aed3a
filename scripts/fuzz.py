"""Fuzz a reader with Atheris (pip install atheris). Only `InputError` may come out, and soon.

Usage, from the repository's root: python -m scripts.fuzz TARGET [CPU_SECONDS]

The corpus grows in build/fuzz/TARGET. Inputs that fail are saved beside it, one for each place
that raised, and the exit status is then 1.
"""

import contextlib
import os
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import atheris

from tests import samples
lazy import pymagic as pm  # only inside `instrument_imports`
lazy from pymagic.io.examples import guess_content
lazy from pymagic.io.labels import read_records
lazy from pymagic.io.reactivities import read_reactivities

ROOT = Path(__file__).parent.parent
SLOW_SECONDS = 2
SEPARATOR = b"\n--member--\n"


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return SEPARATOR.join(
            x for name in archive.namelist() for x in (name.encode(), archive.read(name))
        )


def repacked(path):
    """Give the members true checksums, so that changes reach the code behind them."""
    words = path.read_bytes().split(SEPARATOR)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in zip(words[::2], words[1::2], strict=False):
            archive.writestr(zipfile.ZipInfo(name[:100].decode("latin-1")), data)
    return path


def targets():
    """Return each target's function of a path, and its seeds."""
    models = sorted((ROOT / "tests" / "models").glob("*.model"))
    models = [path for path in models if len(unpacked(path)) < 20_000]

    def sequences(path):
        guess_content(path, None)
        list(pm.read_sequences(path))

    def labels(path):
        read_records(path, None, *[(None, None), ("ioM", 1)][path.stat().st_size % 2])

    def reactivities(path):
        read_reactivities(path, "GGGAAACCC")

    def model(path):
        loaded = pm.load(path)
        loaded.describe()
        getattr(loaded, loaded.task)(*["ACGA", "AGA"][: 1 + (loaded.task == "align")])

    return {
        "sequences": (sequences, [*samples.SEQUENCES.values(), "  1 ACGT ACGT\n", "MKV\nMRV\n"]),
        "alignments": (pm.read_alignments, samples.ALIGNMENTS.values()),
        "matrix": (pm.read_matrix, [samples.MATRIX]),
        "structures": (lambda path: pm.read_structures(path), STRUCTURES),
        "reactivities": (reactivities, ["1 0.5\n2 -999\n", "1,G,0.1\n3,G,nan\n"]),
        "grammar": (
            lambda path: pm.Folder(path),
            map(Path.read_text, ROOT.glob("pymagic/**/*.grammar")),
        ),
        "labels": (labels, LABELS),
        "model-file": (model, [path.read_bytes() for path in models]),
        "model-contents": (lambda path: model(repacked(path)), map(unpacked, models)),
    }


STRUCTURES = [
    ">a\nGGGAAACCC\n(((...))) (-1.2)\n>b\nGGAAGGAACCAACC\n((..[[..))..]]\n",
    "4 ENERGY = -1 a\n1 G 0 2 4 1\n2 A 1 3 0 2\n3 A 2 4 0 3\n4 C 3 0 1 4\n",
    "# a\n1 G 4\n2 A 0\n3 A 0\n4 C 1\n",
    "# STOCKHOLM 1.0\na GG-AAACC\n#=GR a SS <<.___>>\nb GGAAAACC\n#=GC SS_cons <<....>>\n//\n",
    "#Name: a\n#Length: 5\nGAAAC\n(...)\nSHHHS\nNNNNN\n",
]
LABELS = [
    ">a\nMKVLA\niiM?o\n>b\nMKV\nLA\niiM\nMo\n",
    "-DOCSTART- -X- O\n\nLa DA B-LOC\nPaz NC I-LOC\n\nya RG O\n",
]


def main(name, seconds=600):
    warnings.simplefilter("ignore")
    folder = ROOT / "build" / "fuzz" / name
    folder.mkdir(parents=True, exist_ok=True)
    path, failures, runs = Path(tempfile.mkdtemp()) / "input", set(), 0
    with atheris.instrument_imports(include=["pymagic"], enable_loader_override=False):
        read, seeds = targets()[name]
        for number, seed in enumerate(seeds):
            path.write_bytes(seed if isinstance(seed, bytes) else seed.encode())
            (folder / f"seed-{number}").write_bytes(path.read_bytes())
            with contextlib.suppress(pm.InputError):
                read(path)  # imports what the target needs

    def one(data):
        nonlocal runs
        path.write_bytes(data)
        start, place = time.process_time(), None
        try:
            read(path)
        except pm.InputError:
            pass
        except Exception as error:
            place = f"{error!r:.200} at {traceback.extract_tb(error.__traceback__)[-1]}"
        if time.process_time() - start > SLOW_SECONDS:
            place = "slow at all"
        if place and (key := place.rpartition(" at ")[2]) not in failures:
            failures.add(key)
            saved = folder.with_name(f"{name}-failure-{len(failures)}")
            saved.write_bytes(data)
            print(f"{saved}: {place}", flush=True)
        runs += 1
        if time.process_time() > float(seconds):
            print(
                f"{name}: {runs:,} inputs in {seconds} CPU seconds, {len(failures)} failures",
                flush=True,
            )
            path.unlink()
            path.parent.rmdir()
            os._exit(bool(failures))

    flags = ["-max_len=20000", "-timeout=60", "-verbosity=0", f"-artifact_prefix={folder}-"]
    atheris.Setup([sys.argv[0], *flags, str(folder)], one)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
