"""`pymagic evaluate`."""

import json
from importlib import import_module

import click

from pymagic.align.kinds import MODES
from pymagic.cli.common import input_options
from pymagic.cli.embedding import apply_embedder, embedding_options
from pymagic.core.errors import InputError
from pymagic.core.text import writing
from pymagic.io.models import load


@click.command()
@click.argument("references", nargs=-1, required=True)
@click.option("--model", "name", required=True, help="A shipped model or a model file.")
@click.option("--decoder", metavar="NAME", help="[default: the one the model was trained for]")
@click.option("--mode", type=click.Choice(MODES), help="Alignments. [default: the model's own]")
@click.option("--threshold", type=float, help="Alignments: as for `pymagic align`.")
@click.option("--pairs", is_flag=True, help="Alignments: consecutive records are one reference.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON in place of a table.")
@embedding_options
@input_options
def evaluate(
    references: tuple[str, ...],
    name: str,
    decoder: str | None,
    mode: str | None,
    threshold: float | None,
    pairs: bool,
    as_json: bool,
    output: str | None,
    threads: int | None,
    encoding: str | None,
    **embedding: str | None,
) -> None:
    """Measure a model against REFERENCES: files, folders, or - for standard input."""
    model = load(name)
    decoding = {} if threshold is None else {"threshold": threshold}
    if (mode or decoding) and model.task != "align":
        raise InputError("--mode and --threshold are for aligners")
    if mode:
        model = model.with_mode(mode)
    apply_embedder(embedding, model)
    task = import_module(f"pymagic.cli.{model.task}")
    with writing(output) as stream:
        examples = task.read_references(model, references, encoding, pairs)
        result = model.evaluate(examples, decoder=decoder, threads=threads, **decoding)
        print(json.dumps(result, indent=1) if as_json else task.report(result), file=stream)
