"""The manual: its links, its API page, and its examples as written but for shorter training."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import pymagic as pm
from scripts import api_page

from .conftest import ROOT

EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# A line of shell, or a block of Python, that installs, downloads, or needs another machine.
ELSEWHERE = re.compile(r"pip install|datasets|esm|scripts[/.]|benchmarks[/.]|tcp://|^dask ")

# The command, with the default learner cut short.
COMMAND = """pymagic() {
    if [[ $1 == train && ! $* =~ --(method|decoder) ]]; then
        set -- "$@" --epochs 1 --iterations 2
    fi
    "$PYTHON" -m pymagic "$@"
}"""


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def python_examples(page):
    return [block for block in blocks(page, "python") if not ELSEWHERE.search(block)]


def shell_examples(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if not ELSEWHERE.search(line)]


def pages(having=lambda page: True):
    return pytest.mark.parametrize("page", [*filter(having, PAGES)], ids=lambda page: page.stem)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    return tmp_path


def add_users_files(folder, page):
    """Write the files that the examples take a user to have."""
    globins = list(pm.read_sequences(EXAMPLES / "globins.fa"))
    proteins = [f">{record.name}\n{record.sequence}\n" for record in globins]
    gene = pm.read_structures(EXAMPLES / "trna.dbn")[0].sequence.replace("U", "T")
    rna = ">one\nGGGGAAAACCCC\n"
    texts = {
        "two.fa": "".join(proteins[:2]),
        "queries.fa": proteins[0],
        "targets.fa": "".join(proteins),
        "seqs.fa": rna + "(.xx......).\n" if page.stem == "rna" else "".join(proteins),
        "one.fa": rna,
        "one.shape": "".join(f"{place} 0.5\n" for place in range(1, 13)),
        "genome.fa": f">genome\n{gene * 10}\n",
        "reads.fastq": f"@read\n{gene[:30]}\n+\n{'I' * 30}\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "pairs.fa.gz").write_bytes(gzip.compress(texts["targets.fa"].encode()))
    record = SeqRecord(Seq(gene), "gene", "gene", annotations={"molecule_type": "DNA"})
    SeqIO.write(record, folder / "genes.gb", "genbank")
    labelled = (EXAMPLES / "topology.3line").read_text().splitlines(keepends=True)
    (folder / "proteins.fa").write_text("".join(x for k, x in enumerate(labelled) if k % 3 != 2))
    (folder / "train.conll").symlink_to(EXAMPLES / "entities.conll")
    (folder / "my_other_families").symlink_to(EXAMPLES / "references")


@pages()
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_api_page_is_current():
    assert api_page.PAGE.read_text("utf-8") == api_page.page(), "run python -m scripts.api_page"


@pages(lambda page: python_examples(page) and page.stem != "contributing")
def test_python_examples_run(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    for block in python_examples(page):
        if "import torch" in block:
            pytest.importorskip("torch")
        exec(block, names)


def test_a_new_learner_and_a_new_kind_work(folder):
    """A block that starts with a path is that file, in a copy of the package."""
    shutil.copytree(Path(pm.__file__).parent, folder / "pymagic", copy_function=os.symlink)
    program = ""
    for block in python_examples(ROOT / "docs" / "contributing.md"):
        if named := re.match(r"# (pymagic/\S+)\n", block):
            with open(folder / named[1], "x") as stream:
                stream.write(block)
        else:
            program += block
    assert "fit(" in program
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)


@pages(shell_examples)
def test_shell_examples_run(page, folder):
    add_users_files(folder, page)
    script = [COMMAND, *shell_examples(page)]
    done = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", "\n".join(script)],
        cwd=folder,
        env=os.environ
        | {"PYTHON": sys.executable, "PYTHONPATH": str(Path(pm.__file__).parents[1])},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
