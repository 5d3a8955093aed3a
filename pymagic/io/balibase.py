"""BAliBASE's XML, which marks the core blocks, and its RSF. Biopython reads neither."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from pymagic.core.errors import InputError
from pymagic.io.fasta import Record, make_records
from pymagic.io.formats import check_padded, parsing


def parse_xml(text: str) -> Iterator[list[Record]]:
    """Yield each alignment, with its core blocks in upper case and the rest in lower."""
    if "<!ENTITY" in text:  # entities can multiply a small file without bound
        raise InputError("not valid BAliBASE XML: it defines entities")
    with parsing("xml"):
        alignments = list(ElementTree.fromstring(text).iter("alignment"))
    if not alignments:
        raise InputError("not BAliBASE XML: it has no <alignment>")
    for alignment in alignments:
        core = None
        for scores in alignment.iter("column-score"):
            if scores.findtext("colsco-name", "").strip() == "coreblock":
                core = [score == "1" for score in scores.findtext("colsco-data", "").split()]
        entries = list(alignment.iter("sequence"))
        records = make_records(
            (x.findtext("seq-name", "") for x in entries),
            ("".join(x.findtext("seq-data", "").split()).upper() for x in entries),
        )
        yield records if core is None else [_mark_core(record, core) for record in records]


def _mark_core(record: Record, core: list[bool]) -> Record:
    if len(record.sequence) != len(core):
        raise InputError(
            f"record {record.name} has {len(record.sequence):,} columns, "
            f"but the core blocks cover {len(core):,}"
        )
    cased = [x if kept else x.lower() for x, kept in zip(record.sequence, core, strict=True)]
    return record._replace(sequence="".join(cased))


def parse_rsf(text: str) -> list[Record]:
    """Read the entries of GCG's rich sequence format, each `{ name ... sequence ... }`."""
    names, rows = [], []
    for number, entry in enumerate(re.split(r"(?m)^[ \t]*+\{[ \t]*+$", text)[1:], 1):
        fields, *rest = re.split(r"(?m)^[ \t]*+sequence[ \t]*+$", entry, maxsplit=1)
        letters, end, _ = "".join(rest).partition("}")
        if not end:
            raise InputError(f"not valid RSF: entry {number} has no sequence, or is cut short")
        name = re.search(r"(?m)^[ \t]*+name[ \t](.*)", fields)
        offset = re.search(r"(?m)^[ \t]*+offset[ \t]++([0-9]{1,5})\b", fields)
        names.append(name[1] if name else "")
        rows.append("." * int(offset[1] if offset else 0) + "".join(letters.split()))
        check_padded(len(rows[-1]), len(rows))
    width = max(map(len, rows), default=0)
    check_padded(width, len(rows))
    return make_records(names, (row.ljust(width, ".") for row in rows))
