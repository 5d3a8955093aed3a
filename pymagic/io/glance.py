"""Tell from the start of a FASTA file whether labels follow its sequences."""

from pymagic.errors import InputError

_GLANCE, _RECORDS = 50_000, 20
_WIDEST_WRAP = 120


def bodies(text: str) -> list[list[str]]:
    """Return the lines under each header that has any."""
    found: list[list[str]] = [[]]
    for line in filter(None, map(str.strip, text.split("\n"))):
        if line[0] == ">":
            found.append([])
        elif line[0] not in "#;":
            found[-1].append(line)
    return list(filter(None, found[1:]))


def seem_labelled(records: list[list[str]]) -> bool:
    """Whether most of these bodies hold labels. The last may be cut."""
    whole = records[:-1] or records
    fitting = list(filter(_has_labels, whole))
    return 2 * len(fitting) > len(whole) and _halves_differ(fitting)


def refuse_labels(head: str) -> None:
    """Refuse FASTA whose labels would pass for residues, where wrapping cannot explain them."""
    start = "\n>".join(head[:_GLANCE].split("\n>", _RECORDS)[:_RECORDS])
    records = [x for x in bodies(start) if len(x[0]) >= 20]
    widths = {len(x[0]) for x in records if len(x) == 2 and len(x[0]) == len(x[1])}
    if (len(widths) > 1 or max(widths, default=0) > _WIDEST_WRAP) and seem_labelled(records):
        raise InputError(
            "a line of labels or a structure follows each sequence; give the sequences alone, "
            "or tell split with --as"
        )


def _has_labels(lines: list[str]) -> bool:
    """Whether half of the lines can be labels, as many as the residues."""
    half = len(lines) // 2
    for residues, labels in ((lines[:half], lines[half:]), (lines[::2], lines[1::2])):
        letters = "".join(residues)
        for marks in ("".join(labels), " ".join(labels).split()):
            if letters and len(letters) == len(marks):
                return True
    return False


def _halves_differ(records: list[list[str]]) -> bool:
    """Tell labels from sequences that all happen to fill an even number of lines."""
    first, last = (set("".join(record[k] for record in records)) for k in (0, -1))
    return 3 * len(first & last) < 2 * len(first | last)
