"""SimHash sketches of spaced k-mers, which propose each sequence's likely neighbours.

A sketch has the signs of random projections of a sequence's set of k-mers, so the share of bits
in which two sketches differ estimates the angle between the sets. The projection is a signed hash
into buckets followed by a Fourier transform, which mixes as well as a dense random matrix.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

BITS = 16384

# Letters that often replace each other share a class, so that a k-mer survives the change.
_PROTEIN = ("AST", "C", "DNB", "EQZ", "FY", "G", "H", "IV", "KR", "LMJ", "P", "W")
_NUCLEIC = ("A", "C", "G", "TU")
_SEEDS = {
    _PROTEIN: ("11011", "1100101", "101001001", "1110001"),
    _NUCLEIC: ("11011011011", "1110100101101"),
}
_BLOCK = 256


def sketch(sequences: Sequence[str], nucleic: bool) -> NDArray[np.uint64]:
    """Return a row of `BITS` bits for each upper-case sequence."""
    classes = _NUCLEIC if nucleic else _PROTEIN
    table = np.full(256, len(classes), np.int64)
    for code, letters in enumerate(classes):
        table[list(letters.encode())] = code
    rng, base = np.random.default_rng(0), len(classes) + 1
    seeds = [[k for k, used in enumerate(seed) if used == "1"] for seed in _SEEDS[classes]]
    hashes = [rng.integers(2 * BITS, size=base ** len(seed)) for seed in seeds]

    def vector(sequence: str) -> NDArray[np.float32]:
        codes, counts = table[np.frombuffer(sequence.encode(), np.uint8)], np.zeros(2 * BITS, bool)
        for seed, slots in zip(seeds, hashes, strict=True):
            if (count := len(codes) - seed[-1]) > 0:
                counts[slots[sum(codes[k : k + count] * base**n for n, k in enumerate(seed))]] = (
                    True
                )
        signed = counts[:BITS].astype(np.float32) - counts[BITS:]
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


def nearest(sketches: NDArray[np.uint64], centre: int, count: int) -> NDArray[np.intp]:
    """Return the canopy of a sequence: the `count` before it with the closest sketches, sorted."""
    if centre <= count:
        return np.arange(centre)
    distances = np.concatenate(
        [
            np.bitwise_count(sketches[k : min(k + _BLOCK, centre)] ^ sketches[centre]).sum(
                axis=1, dtype=np.uint16
            )
            for k in range(0, centre, _BLOCK)
        ]
    )
    return np.sort(np.argsort(distances, kind="stable")[:count])
