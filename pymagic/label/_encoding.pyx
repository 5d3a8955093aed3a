"""Turn letters, tokens and lists of features into the integers that the kernels read.

An attribute is known by a 64-bit polynomial hash of its name. The hash of a joined name follows
from those of its pieces, so no string is built to look up "word:the" or "lower[-1]=of".
"""

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF
from cpython.unicode cimport (
    Py_UNICODE_ISALPHA,
    Py_UNICODE_ISDIGIT,
    Py_UNICODE_ISLOWER,
    Py_UNICODE_ISUPPER,
    Py_UNICODE_TOLOWER,
    PyUnicode_DATA,
    PyUnicode_FromKindAndData,
    PyUnicode_GET_LENGTH,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from collections.abc import Mapping

import numpy as np

from pymagic.label.examples import BadSequence

cnp.import_array()

cdef extern from *:
    """
    #define PM_BASE 0x9e6c63d0676a9a9bull
    #define PM_MIX 0xd6e8feb86659fd93ull

    /* A subclass of list cannot be made at its full length, but it can take over a list's items. */
    static void swap_items(PyObject *a, PyObject *b) {
        PyListObject *x = (PyListObject *)a, *y = (PyListObject *)b;
        PyObject **items = x->ob_item;
        Py_ssize_t size = Py_SIZE(x), allocated = x->allocated;
        x->ob_item = y->ob_item, x->allocated = y->allocated, Py_SET_SIZE(x, Py_SIZE(y));
        y->ob_item = items, y->allocated = allocated, Py_SET_SIZE(y, size);
    }
    """
    void swap_items(object a, object b)
    const uint64_t BASE "PM_BASE"
    const uint64_t MIX "PM_MIX"
    void prefetch "__builtin_prefetch"(const void *address) nogil

MAX_VALUE = 1e12
cdef double max_value = MAX_VALUE

cdef enum:
    AHEAD = 128  # how many look-ups are prefetched before the first is made


cdef inline cnp.ndarray empty(cnp.npy_intp count, int dtype):
    return cnp.PyArray_EMPTY(1, &count, dtype, 0)


cdef inline void *data(cnp.ndarray array) noexcept:
    return cnp.PyArray_DATA(array)


cdef cnp.ndarray starts_of(list sequences):
    cdef cnp.ndarray starts = empty(len(sequences) + 1, cnp.NPY_INT64)
    cdef int64_t *cuts = <int64_t *> data(starts)
    cdef Py_ssize_t i
    cuts[0] = 0
    for i in range(len(sequences)):
        cuts[i + 1] = cuts[i] + len(sequences[i])
    return starts


def encode_letters(list sequences, cnp.ndarray table):
    """Return the starts and table[letter] for each letter, and whether any of those is -1.

    The table's last entry stands for every letter past it.
    """
    cdef cnp.ndarray starts = starts_of(sequences)
    cdef cnp.ndarray symbols = empty(starts[len(sequences)], cnp.NPY_INT32)
    cdef const int32_t *codes = <int32_t *> data(table)
    cdef int32_t *out = <int32_t *> data(symbols)
    cdef uint32_t last = len(table) - 1
    cdef int32_t signs = 0
    cdef Py_ssize_t t, length
    cdef int kind
    cdef void *letters
    for text in sequences:
        if not isinstance(text, str):
            raise TypeError("expected a string")
        kind, letters, length = PyUnicode_KIND(text), PyUnicode_DATA(text), len(text)
        if kind == 1 and last >= 255:
            for t in range(length):
                out[t] = codes[(<uint8_t *> letters)[t]]
                signs |= out[t]
        else:
            for t in range(length):
                out[t] = codes[min(<uint32_t> PyUnicode_READ(kind, letters, t), last)]
                signs |= out[t]
        out += length
    return starts, symbols, signs < 0


# ---- Names ----

cdef inline uint64_t extend_by(
    uint64_t key, int kind, const void *letters, Py_ssize_t t, Py_ssize_t stop
) noexcept nogil:
    """key(name + letter) = key(name) * BASE + letter + 1"""
    cdef const uint8_t *narrow = <const uint8_t *> letters
    if kind == 1:
        while t + 2 <= stop:
            key = key * (BASE * BASE) + ((narrow[t] + 1) * BASE + (narrow[t + 1] + 1))
            t += 2
        return key * BASE + narrow[t] + 1 if t < stop else key
    while t < stop:
        key = key * BASE + 1 + (
            (<const uint32_t *> letters)[t] if kind == 4 else (<const cnp.uint16_t *> letters)[t]
        )
        t += 1
    return key


cdef inline uint64_t extend(uint64_t key, object text) noexcept:
    return extend_by(key, PyUnicode_KIND(text), PyUnicode_DATA(text), 0, PyUnicode_GET_LENGTH(text))


cdef struct Slot:
    uint64_t key
    int64_t number  # -1 in an empty slot


@cython.final
cdef class Vocabulary:
    """Numbers for the names text[cuts[k] : cuts[k + 1]].

    Without arguments it starts empty, and each name that is looked up joins `names`.
    """

    cdef cnp.ndarray memory
    cdef Slot *slots
    cdef uint64_t mask
    cdef int shift
    cdef readonly list names

    def __init__(self, str text=None, const int64_t[::1] cuts=None):
        cdef Py_ssize_t k, count = 0 if text is None else cuts.shape[0] - 1
        self.allocate(max(8, int(2 * count).bit_length()))
        if text is None:
            self.names = []
            return
        cdef uint64_t[::1] keys = np.zeros(count + 16, np.uint64)
        for k in range(count):
            keys[k] = extend_by(0, PyUnicode_KIND(text), PyUnicode_DATA(text), cuts[k], cuts[k + 1])
        for k in range(count):
            prefetch(self.first_slot(keys[k + 16]))
            self.find(keys[k])[0] = Slot(keys[k], k)

    cdef int allocate(self, int bits) except -1:
        self.memory = np.full((<object> 1 << bits, 2), -1, np.int64)
        self.slots = <Slot *> data(self.memory)
        self.mask, self.shift = (<uint64_t> 1 << bits) - 1, 64 - bits
        return 0

    cdef inline Slot *first_slot(self, uint64_t key) noexcept nogil:
        return self.slots + ((key ^ key >> 32) * MIX >> self.shift)

    cdef inline Slot *find(self, uint64_t key) noexcept nogil:
        cdef Slot *slot = self.first_slot(key)
        while (slot.key != key) & (slot.number >= 0):
            slot = self.slots + ((slot - self.slots + 1) & self.mask)
        return slot

    cdef void find_all(self, const uint64_t *keys, Py_ssize_t count, int32_t *out) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(count):
            out[k] = self.find(keys[k]).number

    cdef int32_t add(self, uint64_t key, object name) except -1:
        cdef Slot *old = self.slots
        cdef uint64_t k, size = self.mask + 1
        if 2 * <uint64_t> len(self.names) >= size:
            held = self.memory
            self.allocate(65 - self.shift)
            for k in range(size):
                if old[k].number >= 0:
                    self.find(old[k].key)[0] = old[k]
            del held
        self.find(key)[0] = Slot(key, len(self.names))
        self.names.append(name)
        return len(self.names) - 1

    @cython.boundscheck(True)
    def joined(self, const int64_t[::1] numbers):
        """Return the names with these numbers as one text, and the length of each."""
        cdef list chosen = [self.names[numbers[k]] for k in range(numbers.shape[0])]
        lengths = empty(len(chosen), cnp.NPY_INT32)
        for k in range(numbers.shape[0]):
            (<int32_t *> data(lengths))[k] = PyUnicode_GET_LENGTH(chosen[k])
        return "".join(chosen), lengths


# ---- Given features ----

@cython.final
cdef class FeatureReader:
    """Collects the attributes of positions, as python-crfsuite reads them."""

    cdef Vocabulary vocabulary
    cdef cnp.ndarray attributes, values
    cdef Py_ssize_t count, room, waiting
    cdef uint64_t keys[AHEAD]

    cdef int reserve(self, Py_ssize_t room) except -1:
        old, self.attributes, self.room = self.attributes, empty(room, cnp.NPY_INT32), room
        if self.count:
            self.attributes[: self.count] = old[: self.count]
        if self.values is not None:
            self.values = np.concatenate([self.values, np.ones(room - len(self.values))])
        return 0

    cdef void flush(self) noexcept:
        cdef int32_t *out = <int32_t *> data(self.attributes) + self.count - self.waiting
        self.vocabulary.find_all(self.keys, self.waiting, out)
        self.waiting = 0

    cdef inline int push(self, uint64_t key, object prefix, object name, object text) except -1:
        """Add the attribute named prefix + name, or prefix + name + ":" + text."""
        cdef int32_t number
        if self.count == self.room:
            self.reserve(2 * self.room)
        self.count += 1
        if self.vocabulary.names is None:
            prefetch(self.vocabulary.first_slot(key))
            self.keys[self.waiting] = key
            self.waiting += 1
            if self.waiting == AHEAD:
                self.flush()
            return 0
        number = self.vocabulary.find(key).number
        if number < 0:
            name = prefix + name if text is None else f"{prefix}{name}:{text}"
            number = self.vocabulary.add(key, name)
        (<int32_t *> data(self.attributes))[self.count - 1] = number
        return 0

    cdef int set_value(self, object name, object value) except -1:
        cdef double number
        try:
            number = value
        except (TypeError, OverflowError):
            raise ValueError(f"feature {name!r} has the value {value!r:.40}") from None
        if not fabs(number) <= max_value:
            raise ValueError(f"feature {name!r} is {value!r}, not a number within ±{MAX_VALUE:g}")
        if number != 1:
            if self.values is None:
                self.values = np.ones(self.room)
            (<double *> data(self.values))[self.count - 1] = number
        return 0

    cdef int read(self, object item, uint64_t start, object prefix, int depth) except -1:
        """Add a position's features, or a nested group of them; `start` is the prefix's key."""
        cdef uint64_t key
        if type(item) is list:
            for name in <list> item:
                if not isinstance(name, str):
                    name = as_text(name)
                self.push(extend(start, name), prefix, name, None)
        elif isinstance(item, dict):
            if depth > 16:
                raise ValueError("the features are nested more than 16 deep")
            for name, value in (<dict> item).items():
                if not isinstance(name, str):
                    name = as_text(name)
                key = extend(start, name)
                if isinstance(value, (str, bytes)):
                    if not isinstance(value, str):
                        value = as_text(value)
                    self.push(extend(key * BASE + ord(":") + 1, value), prefix, name, value)
                elif isinstance(value, (dict, list, set, tuple, frozenset)):
                    self.read(value, key * BASE + ord(":") + 1, f"{prefix}{name}:", depth + 1)
                else:
                    self.push(key, prefix, name, None)
                    if value is not True:
                        self.set_value(name, value)
        elif isinstance(item, Mapping):
            self.read(dict(item), start, prefix, depth)
        elif isinstance(item, (set, frozenset)):  # sorted, since a set's order varies by run
            self.read(sorted([as_text(name) for name in item]), start, prefix, depth)
        elif isinstance(item, (list, tuple, cnp.ndarray)):
            self.read(list(item), start, prefix, depth)
        else:
            hint = '; the "text" kind takes words' if isinstance(item, str) else ""
            raise ValueError(f"expected a list or a dict of features, not {item!r:.40}{hint}")
        return 0


cdef object as_text(object name):
    if isinstance(name, bytes):
        return (<bytes> name).decode()
    if not isinstance(name, str):
        raise ValueError(f"the name of a feature must be a string, not {name!r:.40}")
    return name


def encode_given(list sequences, Vocabulary vocabulary not None):
    """Return starts, offsets, attributes and values for lists of the features of positions."""
    cdef cnp.ndarray starts = starts_of(sequences)
    cdef Py_ssize_t i = 0, t = 0, positions = starts[len(sequences)]
    cdef cnp.ndarray offsets = empty(positions + 1, cnp.NPY_INT64)
    cdef int64_t *ends = <int64_t *> data(offsets)
    cdef const int64_t *cuts = <int64_t *> data(starts)
    cdef FeatureReader reader = FeatureReader.__new__(FeatureReader)
    reader.vocabulary = vocabulary
    reader.reserve(24 * positions + 8)
    ends[0] = 0
    try:
        for i in range(len(sequences)):
            sequence = sequences[i]
            for t in range(cuts[i + 1] - cuts[i]):
                reader.read(sequence[t], 0, "", 0)
                ends[cuts[i] + t + 1] = reader.count
    except ValueError as error:
        raise BadSequence(i, t, str(error)) from None
    reader.flush()
    values = None if reader.values is None else reader.values[: reader.count]
    return starts, offsets, reader.attributes[: reader.count], values


# ---- Templates on text ----

cdef enum:
    AS_IS, LOWER, SHAPE, PREFIX, SUFFIX

VIEWS = {"word": AS_IS, "lower": LOWER, "shape": SHAPE, "prefix": PREFIX, "suffix": SUFFIX}
BEFORE, AFTER = "<s>", "</s>"

cdef enum:
    MAX_TOKEN = 256  # the letters of a token that count

cdef struct Hash:  # the hash of a piece of a name: key(name + piece) = key(name) * scale + key
    uint64_t key, scale

cdef uint64_t scales[MAX_TOKEN + 1]
scales[0] = 1
for _k in range(MAX_TOKEN):
    scales[_k + 1] = scales[_k] * BASE

cdef struct Token:
    int length, shape_length
    uint32_t letters[MAX_TOKEN]
    uint32_t lower[MAX_TOKEN]
    uint32_t shape[MAX_TOKEN]


cdef inline void read_token(Token *token, object text, bint fully) noexcept:
    """The shape writes X for a run of capitals, x for small letters, d for digits."""
    cdef int t, kind = PyUnicode_KIND(text), runs = 0
    cdef void *letters = PyUnicode_DATA(text)
    cdef uint32_t letter, lower, group, last = 0
    cdef bint capital
    token.length = min(PyUnicode_GET_LENGTH(text), MAX_TOKEN)
    for t in range(token.length):
        letter = token.letters[t] = PyUnicode_READ(kind, letters, t)
        if not fully:
            continue
        if letter < 128:
            capital = letter - 65 < 26
            lower = letter + 32 * capital
            group = 88 if capital else 120 if letter - 97 < 26 else letter
            group = 100 if letter - 48 < 10 else group
        else:
            lower = Py_UNICODE_TOLOWER(letter)
            group = (
                88 if Py_UNICODE_ISUPPER(letter)
                else 120 if Py_UNICODE_ISLOWER(letter)
                else 100 if Py_UNICODE_ISDIGIT(letter)
                else 97 if Py_UNICODE_ISALPHA(letter)
                else letter
            )
        token.lower[t], token.shape[runs] = lower, group
        runs += group != last
        last = group
    token.shape_length = runs


cdef inline int view_of(Token *token, int view, int size, const uint32_t **letters) noexcept:
    """Point to the letters of a view, and return how many there are."""
    if view == SHAPE:
        letters[0] = token.shape
        return token.shape_length
    size = min(size, token.length) if view >= PREFIX else token.length
    letters[0] = &token.letters[0] if view == AS_IS else &token.lower[0]
    if view == SUFFIX:
        letters[0] += token.length - size
    return size


cdef inline uint32_t *write_text(str text, uint32_t *out) noexcept:
    """Write the letters, and return where they end."""
    for letter in text:
        out[0] = letter
        out += 1
    return out


cdef inline Hash hash_of(const uint32_t *letters, int length) noexcept:
    return Hash(extend_by(0, 4, letters, 0, length), scales[length])


@cython.final
cdef class Templates:
    """Makes one attribute per template at each token.

    `views` holds rows of (column, view, size), sorted; `terms` rows of (view, offset); template k
    is named names[k] and joins the terms from term_starts[k] up to term_starts[k + 1].
    """

    cdef list names
    cdef int columns
    cdef const int32_t[:, ::1] views, terms
    cdef const int32_t[::1] term_starts
    cdef uint64_t[::1] keys
    cdef Hash before, after

    def __init__(self, list names, int columns, views, terms, term_starts):
        self.names, self.columns = names, columns
        self.views, self.terms, self.term_starts = views, terms, term_starts
        self.keys = np.array([extend(0, name) for name in names], np.uint64)
        self.before = Hash(extend(0, BEFORE), scales[len(BEFORE)])
        self.after = Hash(extend(0, AFTER), scales[len(AFTER)])

    cdef object field(self, object token, int column):
        if isinstance(token, str):
            if self.columns == 1:
                return token
            count = 1
        elif isinstance(token, (tuple, list)):
            count = len(token)
            if count == self.columns:
                if isinstance(token[column], str):
                    return token[column]
                raise ValueError(f"column {column + 1} is {token[column]!r:.40}, not a string")
        else:
            raise ValueError(f"a token is a string or a tuple of strings, not {token!r:.40}")
        raise ValueError(f"the model takes {self.columns} column(s) a token, and this has {count}")

    cdef int hash_views(self, object token, Hash *pieces) except -1:
        cdef Token read
        cdef const uint32_t *letters
        cdef int v, length, column = -1
        for v in range(self.views.shape[0]):
            if self.views[v, 0] != column:
                column = self.views[v, 0]
                read_token(&read, self.field(token, column), column == 0)
            length = view_of(&read, self.views[v, 1], self.views[v, 2], &letters)
            pieces[v] = hash_of(letters, length)
        return 0

    cdef void hash_templates(
        self, const Hash *pieces, Py_ssize_t t, Py_ssize_t length, uint64_t *keys
    ) noexcept nogil:
        """Write the key of each template at token t of a sentence."""
        cdef const int32_t *term = &self.terms[0, 0]
        cdef const int32_t *ends = &self.term_starts[1]
        cdef const uint64_t *prefixes = &self.keys[0]
        cdef const Hash *piece
        cdef Py_ssize_t at, template, k = 0, views = self.views.shape[0]
        cdef uint64_t key
        for template in range(self.keys.shape[0]):
            key = prefixes[template]
            while k < ends[template]:
                at, k = t + term[1], k + 1
                if <size_t> at < <size_t> length:
                    piece = pieces + at * views + term[0]
                else:
                    piece = &self.before if at < 0 else &self.after
                key, term = key * piece.scale + piece.key, term + 2
                if k < ends[template]:
                    key = key * BASE + ord(" ") + 1
            keys[template] = key

    cdef str name_at(self, int template, object tokens, Py_ssize_t t, uint32_t *room):
        """`room` must hold the template's name, and `MAX_TOKEN` + 1 letters for each term."""
        cdef Token read
        cdef const uint32_t *letters
        cdef uint32_t *end = write_text(self.names[template], room)
        cdef Py_ssize_t at
        cdef int term, v, length, first = self.term_starts[template]
        for term in range(first, self.term_starts[template + 1]):
            v, at = self.terms[term, 0], t + self.terms[term, 1]
            if term > first:
                end = write_text(" ", end)
            if 0 <= at < len(tokens):
                read_token(&read, self.field(tokens[at], self.views[v, 0]), self.views[v, 1] != AS_IS)
                length = view_of(&read, self.views[v, 1], self.views[v, 2], &letters)
                end = <uint32_t *> memcpy(end, letters, 4 * length) + length
            else:
                end = write_text(BEFORE if at < 0 else AFTER, end)
        return PyUnicode_FromKindAndData(4, room, end - room)

    cdef void look_up(
        self, Vocabulary vocabulary, const Hash *pieces, const int64_t *cuts, Py_ssize_t count,
        uint64_t *keys, int32_t *out
    ) noexcept nogil:
        """Each token's slots are fetched while those of the token before are searched."""
        cdef Py_ssize_t i, t, k, templates = self.keys.shape[0], views = self.views.shape[0]
        cdef uint64_t *waiting = keys + templates
        for i in range(count):
            for t in range(cuts[i + 1] - cuts[i]):
                self.hash_templates(pieces + cuts[i] * views, t, cuts[i + 1] - cuts[i], keys)
                if cuts[i] + t:
                    for k in range(templates):
                        prefetch(vocabulary.first_slot(keys[k]))
                        out[k] = vocabulary.find(waiting[k]).number
                    out += templates
                keys, waiting = waiting, keys
        if cuts[count]:
            vocabulary.find_all(waiting, templates, out)

    def encode(self, list sequences, Vocabulary vocabulary not None):
        """Return starts, offsets and attributes for lists of tokens."""
        cdef cnp.ndarray starts = starts_of(sequences)
        cdef const int64_t *cuts = <int64_t *> data(starts)
        cdef Py_ssize_t i = 0, t = 0, count = len(sequences), positions = cuts[count]
        cdef int template, templates = len(self.names), views = self.views.shape[0]
        cdef cnp.ndarray memory = empty(2 * positions * views, cnp.NPY_UINT64)
        cdef cnp.ndarray attributes = empty(positions * templates, cnp.NPY_INT32)
        cdef Hash *pieces = <Hash *> data(memory)
        cdef int32_t *out = <int32_t *> data(attributes)
        cdef cnp.ndarray scratch = empty(2 * templates, cnp.NPY_UINT64)
        cdef uint64_t *keys = <uint64_t *> data(scratch)
        try:
            for i in range(count):
                tokens = sequences[i]
                for t in range(cuts[i + 1] - cuts[i]):
                    self.hash_views(tokens[t], pieces + (cuts[i] + t) * views)
        except ValueError as error:
            raise BadSequence(i, t, str(error)) from None

        if vocabulary.names is None:
            with nogil:
                self.look_up(vocabulary, pieces, cuts, count, keys, out)
        else:
            room = empty(max(map(len, self.names)) + len(self.terms) * (MAX_TOKEN + 1), cnp.NPY_UINT32)
            for i in range(count):
                for t in range(cuts[i + 1] - cuts[i]):
                    self.hash_templates(pieces + cuts[i] * views, t, cuts[i + 1] - cuts[i], keys)
                    for template in range(templates):
                        prefetch(vocabulary.first_slot(keys[template]))
                    for template in range(templates):
                        out[0] = vocabulary.find(keys[template]).number
                        if out[0] < 0:
                            name = self.name_at(template, sequences[i], t, <uint32_t *> data(room))
                            out[0] = vocabulary.add(keys[template], name)
                        out += 1
        offsets = cnp.PyArray_Arange(0, positions * templates + 1, templates, cnp.NPY_INT64)
        return starts, offsets, attributes


def count_attributes(
    const int64_t[::1] offsets, const int32_t[::1] attributes, const int32_t[::1] labels,
    Py_ssize_t attribute_count, int label_count,
):
    """Return how often each attribute occurs, and a bit for each label that it occurs with."""
    counts_array = np.zeros(attribute_count, np.int64)
    seen_array = np.zeros((attribute_count, (label_count + 7) // 8), np.uint8)
    cdef int64_t[::1] counts = counts_array
    cdef uint8_t[:, ::1] seen = seen_array
    cdef Py_ssize_t t, k
    with nogil:
        for t in range(labels.shape[0]):
            for k in range(offsets[t], offsets[t + 1]):
                counts[attributes[k]] += 1
                if labels[t] >= 0:
                    seen[attributes[k], labels[t] >> 3] |= 128 >> (labels[t] & 7)
    return counts_array, seen_array


def renumber(int32_t[::1] attributes, const int32_t[::1] numbers):
    """Replace each attribute by its new number, in place."""
    cdef Py_ssize_t k
    with nogil:
        for k in range(attributes.shape[0]):
            attributes[k] = numbers[attributes[k]]


def add_at(double[::1] target, const int32_t[::1] to, const double[::1] source,
           const int32_t[::1] origin):
    """Add source[origin[k]] to target[to[k]] for every k."""
    cdef Py_ssize_t k
    with nogil:
        for k in range(to.shape[0]):
            target[to[k]] += source[origin[k]]


def make_labelings(cls, batch, tuple names not None, cnp.ndarray path, cnp.ndarray starts):
    """Cut int32 labels at int64 `starts` into lists of names, of class `cls`, tied to `batch`."""
    cdef const int32_t *codes = <int32_t *> data(path)
    cdef const int64_t *cuts = <int64_t *> data(starts)
    cdef Py_ssize_t i, t, length
    cdef list results = []
    for i in range(len(starts) - 1):
        length = cuts[i + 1] - cuts[i]
        result, items = list.__new__(cls), PyList_New(length)
        for t in range(length):
            name = names[codes[cuts[i] + t]]
            Py_INCREF(name)
            PyList_SET_ITEM(items, t, name)
        swap_items(result, items)
        result._batch, result._index = batch, i
        results.append(result)
    return results
