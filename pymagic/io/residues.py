"""Tell lines of residues from lines of words.

Most words are spelled with residue letters alone, so a line is also compared with the lines
around it. A stray sign inside a sequence is left for the alphabet, which names its position.
"""

import re
from itertools import pairwise

from pymagic.core.errors import InputError
from pymagic.core.text import only

WRAP_WIDTHS = (50, 60, 64, 70, 72, 80)
COLUMN_NAME = re.compile(
    r"(?!PEPTIDE$)(?i:(.*[ _.])?(seq|sequence|peptide|protein|\w{0,2}[dr]na)s?([ _.(].*)?)"
)
"""The title of a column of sequences."""

RESIDUES = re.compile(r"[A-Za-z*.~?-]+")
_LONGER_THAN_A_WORD = re.compile(r"[A-Za-z*.~?-]{20}")
_NUCLEOTIDES = "ACGTUNacgtun*.~?-"
_LETTER_CLASSES = [re.compile(x) for x in ("[a-z]", "[A-Z]", r"\s", r"[^\sA-Za-z*.~?-]")]
_THREE_LETTERS = re.compile("([A-Z][a-z]{2}){5}")  # MetLysVal
_NO_BASE = re.compile("[EFLQ]")
_RARE_IN_PROTEINS = re.compile("(?i)[BJOUZ]")


def is_plain(letters: str) -> bool:
    """Whether these are only the usual letters of proteins, or of nucleotides."""
    protein, nucleic = b"ACDEFGHIKLMNPQRSTVWXY*.-", b"ACGTUNacgtun.-"
    return only(letters, nucleic if only(letters[:20], nucleic) else protein)


def without_positions(line: str) -> str:
    """Drop a number from either end of a line of letters, and all of a ruler."""
    words = line.split()
    if all(word.isdecimal() and word.endswith("0") for word in words):
        return ""
    if len(words) < 2:
        return line
    return " ".join(words[words[0].isdecimal() : len(words) - words[-1].isdecimal()])


def may_be_sequence(line: str) -> bool:
    """Whether a line above the first record is too like a sequence to be skipped as a title."""
    letters = "".join(without_positions(line).split()).strip("*.~?-")
    if re.search("[A-Z]{20}|[A-Za-z]{25}", line):
        return True
    if not RESIDUES.fullmatch(letters) or COLUMN_NAME.fullmatch(line) or letters.istitle():
        return False
    capitals = line.isupper() and not re.search("[JO]", line) and not _is_phrase(line)
    return capitals or len(letters) == len(line) >= 20 or not letters.strip(_NUCLEOTIDES)


def _is_phrase(line: str) -> bool:
    """Whether a line has several words, rather than residues in groups of one size."""
    words = line.split()
    sizes = list(map(len, words))
    if len(words) > 1 and max(sizes) >= 20:  # a name and its sequence
        return sizes[0] < 20
    if len(words) < 2 or not "".join(words).strip(_NUCLEOTIDES):
        return False
    if all(word.istitle() and len(word) == 3 for word in words):  # Met Lys Val
        return True
    usual = sizes[0] == 1 or (sizes[0] == 10 and not words[0].istitle())
    grouped = len(set(sizes[:-1])) == 1 and sizes[-1] <= sizes[0]
    return not (grouped and (len(words) > 2 or usual))


def _is_text(line: str, longest: str) -> bool:
    """Whether a line is words, judged by itself and beside the longest sequence line near it."""
    if ">" in line[1:] or _THREE_LETTERS.match(line):
        return True
    if _LONGER_THAN_A_WORD.search(line):
        return _is_phrase(line) and not (line.isupper() or line.islower())
    if len(line) < 3 or not (line.replace(" ", "").strip(_NUCLEOTIDES) or line.istitle()):
        return False
    if _is_phrase(line) and not line.isupper():
        return True
    others = sum(letter not in _NUCLEOTIDES for letter in line)
    if len(line) < min(7 * others, 16) and len(longest) > 10 and not longest.strip(_NUCLEOTIDES):
        return True
    classes = [*_LETTER_CLASSES, _RARE_IN_PROTEINS] if len(longest) >= 20 else _LETTER_CLASSES
    return any(letters.search(line) and not letters.search(longest) for letters in classes)


