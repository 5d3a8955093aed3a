"""Seeded, made-up inputs, so that the benchmark needs no data and nothing is tuned to them."""

import numpy as np

AMINO_ACIDS = np.array(list("ARNDCQEGHILKMFPSTWYV"))
_PER_THOUSAND = np.array(
    [83, 55, 41, 55, 14, 39, 67, 71, 23, 59, 97, 58, 24, 39, 47, 66, 53, 11, 29, 69]
)
_SHARES = _PER_THOUSAND / _PER_THOUSAND.sum()


def lengths(size, tiny, usual, counts):
    """Return lengths within a quarter of the size's own. `counts` has how many of each size.

    A skewed batch is one tenfold input in the middle of many that are a fifth of the usual size.
    """
    rng = np.random.default_rng(1)
    typical = {"tiny": tiny, "usual": usual, "tenfold": 10 * usual, "skewed": usual // 5}[size]
    found = rng.integers(typical * 3 // 4, typical * 5 // 4 + 1, counts[size])
    if len(found) < 5:
        found[:] = typical
    if size == "skewed":
        found[len(found) // 2] = 10 * usual
    return found.tolist()


def homologues(sizes):
    """Return two gapped rows for each length: 25 to 70% identical, with a gap every 40 columns."""
    rng, found = np.random.default_rng(2), []
    for size in sizes:
        rows = rng.choice(AMINO_ACIDS, (2, size), p=_SHARES)
        rows[1] = np.where(rng.random(size) < rng.uniform(0.2, 0.7), rows[0], rows[1])
        for start in range(15, size - 10, 40):
            rows[rng.integers(2), start : start + min(rng.geometric(0.35), 9)] = "-"
        found.append(("".join(rows[0]), "".join(rows[1])))
    return found


def protein_pairs(sizes):
    return [(a.replace("-", ""), b.replace("-", "")) for a, b in homologues(sizes)]


def rnas(sizes):
    rng = np.random.default_rng(3)
    return ["".join(rng.choice(list("ACGU"), size)) for size in sizes]


def structured_rnas(sizes):
    """Return (sequence, dot-bracket) for each length: random stems, nested and side by side."""
    rng, partner = np.random.default_rng(4), str.maketrans("ACGU", "UGCA")

    def bases(count, letters):
        return "".join(rng.choice(list(letters), count))

    def part(size):
        if size < 16:
            return bases(size, "AAACGU"), "." * size
        if size > 40 and rng.random() < 0.5:
            cut = rng.integers(16, size - 16)
            return tuple(x + y for x, y in zip(part(cut), part(size - cut), strict=True))
        stem, (left, right) = bases(rng.integers(3, 6), "ACCGGU"), rng.integers(2, size=2)
        inside, marks = part(size - 2 * len(stem) - left - right)
        return (
            "A" * left + stem + inside + stem[::-1].translate(partner) + "A" * right,
            "." * left + "(" * len(stem) + marks + ")" * len(stem) + "." * right,
        )

    return [part(size) for size in sizes]


def topologies(sizes):
    """Return (residues, labels) for each length: runs of three labels with their own letters."""
    rng, found = np.random.default_rng(5), []
    limits = rng.dirichlet(60 * _SHARES, 3).cumsum(axis=1)[:, :-1]
    for size in sizes:
        states = rng.integers(3, size=size)[np.cumsum(rng.random(size) < 0.1) % size]
        letters = AMINO_ACIDS[(rng.random((size, 1)) > limits[states]).sum(axis=1)]
        found.append(("".join(letters), "".join(np.array(list("HEC"))[states])))
    return found


def sentences(sizes, seed=6):
    """Return (words, labels) for each length: Zipf's law, and four types of named entity."""
    rng, types = np.random.default_rng(6), ("PER", "LOC", "ORG", "MISC")
    letters = "".join(rng.choice(list("aaeeiioubcdlmnprrsst"), 300_000))
    words = [letters[10 * k : 10 * k + 2 + min(k.bit_length() // 2, 8)] for k in range(30_000)]
    rng, found = np.random.default_rng(seed), []
    for size in sizes:
        ranks = (len(words) ** rng.random(size)).astype(int).tolist()
        tokens, labels = [], ["O"]
        for rank, chance in zip(ranks, rng.random(size).tolist(), strict=True):
            if labels[-1] != "O" and chance < 0.4:
                labels.append("I" + labels[-1][1:])
            else:
                labels.append(f"B-{types[(rank + (chance > 0.98)) % 4]}" if chance > 0.9 else "O")
            tokens.append(
                words[rank].title() if labels[-1] != "O" or chance < 0.05 else words[rank]
            )
        found.append((tokens, labels[1:]))
    return found


def fasta(sequences, width=None):
    for number, text in enumerate(sequences):
        step = width or len(text)
        yield f">s{number} made up\n"
        yield from (text[start : start + step] + "\n" for start in range(0, len(text), step))


def columns(examples):
    for tokens, labels in examples:
        yield from (f"{token} {label}\n" for token, label in zip(tokens, labels, strict=True))
        yield "\n"


def three_lines(examples):
    return (f">s{number}\n{x}\n{y}\n" for number, (x, y) in enumerate(examples))
