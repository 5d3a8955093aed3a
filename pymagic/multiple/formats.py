"""Write a multiple alignment, and its guide tree.

Biopython writes PHYLIP and NEXUS. Its other writers cut or add to names, or need a table of all
rows by all columns.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from io import StringIO

import numpy as np
from Bio.Align import MultipleSeqAlignment
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
lazy from Bio import AlignIO

from pymagic.io.pairwise import legal_name, probability_digits
from pymagic.multiple.result import Family

_CLUSTAL_WIDTH = 60


def _unique_names(family: Family, form: str) -> list[str]:
    """Return names that the format allows. A repeated one gets a number."""
    names = [legal_name(name, form) for name in family.names]
    taken, copies = set(names), Counter[str]()
    for k, name in enumerate(names):
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            names[k] = f"{name}_{copies[name]}"
            taken.add(names[k])
    return names


def newick(family: Family) -> str:
    names = [
        "'{}'".format(name.replace("'", "''")) if re.search(r"[][(),:;']", name) else name
        for name in _unique_names(family, "")
    ]
    return re.sub(r"\{(\d+)\}", lambda leaf: names[int(leaf[1])], family.newick) + ";"


def _fasta(family: Family) -> Iterator[str]:
    for header, row in zip(family.headers, family.rows(), strict=True):
        yield f">{header}\n{row}\n"


def _a3m(family: Family) -> Iterator[str]:
    """The first row's residues are the match columns. Others are in lower case, without gaps."""
    inserted = np.ones(family.width, bool)
    inserted[family.columns[: family.starts[1]]] = False
    # Only letters have a lower case, and HMMER reads O as no residue.
    foreign = str.maketrans("*?O", "NNN" if family.nucleic else "XXX")
    for header, row in zip(family.headers, family.rows(), strict=True):
        letters = np.frombuffer(row.upper().translate(foreign).encode(), np.uint8).copy()
        letters[inserted] |= 0x20
        yield f">{header}\n{letters[~inserted | (letters != ord('-'))].tobytes().decode()}\n"


def _stockholm(family: Family) -> Iterator[str]:
    names = _unique_names(family, "stockholm")
    width = max(map(len, names)) + len("#=GR  PP ") + 3
    yield "# STOCKHOLM 1.0\n"
    for name, header in zip(names, family.headers, strict=True):
        if description := header.split(None, 1)[1:]:
            yield f"#=GS {name} DE {description[0]}\n"
    probabilities = family.rows(probability_digits(family.confidence), ".")
    for name, row, digits in zip(names, family.rows(), probabilities, strict=True):
        yield f"{name:{width}}{row}\n{f'#=GR {name} PP':{width}}{digits}\n"
    by_column = probability_digits(family.column_confidence).tobytes().decode()
    yield f"{'#=GC PP_cons':{width}}{by_column}\n//\n"


def _clustal(family: Family) -> Iterator[str]:
    names, rows = _unique_names(family, "clustal"), list(family.rows())
    width = max(map(len, names)) + 6
    first = np.frombuffer(rows[0].upper().encode(), np.uint8)
    same = first != ord("-")
    for row in rows:
        same &= np.frombuffer(row.upper().encode(), np.uint8) == first
    rows.append("".join(np.where(same, "*", " ")))
    yield "CLUSTAL multiple sequence alignment by pymagic\n\n"
    for start in range(0, family.width, _CLUSTAL_WIDTH):
        yield "\n"
        for name, row in zip([*names, ""], rows, strict=True):
            yield f"{name:{width}}{row[start : start + _CLUSTAL_WIDTH]}\n"


def _by_biopython(family: Family, form: str, rows: list[str], molecule: str = "") -> Iterator[str]:
    records = [
        SeqRecord(Seq(row), name, annotations={"molecule_type": molecule})
        for name, row in zip(_unique_names(family, form.partition("-")[0]), rows, strict=True)
    ]
    AlignIO.write(MultipleSeqAlignment(records), text := StringIO(), form)
    yield text.getvalue()


def _phylip(family: Family) -> Iterator[str]:
    """Short names are padded to the strict form's ten columns, which then suits every reader."""
    strict = all(len(name.encode()) < 10 for name in _unique_names(family, "phylip"))
    return _by_biopython(family, "phylip" if strict else "phylip-relaxed", list(family.rows()))


def _nexus(family: Family) -> Iterator[str]:
    """NEXUS declares one molecule, and its readers refuse the letters that it lacks."""
    letters = family.letters.tobytes().upper()
    molecule, foreign = "protein", str.maketrans("?JOUjou", "XXXXxxx")
    if family.nucleic:
        molecule = "RNA" if b"U" in letters and b"T" not in letters else "DNA"
        foreign = str.maketrans("?IPXipxUu", "NNNNnnn" + ("Uu" if molecule == "RNA" else "Tt"))
    return _by_biopython(
        family, "nexus", [row.translate(foreign) for row in family.rows()], molecule
    )


WRITERS: dict[str, Callable[[Family], Iterator[str]]] = {
    "fasta": _fasta,
    "clustal": _clustal,
    "stockholm": _stockholm,
    "phylip": _phylip,
    "nexus": _nexus,
    "a3m": _a3m,
}
"""Each yields the text of a file in pieces."""
