"""`pymagic plot`."""

import io
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import wraps
from itertools import islice
from typing import Any

import click

import pymagic
from pymagic.cli import default_model
from pymagic.cli.common import encoding_option, load_for, options, threads_option
from pymagic.cli.naming import model_argument
from pymagic.core.errors import InputError, check_choice
from pymagic.core.files import replacing
from pymagic.core.text import source_name
lazy from pymagic.io.alignments import read_rows
lazy from pymagic.io.labels import read_records
lazy from pymagic.io.structures import read_sequences
lazy from pymagic.plot._rna import check_length
lazy from pymagic.rna.structure import Structure

_FORMATS = ("png", "svg", "pdf")

_input_options = options(
    click.argument("file"),
    click.option(
        "--record",
        "records",
        multiple=True,
        metavar="NAME",
        help="Which record of FILE, by name or by number from 1; twice for an alignment.",
    ),
    encoding_option,
)
_second_argument = click.argument("second", metavar="[FILE2]", required=False)
_decoder_option = click.option("--decoder", metavar="NAME", help="[default: the model's own]")


def _model_option(default: str | None = None) -> Callable[[Any], Any]:
    given: dict[str, Any] = (
        {"default": default, "show_default": True} if default else {"required": True}
    )
    return click.option("--model", "name", help="A shipped model or a model file.", **given)


@click.group()
def plot() -> None:
    """Draw a model or a prediction, as PNG, SVG or PDF."""


def _picture(draw: Callable[..., Any]) -> click.Command:
    """Make a command that saves the figure that `draw` returns."""

    @plot.command()
    @click.option("-o", "--output", metavar="FILE", required=True, help="Or - for standard output.")
    @click.option("--format", "form", type=click.Choice(_FORMATS), help="[default: by FILE's name]")
    @threads_option
    @wraps(draw)
    def command(output: str, form: str | None, threads: int | None, **settings: Any) -> None:
        form = form or os.path.splitext(output)[1][1:].lower() or "png"
        check_choice("picture format", form, _FORMATS)
        with nullcontext(sys.stdout.buffer) if output == "-" else replacing(output) as stream:
            draw(**settings).savefig(picture := io.BytesIO(), format=form, dpi=150)
            stream.write(picture.getvalue())
            stream.flush()

    return command


def _choose(found: Iterable[Any], file: str, wanted: tuple[str, ...], count: int) -> list[Any]:
    """Return the records that were named; with no names, the first ones."""
    source = source_name(file)
    if not wanted:
        first = list(islice(found, count + 1))
        if len(first) < count:
            raise InputError(f"{source}: there is one sequence, and an alignment needs two")
        if len(first) > count:
            drawn = "the first record" if count == 1 else "the first two records"
            click.echo(f"drawing {drawn} of {source}; choose with --record", err=True)
        return first[:count]
    if len(wanted) != count:
        raise InputError(f"give --record {'once' if count == 1 else 'twice'} for this picture")
    named: dict[str, Any] = {}
    numbered = {}
    for number, record in enumerate(found, 1):
        for key in {record.name, *record.name.split()[:1]} & {*wanted}:
            named.setdefault(key, record)
        if str(number) in wanted:
            numbered[str(number)] = record
    if missing := [key for key in wanted if key not in named | numbered]:
        raise InputError(f"{source}: there is no record {missing[0]!r}")
    return [(numbered | named)[key] for key in wanted]


def _pair(
    file: str, records: tuple[str, ...], encoding: str | None, second: str | None
) -> list[tuple[str, Any]]:
    """Read the two records of an alignment, each with the name of its file."""
    if second and len(records) not in (0, 2):
        raise InputError("give --record twice for this picture, once for each file")
    choices = [(file, records[:1], 1), (second, records[1:], 1)] if second else [(file, records, 2)]
    return [
        (source_name(path), record)
        for path, wanted, count in choices
        for record in _choose(pymagic.read_sequences(path, encoding=encoding), path, wanted, count)
    ]