def _longest(lines: list[str]) -> str:
    return max(lines, key=lambda line: max(map(len, line.split()), default=0))


def join_lines(lines: list[str], aligned: bool = False) -> str:
    """Return the residues of a record's lines, without spaces and position numbers.

    The rows of an alignment mix cases, and their lengths would show a stray word.
    """
    joined = "".join(lines)
    alone = len(lines) == 1 and joined.isalpha() and not _THREE_LETTERS.match(joined)
    if alone or is_plain(joined):
        return joined
    if not re.search("[A-Za-z]", joined):  # an alphabet of digits
        return "".join(joined.split())
    if not joined.isalpha():
        lines = list(filter(None, map(without_positions, lines)))
    longest, above = _longest(lines), 0
    repeated = (len(x) for x, y in pairwise(lines[:3]) if len(x) == len(y) >= 20)
    widths = {*WRAP_WIDTHS, 75, 76, 100, 120, *repeated}
    for line in lines:
        wrapped = (aligned or above in widths) and RESIDUES.fullmatch(line)
        is_word = _NO_BASE.search(line) and only(longest, b"ACGTUN")
        if (is_word or not wrapped) and _is_text(line, longest):
            cause = "has no line end before its '>'" if ">" in line else "is text, not residues"
            raise InputError(
                f"the line {line!r:.60} {cause}; start a header's line with '>', "
                "and a comment's with '#'"
            )
        above = len(line)
    return "".join("".join(lines).split())


def bare_sequences(lines: list[str]) -> list[str]:
    """Return the sequence on each line, or one for all if numbers count their positions.

    A column name on the first line, and a ruler, give an empty string.
    """
    if "".join(lines).isdecimal():  # an alphabet of digits
        return lines
    texts = list(map(without_positions, lines))
    longest = _longest(texts)
    if len(texts) > 1 and re.fullmatch("(?i:seq|sequences?)|[Pp](eptide|rotein)s?", texts[0]):
        texts[0] = ""
    for place, text in enumerate(texts):
        if place and len(texts[place - 1]) in WRAP_WIDTHS and RESIDUES.fullmatch(text):
            continue
        is_word = text.istitle() and text.isalpha() and 3 < len(text) < 20
        is_caption = not place and 2 * len(text) < 25 <= len(longest) and text.strip(_NUCLEOTIDES)
        is_text = is_word or is_caption or _is_phrase(text) or _is_text(text, longest)
        if text and (is_text or not RESIDUES.fullmatch("".join(text.split()))):
            raise InputError(
                f"the line {lines[place]!r:.60} is not plainly a sequence, and the file is in no "
                "known format; start a title with '#', or put a line that starts with '>' above "
                "each sequence"
            )
    sequences = ["".join(text.split()) for text in texts]
    return ["".join(sequences)] if counts_positions(lines) else sequences


def counts_positions(lines: list[str]) -> bool:
    """Whether the numbers beside the lines run through one sequence, as in GenBank."""
    rows = [words for line in lines[:3] if (words := line.split()) and without_positions(line)]
    if len(rows) < min(len(lines), 3):  # under a ruler
        return True
    first, second = (rows * 2)[:2]
    length = len("".join(without_positions(" ".join(first)).split()))
    starts = first[0].isdecimal() and len(first[0]) < 12 and str(int(first[0]) + length)
    return first[-1] == str(length) or second[0] == starts


def ambiguous_wrapping(width: int) -> InputError:
    return InputError(
        f"with no headers, lines of {width} letters may be whole sequences or wrapped ones; "
        "put a line that starts with '>' above each sequence"
    )
