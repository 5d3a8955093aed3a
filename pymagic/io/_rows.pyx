"""A pairwise alignment as text: gapped rows, a CIGAR, a line of TSV, or BLAST-like blocks."""

cimport numpy as cnp
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_AsUTF8AndSize, PyUnicode_New
from libc.math cimport fabs, rint
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

cnp.import_array()


cdef enum:
    BLOCK = 60  # columns
    LONGEST_NAME = 30


cdef inline char *put_number(char *out, Py_ssize_t number, Py_ssize_t width, char after) noexcept:
    """Write a number, right-aligned in `width` characters, and then the character `after`."""
    cdef Py_ssize_t digits = 1, rest = number, k
    while rest >= 10:
        digits, rest = digits + 1, rest // 10
    for k in range(width - digits):
        out[0], out = c' ', out + 1
    for k in range(digits - 1, -1, -1):
        out[k], number = 48 + number % 10, number // 10
    out[digits] = after
    return out + digits + 1


cdef inline void put_letters(unsigned char *out, const char *letters, Py_ssize_t count,
                             Py_ssize_t width) noexcept:
    if count:
        memcpy(out, letters, width)
    else:
        memset(out, c'-', width)


cpdef tuple gapped_rows(str first, str second, cnp.ndarray coordinates, bint nucleic):
    """Return the two rows, the CIGAR, and the numbers of identical and of aligned pairs.

    Case is ignored, and in `nucleic` sequences U is identical to T.
    """
    cdef Py_ssize_t n, m, k, t, down, across, width = 0, same = 0, aligned = 0
    if not (first.isascii() and second.isascii()) or coordinates.ndim != 2 or (
        coordinates.shape[0] != 2 or cnp.PyArray_TYPE(coordinates) != cnp.NPY_INTP
    ):
        raise ValueError("expected two ASCII sequences and their coordinates")
    cdef const char *a = PyUnicode_AsUTF8AndSize(first, &n)
    cdef const char *b = PyUnicode_AsUTF8AndSize(second, &m)
    coordinates = cnp.PyArray_GETCONTIGUOUS(coordinates)
    cdef Py_ssize_t corners = coordinates.shape[1]
    cdef const cnp.npy_intp *i = <cnp.npy_intp *> cnp.PyArray_DATA(coordinates)
    cdef const cnp.npy_intp *j = i + corners
    for k in range(1, corners):
        down, across = i[k] - i[k - 1], j[k] - j[k - 1]
        if not (0 <= i[k - 1] <= i[k] <= n and 0 <= j[k - 1] <= j[k] <= m) or (
            down and across and down != across
        ):
            raise ValueError("the coordinates are no forward path through the sequences")
        width += max(down, across)

    top, bottom = PyUnicode_New(width, 127), PyUnicode_New(width, 127)
    cdef unsigned char *x = PyUnicode_1BYTE_DATA(top)
    cdef unsigned char *y = PyUnicode_1BYTE_DATA(bottom)
    cdef char *cigar = <char *> malloc(21 * corners + 1)
    if cigar == NULL:
        raise MemoryError
    cdef char *end = cigar
    for k in range(1, corners):
        down, across = i[k] - i[k - 1], j[k] - j[k - 1]
        width = max(down, across)
        if not width:
            continue
        put_letters(x, a + i[k - 1], down, width)
        put_letters(y, b + j[k - 1], across, width)
        end = put_number(end, width, 0, c'M' if down == across else c'D' if down else c'I')
        if down == across:
            aligned += width
            for t in range(width):
                same += canonical(x[t], nucleic) == canonical(y[t], nucleic)
        x, y = x + width, y + width
    try:
        return top, bottom, cigar[:end - cigar].decode("ascii"), same, aligned
    finally:
        free(cigar)


cpdef str as_cell(str name):
    """Keep a spreadsheet from reading a name as a formula or as the start of a quotation."""
    return "'" + name if name and name[0] in '=+-@"' else name


