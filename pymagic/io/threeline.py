"""FASTA in which the labels follow the residues. Biopython would read them as more residues."""

from collections.abc import Collection, Iterator, Sequence

from pymagic.core.errors import InputError
from pymagic.io.fasta import Section, refuse_word_apart, residues_of, sections
from pymagic.io.label_lines import Division, divisions, labelled
from pymagic.label.examples import UNKNOWN, Labeled


class ThreeLine:
    """The records of a file. Given a model's labels, it takes plain FASTA too."""

    def __init__(
        self, text: str, source: str, labels: Collection[str] | None, first_line: int = 1
    ) -> None:
        found = sections(text, first_line)
        if labels is None or _have_labels(found, {*labels, UNKNOWN}):
            pairs = _divide(found)
        else:
            refuse_word_apart(text)
            pairs = [(sequence, UNKNOWN * len(sequence)) for sequence in map(residues_of, found)]
        self.records = [Labeled(*pair) for pair in pairs]
        for example, section in zip(self.records, found, strict=True):
            example.name, example.origin = section.header, f"{source}: {_place(section)}"

    def with_labels(self, labelings: Sequence[Sequence[str] | None], spaced: bool) -> Iterator[str]:
        """Yield the file with these labels, which replace any that it had."""
        for record, labels in zip(self.records, labelings, strict=True):
            if labels is not None:  # or else it was skipped
                yield three_lines(record, labels, spaced)


def three_lines(record: Labeled, labels: Sequence[str], spaced: bool) -> str:
    return f">{record.name}\n{record.sequence}\n{(' ' * spaced).join(labels)}\n"


def _place(section: Section) -> str:
    return f"line {section.line}, record {section.header!r:.60}"


def _mismatch(lines: list[str]) -> str:
    lengths = [len("".join(line.split())) for line in lines]
    if len(lengths) < 2:
        return "there is no line of labels after the sequence"
    if len(lengths) == 2:
        return f"{lengths[1]:,} labels for {lengths[0]:,} residues"
    return f"its {len(lengths)} lines do not divide into residues and as many labels"


def _divide(found: list[Section]) -> list[Division]:
    """Return each record's residues and labels, in the one layout that fits the whole file."""
    layouts, options = {"after", "alternate"}, [divisions(section.lines) for section in found]
    for section, fitting in zip(found, options, strict=True):
        layouts.intersection_update(fitting)
        if not layouts:
            raise InputError(f"{_place(section)}: {_mismatch(section.lines)}")
    for section, fitting in zip(found, options, strict=True):
        if len(layouts) > 1 and fitting["after"] != fitting["alternate"]:
            raise InputError(
                f"{_place(section)}: cannot tell its lines of residues from its lines of labels; "
                "write each on one line"
            )
    return [fitting[min(layouts)] for fitting in options]


def _ends_in_known_labels(lines: list[str], known: set[str]) -> bool:
    if len(lines) < 2 or (len(lines[0]) > 10 and known.issuperset(lines[0])):
        return False  # if so, the labels are no different from residues
    if not (known.issuperset(lines[-1]) or known.issuperset(lines[-1].split())):
        return False
    is_run = not lines[-1].strip("NX")  # as is usual among residues
    return not is_run and (len(lines[-1]) >= 20 or bool(divisions(lines)))


def _have_labels(found: list[Section], known: set[str]) -> bool:
    """Tell lines of labels from wrapped residues, by what most of the records look like."""
    own = [_ends_in_known_labels(section.lines, known) for section in found]
    if 2 * sum(own) >= len(found):
        return True
    suspects = [x for x, y in zip(found, labelled([x.lines for x in found]), strict=True) if y]
    if not suspects:
        return False
    if 2 * len(suspects) <= len(found):
        raise InputError(
            f"{_place(suspects[0])}: this seems to have labels, and most records have none; "
            "remove them, or put each sequence on one line and give the others a line of ?"
        )
    if len({len(line) for section in suspects for line in section.lines}) == 1:
        raise InputError(
            f"{_place(suspects[0])}: cannot tell whether this is a wrapped sequence or has another "
            "model's labels; give the sequence alone, on one line"
        )
    return True
