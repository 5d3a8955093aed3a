"""Every structure of a short RNA, and its features, found without the kernels or the compiler."""

import re
from collections import Counter
from functools import cache, partial
from itertools import product

import numpy as np

from pymagic.rna import grammar, loops

PAIRS = {"AU", "UA", "GC", "CG", "GU", "UG"}


def random_rna(length, seed, letters="ACGU"):
    return "".join(np.random.default_rng(seed).choice(list(letters), length))


def structures(sequence, min_hairpin=3):
    """List the nested sets of canonical pairs."""

    @cache
    def within(i, j):
        if i >= j:
            return [()]
        found = list(within(i + 1, j))
        for k in range(i + min_hairpin + 1, j):
            if sequence[i] + sequence[k] in PAIRS:
                found += [((i, k), *a, *b) for a in within(i + 1, k) for b in within(k + 1, j)]
        return found

    return within(0, len(sequence))


def averaged(counts, terms, *letters):
    """Add terms(*letters), as the mean over the four bases wherever a letter is unknown."""
    choices = list(product(*(x if x in "ACGU" else "ACGU" for x in letters)))
    for choice in choices:
        for name in terms(*choice):
            counts[name] += 1 / len(choices)


def derivations(text, sequence, min_hairpin=3):
    """List the pairs and the features of each derivation, straight from a grammar's text."""
    alternatives = list(grammar._alternatives(text))
    padded = f"{sequence}N"  # and so N at -1 too
    can_be_empty = set()
    for _ in alternatives:
        can_be_empty |= {each.target for each in alternatives if can_be_empty >= set(each.symbols)}

    def match(symbols, i, j):
        if not symbols:
            yield from [({}, (), Counter())] * (i == j)
        elif not symbols[0][0].isupper():
            for places, pairs, counts in match(symbols[1:], i + 1, j) if i < j else ():
                yield {symbols[0]: i, **places}, pairs, counts
        else:
            room = j - sum(symbol not in can_be_empty for symbol in symbols[1:])
            for k in range(i + (symbols[0] not in can_be_empty), room + 1):
                for places, pairs, counts in match(symbols[1:], k, j):
                    for inner, more in derive(symbols[0], i, k):
                        yield places, inner + pairs, counts + more

    @cache
    def derive(symbol, i, j):
        found = []
        for each in (each for each in alternatives if each.target == symbol):
            for places, pairs, counts in match(each.symbols, i, j):
                new = [(at, places[f"{x}'"]) for x, at in places.items() if f"{x}'" in places]
                if any(b - a <= min_hairpin or padded[a] + padded[b] not in PAIRS for a, b in new):
                    continue
                counts, places = Counter(counts), {**places, "^": i - 1, "^'": j}
                for name, letters in each.weights:
                    if "^" in letters and padded[i - 1] + padded[j] not in PAIRS:
                        continue
                    bases = [padded[places[letter]] for letter in letters]
                    averaged(counts, lambda *x, w=name: [f"{w}[{''.join(x)}]" if x else w], *bases)
                found.append((tuple(sorted((*new, *pairs))), counts))
        return found

    return derive(alternatives[0].target, 0, len(sequence))