def table_row(result):
    """Return the line of a `pairwise.Result` under `writers.TSV_COLUMNS`."""
    (name, _, _), (other, _, _), alignment, flipped, is_nucleic, _, _ = result
    a, b = alignment.sequences
    cdef bint nucleic = is_nucleic
    cdef cnp.ndarray corners = alignment.coordinates
    cdef Py_ssize_t same, aligned, i = 0, j = 0, end_i = 0, end_j = 0, last = corners.shape[1] - 1
    cdef double score = alignment.score
    top, bottom, cigar, same, aligned = gapped_rows(a, b, corners, nucleic)
    if top:
        i, end_i = corner(corners, 0, 0), corner(corners, 0, last)
        j, end_j = corner(corners, 1, 0), corner(corners, 1, last)
        if flipped:
            i, end_i = len(a) - end_i, len(a) - i
    confidence = getattr(alignment, "confidence", None)
    cdef Py_ssize_t tenths = <Py_ssize_t> rint(1000.0 * same / (aligned or 1))
    points = f"{<long> score}" if fabs(score) < 1e9 and score == rint(score) else f"{score:.10g}"
    return (
        f"{as_cell(name)}\t{as_cell(other)}\t{points}\t{tenths // 10}.{tenths % 10}\t"
        f"{cigar or '*'}\t{'NA' if confidence is None else format(confidence, '.3f')}\t"
        f"{'-' if flipped else '+'}\t{i + 1}\t{end_i}\t{j + 1}\t{end_j}\t{top}\t{bottom}\n"
    )


def text_blocks(result):
    """Return a `pairwise.Result` as a title, and blocks of two rows with a match line."""
    (name, _, _), (other, _, _), alignment, flipped, is_nucleic, _, _ = result
    a, b = alignment.sequences
    cdef bint nucleic = is_nucleic
    cdef cnp.ndarray corners = alignment.coordinates
    cdef Py_ssize_t same, aligned, start, count, letters, side, t, size
    top, bottom, _, same, aligned = gapped_rows(a, b, corners, nucleic)
    confidence = getattr(alignment, "confidence", None)
    note = "" if confidence is None else f", confidence {confidence:.2f}"
    cdef double score = alignment.score, identity = 100.0 * same / (aligned or 1)
    title = (
        f"# {name}{' (reverse complement)' if flipped else ''} and {other}: score "
        f"{score:.2f}, identity {identity:.1f}%{note}\n"
    )
    if not top:
        return title
    cdef Py_ssize_t width = min(max(len(name), len(other)), LONGEST_NAME), columns = len(top)
    cdef tuple names = (name[:width].ljust(width), other[:width].ljust(width))
    cdef Py_ssize_t mirror = len(a) + 1 if flipped else 0
    cdef Py_ssize_t[2] done = [corner(corners, 0, 0), corner(corners, 1, 0)]
    cdef unsigned char *rows[2]
    rows[0], rows[1] = PyUnicode_1BYTE_DATA(top), PyUnicode_1BYTE_DATA(bottom)
    cdef const char *label
    cdef unsigned char x, y
    cdef char *text = <char *> malloc((columns // BLOCK + 1) * 3 * (4 * width + BLOCK + 50))
    if text == NULL:
        raise MemoryError
    cdef char *out = text
    try:
        for start in range(0, columns, BLOCK):
            count = min(BLOCK, columns - start)
            for side in range(2):
                label = PyUnicode_AsUTF8AndSize(names[side], &size)
                memcpy(out, label, size)
                out[size], letters = c' ', 0
                for t in range(start, start + count):
                    letters += rows[side][t] != c'-'
                t, done[side] = done[side] + (letters > 0), done[side] + letters
                out = put_number(out + size + 1, mirror - t if mirror and not side else t, 7, c' ')
                memcpy(out, rows[side] + start, count)
                out[count], t = c' ', done[side]
                out = put_number(out + count + 1, mirror - t if mirror and not side else t, 0, c'\n')
                if not side:
                    memset(out, c' ', width + 9)
                    out += width + 9
                    for t in range(count):
                        x = canonical(rows[0][start + t], nucleic)
                        y = canonical(rows[1][start + t], nucleic)
                        out[t] = MATCH_LINE[(x != c'-') & (y != c'-')][x == y]
                    out += count
                    while (out - 1)[0] == c' ':
                        out -= 1
                out[0], out = c'\n', out + 1
        return title + text[: out - text].decode()
    finally:
        free(text)


cdef const char *MATCH_LINE[2]
MATCH_LINE[0], MATCH_LINE[1] = b"  ", b".|"


cdef inline unsigned char canonical(unsigned char letter, unsigned char nucleic) noexcept:
    """Return a letter in upper case, with T for the U of a nucleic acid."""
    letter -= 32 * (<unsigned char> (letter - c'a') < 26)
    return letter - (nucleic & (letter == c'U'))


cdef inline Py_ssize_t corner(cnp.ndarray corners, Py_ssize_t row, Py_ssize_t column) noexcept:
    return (<cnp.npy_intp *> cnp.PyArray_GETPTR2(corners, row, column))[0]
