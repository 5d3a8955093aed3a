"""`pymagic align` and `pymagic train align`."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from typing import Any, TypeAlias

import click

from pymagic.align.aligner import Aligner
from pymagic.align.kinds import END_GAPS, KINDS
from pymagic.align.limits import check_cells
from pymagic.align.references import Reference
from pymagic.cli.common import fit_and_save, input_options, load_for, training_options
from pymagic.errors import InputError
from pymagic.io import pairwise
from pymagic.io.fasta import Record, in_pairs, parse_fasta
from pymagic.io.text import reading, source_name, writing
from pymagic.learn import DECODERS

RecordPair: TypeAlias = tuple[Record, Record]

BATCH_LETTERS = 2_000_000


def _looks_nucleic(sequence: str) -> bool:
    """Whether a sequence has the letters of DNA or RNA, and too many to be a protein."""
    if len(sequence) < 20 or sequence.strip("ACGTUNacgtun"):
        return False
    return len(set(sequence.upper())) > 2


def _records(
    path: str, model: Aligner, encoding: str | None, expect_protein: bool
) -> Iterator[Record]:
    with reading(path, encoding) as stream:
        for record in parse_fasta(stream):
            model.check(record.sequence, f"record {record.name}")
            if expect_protein and _looks_nucleic(record.sequence):
                raise InputError(
                    f"record {record.name} looks like DNA or RNA, and the default model is for "
                    "proteins; name a model with --model (--model protein to go on)"
                )
            yield record


def _choose_pairs(
    files: list[Iterator[Record]], name: str, pairs: bool, every: bool
) -> Iterator[RecordPair]:
    if len(files) == 2:
        targets = list(files[1])
        return ((query, target) for query in files[0] for target in targets)
    if pairs:
        return in_pairs(files[0])
    records = list(files[0] if every else islice(files[0], 3))
    if len(records) < 2:
        raise InputError(f"{name}: there is one sequence, and an alignment needs two")
    if len(records) > 2 and not every:
        raise InputError(
            f"{name}: there are more than two sequences; pass --all for every pair, "
            "or --pairs for consecutive ones"
        )
    return combinations(records, 2)


def _batches(pairs: Iterable[RecordPair], decoder: str) -> Iterator[list[RecordPair]]:
    batch, letters = [], 0
    for first, second in pairs:
        n, m = len(first.sequence), len(second.sequence)
        check_cells(n, m, decoder, f"{first.name} and {second.name}")
        batch.append((first, second))
        letters += n + m + 200
        if letters > BATCH_LETTERS:
            yield batch
            batch, letters = [], 0
    yield batch


@click.command()
@click.argument("files", metavar="FILE [TARGETS]", nargs=-1, required=True)
@click.option("--pairs", is_flag=True, help="Align each two consecutive records of FILE.")
@click.option("--all", "every", is_flag=True, help="Align every pair of records of FILE.")
@click.option("--model", "name", help="A shipped model or a model file. [default: protein]")
@click.option("--decoder", type=click.Choice(DECODERS), help="[default: the model's own]")
@click.option(
    "--format", "form", type=click.Choice(pairwise.FORMATS), default="text", show_default=True
)
@input_options
def predict(
    files: tuple[str, ...],
    pairs: bool,
    every: bool,
    name: str | None,
    decoder: str | None,
    form: str,
    output: str | None,
    threads: int | None,
    encoding: str | None,
) -> None:
    """Align the two sequences in FILE, or each one in FILE to each in TARGETS.

    The files are FASTA, and - is standard input.
    """
    if len(files) + pairs + every > 2 or files == ("-", "-"):
        raise InputError("give two files, or one file with at most one of --pairs and --all")
    model = load_for(Aligner, name or "protein")
    readers = [_records(path, model, encoding, expect_protein=not name) for path in files]
    with writing(output) as stream:
        lead = pairwise.header(form)
        chosen = _choose_pairs(readers, source_name(files[0]), pairs, every)
        for batch in _batches(chosen, decoder or model.decoder):
            sequences = [(first.sequence, second.sequence) for first, second in batch]
            alignments = model.align_many(sequences, decoder=decoder, threads=threads)
            results = [pairwise.Result(*pair, x) for pair, x in zip(batch, alignments, strict=True)]
            stream.write(lead + pairwise.format_results(results, form))
            lead = ""


@click.command()
@click.option("--kind", type=click.Choice(KINDS), default="substitution-affine", show_default=True)
@click.option("--alphabet", help="protein, dna, rna, or the letters. [default: protein]")
@click.option("--end-gaps", type=click.Choice(END_GAPS), default="internal", show_default=True)
@click.option("--pairs", is_flag=True, help="Each two consecutive records are one reference.")
@training_options
def train(
    references: tuple[str, ...],
    kind: str,
    alphabet: str | None,
    end_gaps: str,
    pairs: bool,
    encoding: str | None,
    **settings: Any,
) -> None:
    """Learn an aligner from REFERENCES: files or folders of FASTA, Stockholm, Clustal or MSF."""
    model = Aligner(kind, alphabet=alphabet or "protein", end_gaps=end_gaps)

    def read() -> list[Reference]:
        found = read_references(model, references, encoding, pairs)
        if not alphabet and all(_looks_nucleic("".join(x.sequences)) for x in found):
            raise InputError("the references look like DNA or RNA; say which with --alphabet")
        return found

    fit_and_save(model, read, **settings)


def read_references(
    model: Aligner, paths: tuple[str, ...], encoding: str | None, pairs: bool
) -> list[Reference]:
    from pymagic.io.alignments import read_alignments

    return read_alignments(paths, pairs=pairs, encoding=encoding)


def report(result: dict[str, Any]) -> str:
    def span(interval: list[float] | None, style: str) -> str:
        return f"{interval[0]:{style}} to {interval[1]:{style}}" if interval else "too few groups"

    compared = "blosum62" in result
    lines = [f"{'identity, %':<12}{'pairs':>7}{'Q':>7}{'95% interval':>16}"]
    if compared:
        lines[0] += f"{'BLOSUM62':>10}{'gain, 95%':>16}"
    for name, row in {"all": result, **result["by_identity"]}.items():
        lines.append(
            f"{name:<12}{row['pairs']:>7}{row['q']:>7.1f}{span(row['interval'], '.1f'):>16}"
        )
        if compared:
            lines[-1] += f"{row['blosum62']:>10.1f}{span(row['gain_interval'], '+.1f'):>16}"
    return "\n".join(lines)
