"""How each benchmark set names its files, and whom to credit for it."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

lazy from pymagic.io.alignments import read_alignments
lazy from pymagic.io.labels import read_labels
lazy from pymagic.io.structures import read_structures


class Description(NamedTuple):
    reader: Callable[..., Iterable[Any]]
    contents: str
    credit: str
    patterns: tuple[str, ...]
    """For a file's name, the richest format first. The first group names the family."""
    part: Callable[[Path, str], str | None] = lambda path, family: family
    """Gives the part of a family's file, or None if the file is no reference of this set."""
    default: str = ".*"
    """The parts that are loaded unless others are named."""
    exclusive: bool = False
    """Whether its default parts are different tasks, of which only one may be loaded."""


def _balibase_part(path: Path, family: str) -> str:
    """BB11001 is in RV11. BBS11001, the same family cut to its homologous regions, is in RV11S."""
    return f"RV{family[-5:-3]}{'S' if 'S' in family.upper() else ''}"


def _bench(benchmark: str, default: str, credit: str) -> Description:
    """Describe some of the benchmarks in Edgar's collection, each with folders in/ and ref/."""

    def part(path: Path, family: str) -> str | None:
        if "__" in family:
            name = family.partition("__")[0]
        elif path.parent.name == "ref":
            name = path.parent.parent.name
        else:
            return None
        known = re.match("bali|prefab|sab|ox|homstrad", name, re.IGNORECASE)
        return name if not known or re.match(benchmark, name, re.IGNORECASE) else None

    credit += ", in the bench collection of R. C. Edgar (drive5.com/bench)."
    contents = "aligned FASTA in folders named ref"
    return Description(read_alignments, contents, credit, ("(.+)",), part, default)


_PREFAB = "PREFAB 4 (Edgar 2004)"
_SABRE = "SABRE, from SABmark (Van Walle, Lasters and Wyns 2005)"
_OXBENCH = "OXBench (Raghava and others 2003)"

SETS = {
    "balibase": Description(
        read_alignments,
        "files such as BB11001.xml or BB11001.msf",
        "BAliBASE 3 (Thompson and others 2005).",
        (r"(BBS?\d{5})\.xml", r"(BBS?\d{5})\.msf", r"(BBS?\d{5})\.rsf"),
        _balibase_part,
        r"RV\d\d",
    ),
    "bench": _bench(
        "",
        r"bali(base)?3|prefab4?|sabre|ox(bench)?",
        f"BAliBASE 3 (Thompson and others 2005), {_PREFAB}, {_SABRE} and {_OXBENCH}",
    ),
    "prefab": _bench("prefab", "prefab4?", _PREFAB),
    "sabre": _bench("sab", "sabre", _SABRE),
    "oxbench": _bench("ox", "ox(bench)?", _OXBENCH),
    "homstrad": Description(
        read_alignments,
        "PIR files named .ali or .map",
        "HOMSTRAD (Mizuguchi and others 1998).",
        (r"([^.]+).*\.ali", r"([^.]+).*\.map"),
    ),
    "balifam": Description(
        read_alignments,
        "aligned FASTA such as ref/PF00009.100",
        "balifam, by R. C. Edgar (CC0).",
        (r"(PF\d{5})\.100+",),
        lambda path, family: None if path.parent.name in ("in", "info") else family,
    ),
    "rfam": Description(
        read_structures,
        "Stockholm files, such as Rfam.seed or RF00005.sto",
        "Rfam, by the Rfam team and each family's authors (CC0).",
        (r"(.+?)\.(?:seed|sto|stk|stockholm)(?:\.txt)?",),
    ),
    "archiveii": Description(
        read_structures,
        "CT, BPSEQ or dot-bracket files, such as 5s_Acholeplasma-laidlawii-1.ct",
        "ArchiveII (Sloma and Mathews 2016).",
        (r"(.+)\.ct", r"(.+)\.bpseq", r"(.+)\.(?:dbn|db|dot)"),
        lambda path, family: re.sub("(?i)^archiveII_", "", family).partition("_")[0],
        "(?!(train|test|newfam)).*",
    ),
    "tornado": Description(
        read_structures,
        "Stockholm files such as TORNADO_TrA.sto",
        "The training and test sets of TORNADO (Rivas, Lang and Eddy 2012; BSD licence).",
        (r"TORNADO_(T(?:r|est)[AB])\.sto",),
        default="Tr.",
    ),
    "conll": Description(
        read_labels,
        "columns in files such as esp.train or train.txt",
        "The CoNLL shared tasks: chunks by Tjong Kim Sang and Buchholz (2000), and entities by "
        "Tjong Kim Sang (2002), whose Spanish text from EFE was annotated by TALP and CLiC and is "
        "for research only.",
        (r"(\w{3}\.(?:train|test[ab]))(?:\.txt)?", r"(train|valid|dev|test)\.(?:txt|conll)"),
        default=r"(esp\.)?train",
        exclusive=True,
    ),
}
