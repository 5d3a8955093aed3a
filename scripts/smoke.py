"""Try an installed pymagic as a user would: python smoke.py

It runs all three tasks from Python and from the command, in an empty folder and with no extras.
scripts/release.sh also gives it to mypy, which fails on an ignore comment that is not needed, and
so fails unless the package's types are there.
"""

import json
import os
import subprocess
import sysconfig
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, assert_type

import pymagic as pm

A, B = "VLSPADKTNVKAAWGKVGAHAGEYGAEALERMF", "VHLTPEEKSAVTALWGKVNVDEVGGEALGRLL"
HAIRPIN, FOLDED = "GGGGCGAAAGCCCC", "(((((....)))))"
PROTEIN, LABELS = "MKRKDELLIVLLAVILFLLKDERKS", "iiiiiiMMMMMMMMMMMMMoooooo"

if TYPE_CHECKING:
    assert_type(pm.isa(), str)  # from a .pyi
    pm.Folder("g6").fold(HAIRPIN, max_span="wide")  # type: ignore[arg-type]


def check_files() -> None:
    package = Path(pm.__file__).parent
    assert package.is_relative_to(sysconfig.get_path("platlib")), f"{package} is not installed"
    assert version("pymagic") == pm.__version__
    assert (package / "py.typed").exists()
    extensions = list(package.rglob("*.so"))
    assert extensions
    for extension in extensions:
        assert extension.with_name(extension.name.split(".")[0] + ".pyi").exists(), extension


def check_python() -> None:
    for name in ("protein", "protein-matrix"):
        aligner: pm.Aligner = pm.load(name)
        alignment = aligner.align(A, B)
        assert alignment[0].index("WGKV") == alignment[1].index("WGKV")
    assert pm.load("protein-esm").kind == "embedding"
    assert pm.datasets.SETS

    folder: pm.Folder = pm.load("rna")
    structure = folder.fold(HAIRPIN)
    assert_type(structure.pairs, list[tuple[int, int]])
    assert structure.dot_bracket == FOLDED
    assert pm.Folder("g6").fit([structure] * 5).fold(HAIRPIN).dot_bracket == FOLDED

    pm.Labeler("hmm").fit([(PROTEIN, LABELS)] * 5, "constrained").save("hmm.model")
    assert "".join(pm.load("hmm.model").label(PROTEIN)) == LABELS


def command(line: str) -> str:
    program = Path(sysconfig.get_path("scripts"), "pymagic")
    return subprocess.check_output([program, *line.split()], text=True)


def check_command() -> None:
    Path("two.fa").write_text(f">a\n{A}\n>b\n{B}\n")
    Path("rna.fa").write_text(f">hairpin\n{HAIRPIN}\n")
    Path("known.3line").write_text("".join(f">p{k}\n{PROTEIN}\n{LABELS}\n" for k in range(20)))
    Path("new.fa").write_text(f">new\n{PROTEIN}\n")

    command("align two.fa --format fasta -o aligned.fa.gz")
    command("train align aligned.fa.gz --kind affine -o aligner.model -q")
    assert json.loads(command("evaluate --model aligner.model aligned.fa.gz --json"))["q"] > 50
    assert FOLDED in command("fold rna.fa")
    command("train label known.3line -o labeler.model -q")
    assert LABELS in command("label --model labeler.model new.fa")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.chdir(empty)
        check_files()
        check_python()
        check_command()
    print(f"pymagic {pm.__version__} works, with its {pm.isa()} kernels")
