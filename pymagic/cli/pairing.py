"""The pairs that `pymagic align` is asked for, drawn from its files as they stream in."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, combinations, islice

import numpy as np

from pymagic.align.alphabet import Alphabet
from pymagic.align.limits import check_cells
from pymagic.align.model import Aligner
from pymagic.cli.skipping import Skipper
from pymagic.core.errors import InputError
from pymagic.core.molecules import any_looks_nucleic, is_nucleic
from pymagic.core.text import source_name
from pymagic.io.fasta import Record, in_pairs
from pymagic.io.pairwise import other_strand
from pymagic.io.sequences import read_groups
from pymagic.remote import Scheduler

type Job = tuple[Record, Record, bool, tuple[float, float] | None]
"""Two records; whether to take the first's other strand; if ranked, their score and the next."""
type Records = Callable[[], Iterable[Record]]
"""Goes through the records of a file, each time that it is called."""

BATCH_LETTERS = 1_000_000
HELD_LETTERS = 50_000_000
"""Targets up to this size are read once. A larger file is read again for each pass over it."""

_OVERHEAD = 200  # the memory that a record takes besides its letters
_TOP_QUERIES = 256


def _grouped(records: Iterable[Record], letters: int, most: int) -> Iterator[list[Record]]:
    group, size = [], 0
    for record in records:
        group.append(record)
        size += len(record.sequence) + _OVERHEAD
        if size > letters or len(group) == most:
            yield group
            group, size = [], 0
    if group:
        yield group


def sequences_of(jobs: list[Job]) -> list[tuple[str, str]]:
    return [
        (other_strand(a.sequence, b.sequence) if flipped else a.sequence, b.sequence)
        for a, b, flipped, _ in jobs
    ]


