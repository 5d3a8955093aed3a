"""SimHash sketches of spaced k-mers, which propose each sequence's likely neighbours.

A sketch has the signs of random projections of a sequence's set of k-mers, so the share of bits
in which two sketches differ estimates the angle between the sets. The projection is a signed hash
into buckets followed by a Fourier transform, which mixes as well as a dense random matrix.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pymagic.core.space import Indices

BITS = 16384
NEIGHBOUR_SHARE, MIN_NEIGHBOURS, MAX_NEIGHBOURS = 0.1, 200, 2000
"""A sequence is aligned to the closest tenth of the longer ones, within these bounds."""

# Letters that often replace each other share a class, so that a k-mer survives the change.
_PROTEIN = ("AST", "C", "DNB", "EQZ", "FY", "G", "H", "IV", "KR", "LMJ", "P", "W")
_NUCLEIC = ("A", "C", "G", "TU")
_SEEDS = {
    _PROTEIN: ("11011", "1100101", "101001001", "1110001"),
    _NUCLEIC: ("11011011011", "1110100101101"),
}
_BLOCK = 256


def sketch(strands: Sequence[Sequence[str]], nucleic: bool) -> NDArray[np.uint64]:
    """Return a row of `BITS` bits for each upper-case sequence, from all of its strands."""
    classes = _NUCLEIC if nucleic else _PROTEIN
    table = np.full(256, len(classes), np.int64)
    for code, letters in enumerate(classes):
        table[list(letters.encode())] = code
    rng, base = np.random.default_rng(0), len(classes) + 1
    seeds = [[k for k, used in enumerate(seed) if used == "1"] for seed in _SEEDS[classes]]
    hashes = [rng.integers(2 * BITS, size=base ** len(seed)) for seed in seeds]

    sequences = ["-".join(both) for both in zip(*strands, strict=True)]

    def vector(sequence: str) -> NDArray[np.float32]:
        codes, present = table[np.frombuffer(sequence.encode(), np.uint8)], np.zeros(2 * BITS, bool)
        for seed, slots in zip(seeds, hashes, strict=True):
            if (count := len(codes) - seed[-1]) > 0:
                kmers = sum(codes[k : k + count] * base**n for n, k in enumerate(seed))
                present[slots[kmers]] = True
        signed = present[:BITS].astype(np.float32) - present[BITS:]
        return np.asarray(signed / (float(np.linalg.norm(signed)) or 1.0))

    # The k-mers that are common everywhere would make a long sequence everyone's neighbour.
    common = np.mean([vector(x) for x in sequences[:: len(sequences) // 1000 + 1]], axis=0)
    common /= np.linalg.norm(common) or 1
    sketches = np.empty((len(sequences), BITS // 64), np.uint64)
    for start in range(0, len(sequences), _BLOCK):
        vectors = np.array([vector(x) for x in sequences[start : start + _BLOCK]])
        vectors -= np.outer(vectors @ common, common)
        mixed = np.ascontiguousarray(np.fft.rfft(vectors)[:, 1:]).view(np.float32)
        sketches[start : start + _BLOCK] = np.packbits(mixed > 0, axis=1).view(np.uint64)
    return sketches


def nearest(sketches: NDArray[np.uint64], query: int, targets: Indices) -> Indices:
    """Return those of the targets before a query whose sketches are closest to its own, sorted."""
    count = min(max(round(NEIGHBOUR_SHARE * query), MIN_NEIGHBOURS), MAX_NEIGHBOURS)
    if len(targets := targets[targets < query]) <= count:
        return targets
    distances = [
        np.bitwise_count(sketches[block] ^ sketches[query]).sum(axis=1, dtype=np.uint16)
        for block in np.split(targets, range(_BLOCK, len(targets), _BLOCK))
    ]
    closest = np.argsort(np.concatenate(distances), kind="stable")[:count]
    return np.asarray(np.sort(targets[closest]), np.intp)