def loop_features(sequence, pairs):
    """Cut a structure into its helices and loops, and name the weights of each."""
    x, partner, counts = f"{sequence}N", dict(pairs), Counter()

    def add(pattern, *places):
        averaged(counts, lambda *bases: pattern.format(*bases).split(), *(x[k] for k in places))

    def mismatch(loop, a, b):
        averaged(counts, partial(loops._mismatch, loop, x[a] + x[b]), x[a + 1], x[b - 1])

    def contents(i, j):
        branches, alone = [], []
        while i < j:
            (branches if i in partner else alone).append(i)
            i = partner.get(i, i) + 1
        return branches, alone

    def branch(i, loop):
        mismatch("branch", partner[i], i)
        counts.update(loops._ramps("span", loops._SPAN_KNOTS, partner[i] + 1 - i))
        counts[f"{loop}.branch"] += 1

    def unpaired(loop, places):
        for place in places:
            add(f"{loop}.unpaired {loop}.unpaired[{{}}]", place)

    def hairpin(i, j):
        size, inner = j - i - 1, range(i + 1, j)
        counts["hairpin"] += 1
        unpaired("hairpin", inner)
        mismatch("triloop" if size == 3 else "hairpin", i, j)
        motifs = {
            3: "{0}{1}. .{1}{2} {0}{1}{2}",
            4: "{0}{1}.. ..{2}{3} {0}..{3} {0}.{2}{3} {0}{1}{2}{3}",
        }
        if size in motifs:
            counts[f"hairpin.length[{size}]"] += 1
            kind = "triloop" if size == 3 else "tetraloop"
            add(re.sub(r"(\S+)", rf"{kind}[\1]", motifs[size]), *inner)
        else:
            counts.update(loops._ramps("hairpin.length", loops._HAIRPIN_KNOTS, size))

    def two_way(i, j, k):
        m = partner[k]
        left, right = k - i - 1, j - m - 1
        if max(left, right) > loops.SIDE:
            counts.update({"interior.long": 1})
            mismatch("interior", i, j)
            branch(k, "multi")
            if left > loops.SIDE:
                unpaired("multi", range(i + loops.SIDE + 2, k))
            counts["multi.unpaired"] += (
                right if left > loops.SIDE else left + right - loops.SIDE - 1
            )
        elif left + right == 1:
            base = i + 1 if left else j - 1
            counts.update(["bulge", f"bulge.size[{left}x{right}]"])
            counts.update(loops._stack("bulge.stack", x[i], x[k], x[m], x[j]))
            add("bulge.base[{1}] bulge.base[{0}{1}.] bulge.base[.{1}{2}]", base - 1, base, base + 1)
        elif left and right and max(left, right) <= 2:
            counts.update(["interior", f"interior.size[{left}x{right}]"])
            mismatch(f"{left}x{right}", i, j)
            mismatch(f"{right}x{left}", m, k)
        else:
            counts.update(loops._sizes(left, right))
            if min(left, right) >= 2:
                mismatch("interior", i, j)
                mismatch("interior", m, k)

    def helix(i):
        j, length = partner[i], 1
        counts.update(["helix", f"helix.end[{x[j]}{x[i]}]"])
        while True:
            counts[f"pair[{min(x[i] + x[j], x[j] + x[i])}]"] += 1
            if partner.get(i + 1) != j - 1:
                break
            counts.update(["pair", f"stack.directed[{x[i]}{x[j]},{x[i + 1]}{x[j - 1]}]"])
            counts.update(loops._stack("stack", x[i], x[i + 1], x[j - 1], x[j]))
            i, j, length = i + 1, j - 1, length + 1
        counts.update([f"helix.end[{x[i]}{x[j]}]", f"helix.length[{min(length, loops.HELICES)}]"])
        branches, alone = contents(i + 1, j)
        if not branches:
            hairpin(i, j)
        elif len(branches) == 1:
            two_way(i, j, branches[0])
        else:
            counts.update({"multi": 1, "multi.unpaired": sum(k > branches[-1] for k in alone)})
            mismatch("multi", i, j)
            unpaired("multi", [k for k in alone if k < branches[-1]])
            for k in branches:
                branch(k, "multi")
        for k in branches:
            helix(k)

    branches, alone = contents(0, len(sequence))
    unpaired("exterior", alone)
    for k in branches:
        branch(k, "exterior")
        helix(k)
    return counts


def listing(folder, sequence):
    """Return the pairs of each parse of a sequence, and a row of features for each."""
    kind = folder._kind
    if kind.text is None:
        every = structures(sequence, kind.min_hairpin)
        parses = [(pairs, loop_features(sequence, pairs)) for pairs in every]
    else:
        parses = derivations(kind.text, sequence, kind.min_hairpin)
    column = {name: index for index, name in enumerate(kind.program.names)}
    rows = np.zeros((len(parses), len(column)))
    for row, (_, counts) in zip(rows, parses, strict=True):
        for name, count in counts.items():
            if count:
                row[column[name]] = count
    return [sorted(pairs) for pairs, _ in parses], rows


def randomized(folder, seed=0, sigma=0.5):
    names = folder._names()
    values = np.random.default_rng(seed).normal(0, sigma, len(names))
    folder.weights = dict(zip(names, values, strict=True))
    return folder
