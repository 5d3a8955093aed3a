"""`pymagic align` and `pymagic train align`."""

import warnings
from collections.abc import Iterator
from itertools import chain
from typing import Any

import click

from pymagic.align.alphabet import Alphabet
from pymagic.align.kinds import END_GAPS, KINDS, MODES
from pymagic.align.model import Aligner
from pymagic.cli import default_model
from pymagic.cli.common import (
    decoder_option,
    fit_and_save,
    load_for,
    options,
    predicting,
    predicting_options,
    training_options,
)
from pymagic.cli.embedding import apply_embedder, embedding_options, take_embedder
from pymagic.cli.pairing import Job, Pairing, Records, sequences_of
from pymagic.core.errors import InputError, InputWarning
from pymagic.core.molecules import is_nucleic
from pymagic.core.parallel import thread_map
from pymagic.io import writers
from pymagic.io.fasta import Record
from pymagic.io.models import is_matrix
from pymagic.io.pairwise import Result, probability_digits
from pymagic.io.sequences import read_groups
lazy from pymagic.align.chance import Chance
lazy from pymagic.io.alignments import read_alignments
lazy from pymagic.io.matrices import as_prior, read_matrix
lazy from pymagic.io.sam import NOT_FOR_PROTEINS

gap_options = options(
    click.option("--gap-open", type=float, help="With a matrix. [default: -11]"),
    click.option("--gap-extend", type=float, help="With a matrix. [default: -1]"),
)


def load_aligner(name: str, gap_open: float | None, gap_extend: float | None) -> Aligner:
    if gap_open is None and gap_extend is None:
        return load_for(Aligner, name)
    if not is_matrix(name):
        load_for(Aligner, name)
        raise InputError(f"--gap-open and --gap-extend go with a matrix; {name} has its own gaps")
    return read_matrix(name, gap_open=gap_open, gap_extend=gap_extend)


@click.command()
@click.argument("files", metavar="FILE [TARGETS]", nargs=-1, required=True)
@click.option("--pairs", is_flag=True, help="Align each two consecutive records of FILE.")
@click.option("--all", "every", is_flag=True, help="Align every pair of records of FILE.")
@click.option(
    "--top", type=click.IntRange(min=1), metavar="K", help="Keep each query's K best TARGETS."
)
@click.option("--both-strands", is_flag=True, help="Try each first sequence's other strand too.")
@click.option(
    "--model",
    "name",
    help=f"A shipped model, a model file, or a matrix by name or file. {default_model.HELP}",
)
@gap_options
@embedding_options
@click.option(
    "--mode",
    type=click.Choice(MODES),
    help="[default: local for --top and for sam, psl and the like; else the model's own]",
)
@click.option("--threshold", type=float, help="Leave pairs of at most this probability unaligned.")
@decoder_option()
@click.option(
    "--format", "form", type=click.Choice(writers.FORMATS), default="text", show_default=True
)
@click.option(
    "--confidence/--no-confidence",
    default=None,
    help="Give the mean probability of the aligned pairs. [default: if decoding by posteriors]",
)
@click.option(
    "--column-confidence",
    "by_column",
    is_flag=True,
    help="Give each column's probability as a digit, in text, tsv or stockholm.",
)
@predicting_options
def predict(
    files: tuple[str, ...],
    pairs: bool,
    every: bool,
    top: int | None,
    both_strands: bool,
    name: str | None,
    gap_open: float | None,
    gap_extend: float | None,
    mode: str | None,
    form: str,
    confidence: bool | None,
    by_column: bool,
    skip_bad: bool,
    output: str | None,
    threads: int | None,
    encoding: str | None,
    scheduler: str | None,
    **decoding: Any,
) -> None:
    """Align the two sequences in FILE, or each one in FILE to each in TARGETS.

    The files are FASTA, FASTQ, GenBank or bare letters, and may be compressed; - is standard input.
    """
    if len(files) + pairs + every > 2 or files == ("-", "-"):
        raise InputError("give two files, or one file with at most one of --pairs and --all")
    if top and len(files) < 2:
        raise InputError("--top needs two files: the queries and the targets")
    if by_column and form not in ("text", "tsv", "stockholm"):
        raise InputError(f"{form} has no place for --column-confidence; use text, tsv or stockholm")
    places = bool(top) or form in writers.PLACING_FORMATS
    opened: dict[str, Iterator[list[Record]]] = {}
    if name is None:
        first: list[Record] = []
        for path in dict.fromkeys(files):  # which may be a pipe, and so is read only once
            groups = read_groups(path, encoding)
            group = next(groups, [])
            opened[path], first = chain([group], groups), first + group[:100]
        name = default_model.default_aligner(first, places)
    model = load_aligner(name, gap_open, gap_extend)
    apply_embedder(decoding, model)
    model = model.with_mode(mode or ("local" if places else model.mode))
    alphabet = Alphabet(model.alphabet)
    if places and alphabet.is_nucleotide and decoding["threshold"] is None:
        # The posterior decoder may share a read out between the copies of a repeat.
        decoding["decoder"] = decoding["decoder"] or "best"
    decoder = decoding["decoder"] or model.decoder
    if form == "sam" and alphabet.only_protein:
        raise InputError(NOT_FOR_PROTEINS)
    if confidence is None:
        confidence = decoder == "posterior"
    confidence = confidence and form in ("text", "tsv")
    # An embedding model has no vectors for the random sequences of a null.
    judged = form == "sam" and model.kind != "embedding"
    chance = Chance(model.with_mode("local"), threads) if judged else None

    def results(batch: list[Job]) -> list[Result]:
        sequences = sequences_of(batch)
        alignments = model.align_many(sequences, threads=threads, scheduler=workers, **decoding)
        skipper.used += len(batch)
        if confidence:
            _add_confidence(model, alignments, threads)
        found, nucleotides, either = [], alphabet.is_nucleotide, not alphabet.only_protein
        for (first, second, flipped, scores), alignment in zip(batch, alignments, strict=True):
            if scores:
                alignment.score, alignment.rival = scores
            nucleic = nucleotides or (either and is_nucleic(first.sequence + second.sequence))
            found.append(Result(first, second, alignment, flipped, nucleic))
        if by_column:
            digits = map(probability_digits, thread_map(model.confidence, alignments, threads))
            found = [x._replace(column_confidence=next(digits).tobytes().decode()) for x in found]
        if chance is None:
            return found
        if model.mode != "local" or decoder != "best":
            alignments = chance.model.align_many(sequences, decoder="best", threads=threads)
        for k, best in enumerate(alignments):
            if not chance.is_significant(best, searched, 1 + both_strands):
                found[k] = found[k]._replace(significant=False)
                continue
            hit, repeat = found[k].alignment, chance.repeat_score(best, 1 + both_strands)
            hit.rival = max(getattr(hit, "rival", 0), hit.score - best.score + repeat)
        return found

    with predicting(output, skip_bad, scheduler) as (stream, skipper, workers):
        work = "posterior" if confidence or by_column else decoder
        pairing = Pairing(model, work, skipper, encoding, threads, both_strands, opened, workers)
        targets: Records = list
        if len(files) == 2:
            targets = pairing.targets(files[1])
            jobs = pairing.across(files[0], targets, top)
        elif pairs:
            jobs = pairing.consecutive(files[0])
        else:
            records = pairing.read_all(files[0], every)
            jobs = pairing.all_pairs(records, by_second=form == "sam")
            if len(records) > 2 and form in writers.ROW_FORMATS:
                warnings.warn(_not_multiple(len(records), form), InputWarning, 1)
        searched = sum(len(target.sequence) for target in targets()) if chance else 0
        batches = map(results, pairing.batches(jobs))
        writers.write(batches, stream, form, len(files) == 2, targets(), by_column)


