"""`pymagic fold` and `pymagic train fold`."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import click

from pymagic.cli.common import (
    decoder_option,
    fit_and_save,
    learns_probabilities,
    load_for,
    predicting,
    predicting_options,
    training_options,
)
from pymagic.cli.skipping import Skipper
from pymagic.core.errors import InputError
from pymagic.core.text import list_files, source_name
from pymagic.io.dotbracket import Entry
from pymagic.io.reactivities import read_reactivities
from pymagic.io.structures import FORMATS, formatted, read_sequences, read_structures
from pymagic.rna.kinds import KINDS
from pymagic.rna.model import DECODERS, Folder
from pymagic.rna.structure import Structure, check_same_length, label

BATCH = 5000


class _Job(NamedTuple):
    entry: Entry
    place: str
    """Its file, line and record, for a message."""

    @property
    def record(self) -> Structure:
        return Structure(self.entry.sequence, [], self.entry.name)

    def fault(self, error: InputError) -> str:
        return f"{self.place}: {str(error).removeprefix(f'{label(self.entry.name)}: ')}"


@click.command()
@click.argument("sequences", nargs=-1, required=True)
@click.option(
    "--model", "name", default="rna", show_default=True, help="A shipped model or a file."
)
@decoder_option(DECODERS)
@click.option("--gamma", type=float, help="For posterior: higher gives more pairs.")
@click.option(
    "--max-span", type=click.IntRange(min=1), metavar="N", help="The longest pair, in bases."
)
@click.option(
    "-C", "--constraints", is_flag=True, help="Obey the line of . x | < > ( ) after a sequence."
)
@click.option("--shape", metavar="FILE", help="SHAPE reactivities of the one sequence.")
@click.option("--dms", metavar="FILE", help="DMS reactivities of the one sequence.")
@click.option("--format", "form", type=click.Choice(FORMATS), default="dbn", show_default=True)
@predicting_options
def predict(
    sequences: tuple[str, ...],
    name: str,
    constraints: bool,
    shape: str | None,
    dms: str | None,
    form: str,
    skip_bad: bool,
    output: str | None,
    encoding: str | None,
    threads: int | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Predict the secondary structure of the RNA in SEQUENCES: files, or - for standard input.

    A file is FASTA, FASTQ, GenBank, a sequence on each line, or any file of structures.
    """
    model = load_for(Folder, name)
    if shape and dms:
        raise InputError("give either --shape or --dms")
    model.fold_many([], decoder=options["decoder"], gamma=options["gamma"])  # checks the options
    constrained = False

    def fold(jobs: list[_Job]) -> list[Structure]:
        brackets = [job.entry.brackets if constraints else None for job in jobs]
        records = [job.record for job in jobs]
        if len(jobs) > 1:
            return model.fold_many(
                records, constraints=brackets, threads=threads, scheduler=workers, **options
            )
        try:
            return [model.fold(records[0], constraint=brackets[0], **options)]
        except InputError as error:
            raise InputError(jobs[0].fault(error)) from None

    with predicting(output, skip_bad, scheduler) as (stream, skipper, workers):
        jobs = _checked(model, sequences, encoding, options["max_span"], constraints, skipper)
        if probed := shape or dms:
            if len(only := list(islice(jobs, 2))) != 1:
                raise InputError("reactivities are for one sequence: give a file with exactly one")
            jobs, sequence = iter(only), only[0].entry.sequence
            options["reactivities"] = read_reactivities(probed, sequence, encoding=encoding)
            options["probe"] = "shape" if shape else "dms"
        while batch := list(islice(jobs, BATCH)):
            constrained = constrained or any(job.entry.brackets for job in batch)
            if constraints and not constrained:
                raise InputError(
                    "--constraints was given, but no sequence is followed by a constraint"
                )
            stream.writelines(formatted(x, form) for x in skipper.results(fold, batch) if x)


def _checked(
    model: Folder,
    sources: Sequence[str],
    encoding: str | None,
    max_span: int | None,
    constraints: bool,
    skipper: Skipper,
) -> Iterator[_Job]:
    """Yield the records that can be folded, so that a bad one is found before its batch starts."""
    for source in list_files(sources):
        for index, entry in enumerate(read_sequences(source, encoding)):
            job = _Job(entry, f"{source_name(source)}: {entry.where(index)}")
            try:
                brackets = entry.brackets if constraints else None
                model.check(job.record, max_span=max_span, constraint=brackets)
                if entry.brackets is not None:  # even unused, they can show a misread record
                    check_same_length(entry.sequence, entry.brackets)
            except InputError as error:
                skipper(job.fault(error))
            else:
                yield job


@click.command()
@click.option(
    "--kind",
    help=f"{', '.join(KINDS)}, or a grammar's file. [default: loops; g6 for generative and em]",
)
@click.option("--min-hairpin", type=int, default=3, show_default=True, help="Unpaired bases.")
@click.option("--context", is_flag=True, help="Also score pairs with a small neural network.")
@training_options
def train(
    references: tuple[str, ...],
    kind: str | None,
    min_hairpin: int,
    context: bool,
    encoding: str | None,
    **settings: Any,
) -> None:
    """Learn to fold RNA from REFERENCES: dot-bracket, CT, BPSEQ or Stockholm files, or folders."""
    if kind is None:
        kind = "g6" if learns_probabilities(settings) else "loops"
    model = Folder(kind, min_hairpin=min_hairpin, context=context)
    fit_and_save(model, lambda: read_structures(references, encoding=encoding), **settings)


def report(result: dict[str, Any]) -> str:
    names = {"sensitivity": "sensitivity", "precision": "precision", "F1": "f1"}
    rows = [f"{title:12}{result[key]:8.1f}" for title, key in names.items()]
    return "\n".join([f"{'sequences':12}{result['sequences']:8}", *rows])
