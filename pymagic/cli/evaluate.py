"""`pymagic evaluate`."""

import json
from functools import partial
from typing import Any

import click

import pymagic
from pymagic.align.kinds import MODES
from pymagic.cli.common import input_options
from pymagic.cli.embedding import apply_embedder, embedding_options
from pymagic.cli.training import groups_option
from pymagic.core.errors import InputError
from pymagic.core.text import writing
from pymagic.io.models import load
lazy import pymagic.cli.align as align
lazy import pymagic.cli.fold as fold
lazy import pymagic.cli.label as label
lazy import pymagic.cli.msa as msa
lazy from pymagic.selection.comparison import compare

_TITLES = {"q": "Q", "f1": "F1"}


@click.command()
@click.argument("references", nargs=-1, required=True)
@click.option(
    "--model",
    "names",
    multiple=True,
    help="A shipped model or a model file. Repeat it to compare others with the first.",
)
@click.option("--decoder", metavar="NAME", help="[default: the one the model was trained for]")
@click.option("--mode", type=click.Choice(MODES), help="Alignments. [default: the model's own]")
@click.option("--threshold", type=float, help="Alignments: as for `pymagic align`.")
@click.option("--pairs", is_flag=True, help="Alignments: consecutive records are one reference.")
@click.option(
    "--multiple", is_flag=True, help="Align each reference as `msa` does; give SP and TC."
)
@click.option(
    "--alignments",
    metavar="PATH",
    help="Give the SP and TC of this multiple alignment, or of a folder of one for each reference.",
)
@groups_option("which a comparison resamples whole")
@click.option("--json", "as_json", is_flag=True, help="Write JSON in place of a table.")
@embedding_options
@input_options
def evaluate(
    references: tuple[str, ...],
    names: tuple[str, ...],
    decoder: str | None,
    mode: str | None,
    threshold: float | None,
    pairs: bool,
    multiple: bool,
    alignments: str | None,
    groups: str | None,
    as_json: bool,
    output: str | None,
    threads: int | None,
    encoding: str | None,
    **embedding: str | None,
) -> None:
    """Measure one or more models against REFERENCES: files, folders, or - for standard input."""
    models = [load(name) for name in names]
    for model in [x for x in models if x.kind == "embedding"] or models:
        apply_embedder(dict(embedding), model)
    if multiple or alignments:
        if decoder or mode or threshold is not None or pairs or groups or (alignments and names):
            raise InputError("--multiple takes no option but --model, and --alignments takes none")
        with writing(output) as stream:
            named = dict(zip(names, models, strict=True))
            results = msa.evaluation(references, alignments, named, threads, encoding)
            print(json.dumps(results, indent=1) if as_json else msa.report(results), file=stream)
        return
    if not models:
        raise click.UsageError("Missing option '--model'.")
    options = {"decoder": decoder} | ({} if threshold is None else {"threshold": threshold})
    if (mode or threshold is not None) and any(model.task != "align" for model in models):
        raise InputError("--mode and --threshold are for aligners")
    if groups and len(models) == 1:
        raise InputError("--groups is for a comparison: give --model twice")
    if mode:
        models = [model.with_mode(mode) for model in models]
    if pairs and models[0].task != "align":
        raise InputError("--pairs is for alignments")
    read, report = _reader_and_report(models[0].task, pairs)
    with writing(output) as stream:
        examples = read(references, encoding=encoding)
        if len(models) == 1:
            result = models[0].evaluate(examples, threads=threads, **options)
        else:
            result = compare(models, examples, groups=groups, threads=threads, **options)
            result, report = result | {"models": names}, _report_comparison
        print(json.dumps(result, indent=1) if as_json else report(result), file=stream)


def _reader_and_report(task: str, pairs: bool) -> tuple[Any, Any]:
    if task == "align":
        return partial(pymagic.read_alignments, pairs=pairs), align.report
    if task == "fold":
        return pymagic.read_structures, fold.report
    return pymagic.read_labels, label.report


def _report_comparison(result: dict[str, Any]) -> str:
    lines = [f"{result['examples']:,} references in {result['groups']:,} groups"]
    width = max(map(len, result["models"]))
    for measure, rows in result["measures"].items():
        title = _TITLES.get(measure, measure)
        lines += ["", f"{'model':<{width}}{title:>13}{'difference':>12}{'95% interval':>19}"]
        for number, (name, row) in enumerate(zip(result["models"], rows, strict=True)):
            lines.append(f"{name:<{width}}{row['value']:>13.2f}")
            if number:
                ends = row["interval"]
                span = f"{ends[0]:+.2f} to {ends[1]:+.2f}" if ends else "too few groups"
                lines[-1] += f"{row['difference']:>+12.2f}{span:>19}"
    return "\n".join(lines)