def _not_multiple(count: int, form: str) -> str:
    return (
        f"this is not a multiple alignment of the {count:,} sequences: it is "
        f"{count * (count - 1) // 2:,} separate pairwise alignments, one after another"
        + ("; `evaluate` and `train align` read it with --pairs" if form == "fasta" else "")
    )


def _add_confidence(model: Aligner, alignments: list[Any], threads: int | None) -> None:
    """Give a mean probability of its aligned pairs to each alignment that came without one."""

    def add(alignment: Any) -> None:
        paired = model.confidence(alignment)[(alignment.indices >= 0).all(axis=0)]
        alignment.confidence = float(paired.mean()) if len(paired) else 0.0

    thread_map(add, [x for x in alignments if not hasattr(x, "confidence")], threads)


@click.command()
@click.option(
    "--kind",
    type=click.Choice(KINDS),
    help="[default: context, or a matrix if the method needs one]",
)
@click.option("--mode", type=click.Choice(MODES), default="global", show_default=True)
@click.option("--alphabet", help="protein, dna, rna, or the letters. [default: protein]")
@click.option(
    "--end-gaps",
    type=click.Choice(END_GAPS),
    help="[default: learned for context and embedding, else internal]",
)
@embedding_options
@click.option("--pairs", is_flag=True, help="Each two consecutive records are one reference.")
@click.option("--prior", metavar="MATRIX", help="To shrink toward, by name or file.")
@training_options
def train(
    references: tuple[str, ...],
    kind: str | None,
    mode: str,
    alphabet: str | None,
    end_gaps: str | None,
    pairs: bool,
    prior: str | None,
    encoding: str | None,
    **settings: Any,
) -> None:
    """Learn an aligner from REFERENCES: files or folders of alignments, in any usual format."""
    embedder = take_embedder(settings, None)
    if not kind:
        by_likelihood = settings["method"] in (None, "likelihood") and settings["decoder"] != "best"
        kind = "context" if by_likelihood and not prior else "substitution-affine"
        kind = "embedding" if embedder else kind
    model = Aligner(
        kind, alphabet=alphabet or "protein", mode=mode, end_gaps=end_gaps, embedder=embedder
    )
    if prior:
        settings["prior"] = as_prior(read_matrix(prior), model)
    fit_and_save(
        model, lambda: read_alignments(references, pairs=pairs, encoding=encoding), **settings
    )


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
