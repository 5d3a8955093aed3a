"""`pymagic fold` and `pymagic train fold`."""

from collections.abc import Sequence
from typing import Any

import click

from pymagic.cli.common import fit_and_save, input_options, load_for, training_options
from pymagic.errors import InputError
from pymagic.io.reactivities import read_reactivities
from pymagic.io.structures import FORMATS, formatted, read_sequences, read_structures
from pymagic.io.text import list_files, source_name, writing
from pymagic.rna.folder import DECODERS, Folder
from pymagic.rna.kinds import KINDS
from pymagic.rna.structure import Structure


@click.command()
@click.argument("sequences", nargs=-1, required=True)
@click.option(
    "--model", "name", default="rna", show_default=True, help="A shipped model or a file."
)
@click.option("--decoder", type=click.Choice(DECODERS), help="[default: the model's own]")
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
@input_options
def predict(
    sequences: tuple[str, ...],
    name: str,
    constraints: bool,
    shape: str | None,
    dms: str | None,
    form: str,
    output: str | None,
    encoding: str | None,
    **options: Any,
) -> None:
    """Predict the secondary structure of the RNA in SEQUENCES: files, or - for standard input.

    A file is FASTA, a sequence on each line, or any file of structures.
    """
    model = load_for(Folder, name)
    files = [(source, read_sequences(source, encoding)) for source in list_files(sequences)]
    entries = [entry for _, found in files for entry in found]
    if constraints and not any(entry.marks for entry in entries):
        raise InputError("--constraints was given, but no sequence is followed by a constraint")
    if shape and dms:
        raise InputError("give either --shape or --dms")
    if probed := shape or dms:
        if len(entries) > 1:
            raise InputError(f"reactivities are for one sequence, and there are {len(entries):,}")
        options["reactivities"] = [
            read_reactivities(probed, entries[0].sequence, encoding=encoding)
        ]
        options["probe"] = "shape" if shape else "dms"
    model.fold_many([], decoder=options["decoder"], gamma=options["gamma"])  # checks the options
    with writing(output) as stream:
        for source, found in files:
            records = [Structure(entry.sequence, [], entry.name) for entry in found]
            marks = [entry.marks for entry in found] if constraints else None
            try:
                folded = model.fold_many(records, constraints=marks, **options)
            except InputError as error:
                raise InputError(f"{source_name(source)}: {error}") from None
            stream.writelines(formatted(structure, form) for structure in folded)


@click.command()
@click.option(
    "--kind", default="loops", show_default=True, help=f"{', '.join(KINDS)}, or a grammar's file."
)
@click.option("--min-hairpin", type=int, default=3, show_default=True, help="Unpaired bases.")
@click.option("--context", is_flag=True, help="Also score pairs with a small neural network.")
@training_options
def train(
    references: tuple[str, ...],
    kind: str,
    min_hairpin: int,
    context: bool,
    encoding: str | None,
    **settings: Any,
) -> None:
    """Learn to fold RNA from REFERENCES: dot-bracket, CT, BPSEQ or Stockholm files, or folders."""
    model = Folder(kind, min_hairpin=min_hairpin, context=context)
    fit_and_save(model, lambda: read_structures(references, encoding=encoding), **settings)


def read_references(
    model: Folder, paths: Sequence[str], encoding: str | None, pairs: bool
) -> list[Structure]:
    if pairs:
        raise InputError("--pairs is for alignments, and this model folds RNA")
    return read_structures(paths, encoding=encoding)


def report(result: dict[str, Any]) -> str:
    names = {"sensitivity": "sensitivity", "precision": "precision", "F1": "f1"}
    rows = [f"{title:12}{result[key]:8.1f}" for title, key in names.items()]
    return "\n".join([f"{'sequences':12}{result['sequences']:8}", *rows])