def _checked(model: Any, pair: list[tuple[str, Any]]) -> list[Any]:
    for source, record in pair:
        model.check(record.sequence, f"{source}: record {record.name}")
    return [record for _, record in pair]


def _inputs(
    model: Any, file: str, records: tuple[str, ...], encoding: str | None, second: str | None = None
) -> list[Any]:
    """Read what a model of any task takes."""
    if second and model.task != "align":
        raise InputError("only an alignment takes a second file")
    if model.task == "align":
        return _checked(model, _pair(file, records, encoding, second))
    if model.task == "fold":
        (entry,) = _choose(read_sequences(file, encoding), file, records, 1)
        check_length(entry.sequence)
        return [Structure(entry.sequence, [], entry.name)]
    (example,) = _choose(
        read_records(file, encoding, model.labels, model.columns or 0), file, records, 1
    )
    return [example]


@_picture
@model_argument("protein-matrix")
@click.option("--against", default="auto", help="Another matrix, or none. [default: BLOSUM62]")
def matrix(name: str, against: str) -> Any:
    """An aligner's substitution matrix, as a heat map and against BLOSUM62."""
    model = load_for(pymagic.Aligner, name)
    return pymagic.plot.matrix(model, None if against == "none" else against)


@_picture
@click.option("--model", "name", help=f"A shipped model or a model file. {default_model.HELP}")
@_decoder_option
@_input_options
@_second_argument
def posterior(name: str | None, decoder: str | None, **source: Any) -> Any:
    """The probability of each pair of letters of two sequences, from FILE or one from each file."""
    pair = _pair(**source)
    model = load_for(pymagic.Aligner, name or default_model.default_aligner(x for _, x in pair))
    a, b = _checked(model, pair)
    return pymagic.plot.posterior(model, a, b, decoder=decoder)


@_picture
@click.argument("file")
@click.option("--model", "name", help="[default: as for `pymagic msa`]")
@encoding_option
def msa(file: str, name: str | None, encoding: str | None) -> Any:
    """The multiple alignment of the sequences in FILE, coloured by confidence."""
    threads = click.get_current_context().params["threads"]
    return pymagic.plot.msa(pymagic.align_multiple(read_rows(file, encoding), name, threads))


@_picture
@_model_option("rna")
@_decoder_option
@click.option("--given", is_flag=True, help="Draw the structure in FILE, not the prediction.")
@_input_options
def structure(name: str, decoder: str | None, given: bool, **source: Any) -> Any:
    """The structure of the RNA in FILE, coloured by its probability under the model."""
    model = load_for(pymagic.Folder, name)
    if given:
        found = pymagic.read_structures(source["file"], encoding=source["encoding"])
        (drawn,) = _choose(found, source["file"], source["records"], 1)
    else:
        drawn = model.fold(*_inputs(model, **source), decoder=decoder)
    return pymagic.plot.structure(drawn, model)


@_picture
@_model_option("rna")
@_decoder_option
@_input_options
def dotplot(name: str, decoder: str | None, **source: Any) -> Any:
    """The probability of each base pair of the RNA in FILE."""
    model = load_for(pymagic.Folder, name)
    return pymagic.plot.dotplot(model, *_inputs(model, **source), decoder=decoder)


@_picture
@_model_option()
@_decoder_option
@_input_options
def tracks(name: str, decoder: str | None, **source: Any) -> Any:
    """The labels of a sequence in FILE, with their probabilities and any labels that it has."""
    model = load_for(pymagic.Labeler, name)
    return pymagic.plot.tracks(model, *_inputs(model, **source), decoder=decoder)


@_picture
@_model_option()
@_decoder_option
@click.option("--samples", type=int, default=2000, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@_input_options
@_second_argument
def scores(name: str, decoder: str | None, samples: int, seed: int, **source: Any) -> Any:
    """The scores of all outputs for the input in FILE, with the chosen one marked."""
    model = pymagic.load(name)
    inputs = _inputs(model, **source)
    if model.task == "label":
        inputs = [inputs[0].sequence]
    return pymagic.plot.scores(model, *inputs, samples=samples, seed=seed, decoder=decoder)
