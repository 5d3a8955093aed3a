"""`pymagic align` and `pymagic train align`."""

from collections.abc import Iterator
from typing import Any

import click

import pymagic
from pymagic.align.kinds import END_GAPS, KINDS, MODES
from pymagic.align.model import Aligner
from pymagic.align.references import Reference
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
from pymagic.cli.pairing import Pairing
from pymagic.core.errors import InputError
from pymagic.core.molecules import looks_nucleic
from pymagic.core.parallel import thread_map
from pymagic.io import pairwise
from pymagic.io.models import is_matrix
lazy from pymagic.io.alignments import read_alignments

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
    if max(gap_open or 0, gap_extend or 0) > 0:
        raise InputError("gaps are given as scores, not as costs: --gap-open -11 --gap-extend -1")
    return pymagic.read_matrix(name, gap_open=gap_open, gap_extend=gap_extend)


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
    help="A shipped model, a model file, or a matrix by name or file. [default: protein]",
)
@gap_options
@embedding_options
@click.option("--mode", type=click.Choice(MODES), help="[default: the model's own]")
@click.option("--threshold", type=float, help="Leave pairs of at most this probability unaligned.")
@decoder_option()
@click.option(
    "--format", "form", type=click.Choice(pairwise.FORMATS), default="text", show_default=True
)
@click.option(
    "--confidence/--no-confidence",
    default=None,
    help="Give the mean probability of the aligned pairs. [default: if decoding by posteriors]",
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
    model = load_aligner(name or "protein", gap_open, gap_extend)
    model = model.with_mode(mode or model.mode)
    apply_embedder(decoding, model)
    if both_strands and model.alphabet == "protein":
        raise InputError("--both-strands needs a model of nucleotides, such as --model NUC.4.4")
    decoder = decoding["decoder"] or model.decoder
    if confidence is None:
        confidence = decoder == "posterior"
    confidence = confidence and form in ("text", "tsv")
    with predicting(output, skip_bad, scheduler) as (stream, skipper, workers):
        work = "posterior" if confidence else decoder
        pairing = Pairing(model, work, skipper, encoding, threads, both_strands, not name, workers)
        if len(files) == 2:
            chosen = pairing.across(files[0], files[1], top)
        else:
            chosen = pairing.within(files[0], pairs, every)

        def results() -> Iterator[list[pairwise.Result]]:
            for batch in pairing.batches(chosen):
                sequences = [(first.sequence, second.sequence) for first, second, _ in batch]
                alignments = model.align_many(
                    sequences, threads=threads, scheduler=workers, **decoding
                )
                if confidence:
                    _add_confidence(model, alignments, threads)
                yield [
                    pairwise.Result(first, second, alignment, flipped)
                    for (first, second, flipped), alignment in zip(batch, alignments, strict=True)
                ]

        pairwise.write(results(), stream, form, queries=len(files) == 2)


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
        settings["prior"] = pymagic.as_prior(pymagic.read_matrix(prior), model)

    def read() -> list[Reference]:
        found = read_references(model, references, encoding, pairs)
        if not alphabet and all(looks_nucleic("".join(x.sequences)) for x in found):
            raise InputError("the references look like DNA or RNA; say which with --alphabet")
        return found

    fit_and_save(model, read, **settings)


def read_references(
    model: Aligner, paths: tuple[str, ...], encoding: str | None, pairs: bool
) -> list[Reference]:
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