@dataclass
class Pairing:
    """Reads and checks records, pairs them, and cuts the pairs into batches."""

    model: Aligner
    work: str
    """What will be done with each pair, as `check_cells` names it."""
    skipper: Skipper
    encoding: str | None
    threads: int | None
    both_strands: bool
    opened: dict[str, Iterator[list[Record]]]
    """The groups of records of the files that are open already."""
    scheduler: Scheduler = None

    def __post_init__(self) -> None:
        self.only_protein = Alphabet(self.model.alphabet).only_protein
        if self.both_strands and self.only_protein:
            raise InputError("--both-strands needs DNA or RNA, and a model for those")

    def consecutive(self, path: str) -> Iterator[Job]:
        """Pair records 1 and 2, 3 and 4, and so on. A bad record's partner is dropped too."""
        both = in_pairs(chain.from_iterable(self._checked(path)), source_name(path))
        return ((a, b, False, None) for a, b in both if a.sequence and b.sequence)

    def read_all(self, path: str, every: bool) -> list[Record]:
        """Return the two records of a file, or with `every` all of them."""
        name, records = source_name(path), list(islice(self._records(path), None if every else 3))
        if len(records) < 2:
            count = "one sequence" if records else "no usable sequence"
            raise InputError(f"{name}: there is {count}, and an alignment needs two")
        if len(records) > 2 and not every:
            raise InputError(
                f"{name}: there are more than two sequences; pass --all for every pair, "
                "or --pairs for consecutive ones"
            )
        return records

    def all_pairs(self, records: list[Record], by_second: bool) -> Iterator[Job]:
        """Pair each record with each later one, ordered by the first record or by the second."""
        if by_second:
            return ((a, b, False, None) for k, b in enumerate(records) for a in records[:k])
        return ((a, b, False, None) for a, b in combinations(records, 2))

    def targets(self, path: str) -> Records:
        """Check every record of a file, and return a function that goes through the good ones."""
        held, size, records = [], 0, self._records(path)
        for record in records:
            held.append(record)
            size += len(record.sequence) + _OVERHEAD
            if size > HELD_LETTERS and path != "-" and os.path.isfile(path):
                break
        else:
            return lambda: held
        for _ in records:
            pass
        return lambda: self._records(path, report=False)

    def across(self, queries: str, targets: Records, top: int | None) -> Iterator[Job]:
        """Pair each query with each target in order, or with its `top` best, the best first."""
        if top is None:
            for query in self._records(queries):
                yield from ((query, target, False, None) for target in targets())
            return
        for group in _grouped(self._records(queries), BATCH_LETTERS, _TOP_QUERIES):
            yield from self._best(group, targets(), top)

    def batches(self, jobs: Iterable[Job]) -> Iterator[list[Job]]:
        batch, letters, largest = [], 0, 0
        for job in jobs:
            n, m = len(job[0].sequence), len(job[1].sequence)
            if n * m > largest:
                try:
                    check_cells(n, m, self.work, f"{job[0].name} and {job[1].name}")
                except InputError as error:
                    self.skipper(error)
                    continue
                largest = n * m
            batch.append(job)
            letters += n + m + _OVERHEAD
            if letters > BATCH_LETTERS:
                yield self._oriented(batch)
                batch, letters = [], 0
        yield self._oriented(batch)

    def _fault(self, sequence: str) -> str | None:
        """Return what is wrong with a sequence, in words that follow its name."""
        try:
            self.model.check(sequence, "")
        except InputError as error:
            return str(error)
        if self.both_strands and not is_nucleic(sequence):
            return " is not DNA or RNA, which --both-strands needs"
        vectors = self.model.embedder
        if isinstance(vectors, Mapping) and sequence.upper() not in vectors:
            return " has no vectors; the keys are upper-case sequences"
        return None

    def _checked(self, path: str, report: bool = True) -> Iterator[list[Record]]:
        """Yield a file's records in groups. A skipped one is given an empty sequence."""
        for group in self.opened.pop(path, None) or read_groups(path, self.encoding):
            sequences = [record.sequence for record in group]
            # Checking the joined group is quick, and usually shows that every record is good.
            if (
                not all(sequences)
                or isinstance(self.model.embedder, Mapping)
                or self._fault(joined := "".join(sequences))
                or joined.endswith(".")
                or (self.only_protein and any_looks_nucleic(sequences))
            ):
                for place, record in enumerate(group):
                    if fault := self._fault(record.sequence):
                        group[place] = record._replace(sequence="")
                        if report:
                            self.skipper(f"{source_name(path)}: record {record.name}{fault}")
                    elif record.sequence.endswith("."):  # a stop, which would read back as a gap
                        group[place] = record._replace(sequence=record.sequence[:-1] + "*")
            yield group

    def _records(self, path: str, report: bool = True) -> Iterator[Record]:
        return (x for group in self._checked(path, report) for x in group if x.sequence)

    def _best(self, queries: list[Record], targets: Iterable[Record], top: int) -> Iterator[Job]:
        """Rank by best-path score. On a tie the earlier target wins, and the given strand."""
        strands = [[x.sequence for x in queries]]
        if self.both_strands:
            strands.append(list(map(other_strand, strands[0])))
        hits: list[list[tuple[float, Record, bool]]] = [[] for _ in queries]
        for group in _grouped(targets, BATCH_LETTERS, BATCH_LETTERS):
            longest = [max(side, key=lambda x: len(x.sequence)) for side in (queries, group)]
            n, m = (len(record.sequence) for record in longest)
            check_cells(n, m, "best", f"{longest[0].name} and {longest[1].name}")
            letters = [target.sequence for target in group]
            by_strand = [
                self.model.score_matrix(x, letters, threads=self.threads, scheduler=self.scheduler)
                for x in strands
            ]
            scores, flipped = np.max(by_strand, axis=0), by_strand[-1] > by_strand[0]
            order = np.argsort(-scores, axis=1, kind="stable")[:, : top + 1].tolist()
            for i, kept in enumerate(hits):
                kept += [(scores.item(i, j), group[j], flipped.item(i, j)) for j in order[i]]
                kept[:] = sorted(kept, key=lambda hit: -hit[0])[: top + 1]
        for query, kept in zip(queries, hits, strict=True):
            next_scores = [*(hit[0] for hit in kept[1:]), 0.0]
            for (score, target, flip), rival in zip(kept[:top], next_scores, strict=False):
                yield query, target, flip, (score, rival)

    def _oriented(self, batch: list[Job]) -> list[Job]:
        """Take the strand with the higher best-path score, unless ranking has chosen it."""
        if not (self.both_strands and batch) or batch[0][3] is not None:
            return batch
        flipped: list[Job] = [(first, second, True, None) for first, second, _, _ in batch]
        found = self.model.align_many(
            sequences_of(batch + flipped),
            decoder="best",
            threads=self.threads,
            scheduler=self.scheduler,
        )
        return [
            other if found[len(batch) + k].score > found[k].score else job
            for k, (job, other) in enumerate(zip(batch, flipped, strict=True))
        ]
