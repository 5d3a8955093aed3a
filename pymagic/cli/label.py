"""`pymagic label` and `pymagic train label`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from pymagic.cli.common import (
    decoder_option,
    fit_and_save,
    learns_probabilities,
    load_for,
    options,
    predicting,
    predicting_options,
    training_options,
)
from pymagic.core.text import list_files
from pymagic.io._rows import as_cell
from pymagic.io.columns import Columns
from pymagic.io.labels import read_documents, read_records
from pymagic.label.examples import Labeled
from pymagic.label.model import Labeler
from pymagic.label.predictor import Labeling

rule_options = options(
    click.option(
        "--forbid",
        nargs=2,
        multiple=True,
        metavar="A B",
        help="Label B may not follow A; <start> and <end> are the two ends.",
    ),
    click.option(
        "--min-length",
        type=(str, click.IntRange(min=1)),
        multiple=True,
        metavar="LABEL N",
        help="A run of LABEL has at least N positions.",
    ),
)


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@click.option("--model", "name", required=True, help="protein-ss, or a file from `train label`.")
@decoder_option()
@click.option(
    "--format",
    "form",
    type=click.Choice(["input", "tsv", "bed"]),
    default="input",
    show_default=True,
    help="The input with labels added, a row a position with its confidence, or a row a segment.",
)
@rule_options
@predicting_options
def predict(
    inputs: tuple[str, ...],
    name: str,
    decoder: str | None,
    form: str,
    forbid: tuple[tuple[str, str], ...],
    min_length: tuple[tuple[str, int], ...],
    skip_bad: bool,
    output: str | None,
    threads: int | None,
    encoding: str | None,
    scheduler: str | None,
) -> None:
    """Label each position of INPUTS: FASTA, or a token a line in columns; - is standard input."""
    model = load_for(Labeler, name)
    if forbid or min_length:
        model = model.constrained(forbid=forbid, min_length=dict(min_length))
    spaced = any(len(label) > 1 for label in model.labels)
    with predicting(output, skip_bad, scheduler) as (stream, skipper, workers):
        work = partial(model.label_many, decoder=decoder, threads=threads, scheduler=workers)
        if form == "tsv":
            stream.write("name\tposition\tsymbol\tlabel\tconfidence\n")
        for number, source in enumerate(list_files(inputs)):
            documents = read_documents(source, encoding, model.labels, model.columns or 0)
            for part, document in enumerate(documents):
                records = document.records
                results = skipper.results(work, records) if skip_bad else work(records)
                if form == "input":
                    if number and not part and isinstance(document, Columns):
                        stream.write("\n")  # the file before may end without a blank line
                    stream.writelines(document.with_labels(results, spaced))
                    continue
                for record, result in zip(records, results, strict=True):
                    if result is not None:
                        rows = _positions if form == "tsv" else _segments
                        stream.writelines(rows(record, result))


def _first_word(record: Labeled) -> str:
    return (record.name.split() or ["."])[0]


def _positions(record: Labeled, result: Labeling) -> Iterator[str]:
    name = as_cell(_first_word(record))
    rows = zip(record[0], result, result.confidence.tolist(), strict=True)
    for position, (token, label, confidence) in enumerate(rows, 1):
        symbol = as_cell(token if isinstance(token, str) else token[0])
        yield f"{name}\t{position}\t{symbol}\t{as_cell(label)}\t{confidence:.4f}\n"


def _segments(record: Labeled, result: Labeling) -> Iterator[str]:
    """BED's score, from 0 to 1000, is the mean confidence."""
    name, sums = _first_word(record), [0, *result.confidence.cumsum().tolist()]
    for label, start, stop in result.segments:
        score = round(1000 * (sums[stop] - sums[start]) / (stop - start))
        yield f"{name}\t{start}\t{stop}\t{label}\t{score}\n"


@click.command()
@click.option(
    "--kind",
    type=click.Choice(["window", "text", "hmm", "network"]),
    help="[default: window for FASTA, text for columns, hmm for generative and em]",
)
@click.option("--l1", type=float, help="A penalty that sets weights to zero.")
@click.option("--smoothing", type=float, help="For generative and em: added to every count.")
@click.option("--seed", type=int, help="For em: of its starting point.")
@click.option("--labels", metavar="A,B,...", help="[default: those of the references]")
@click.option("--alphabet", metavar="LETTERS", help="[default: those of the references]")
@click.option("--radius", type=int, help="For window: the residues seen on each side. [default: 8]")
@click.option("--templates", metavar="'T T ...'", help="For text. [default: 'words columns']")
@click.option("--bio/--no-bio", default=None, help="Allow only valid entities. [default: if BIO]")
@rule_options
@training_options
def train(
    references: tuple[str, ...],
    encoding: str | None,
    kind: str | None,
    labels: str | None,
    bio: bool | None,
    forbid: tuple[tuple[str, str], ...],
    min_length: tuple[tuple[str, int], ...],
    **settings: Any,
) -> None:
    """Learn to label from REFERENCES: three-line FASTA, or columns with the label last."""
    names = None if labels is None else [label.strip() for label in labels.split(",")]
    learns_hmm = learns_probabilities(settings)
    examples = []
    for source in list_files(references):  # given the labels, em can start from plain FASTA
        examples += read_records(source, encoding, names if learns_hmm else None)
    if kind is None:
        kind = "hmm" if learns_hmm else "window" if isinstance(examples[0][0], str) else "text"
    given = {name: settings.pop(name) for name in ("alphabet", "radius", "templates")}
    features = {name: value for name, value in given.items() if value is not None}
    model = Labeler(
        kind, labels=names, forbid=forbid, min_length=dict(min_length), bio=bio, **features
    )
    fit_and_save(model, lambda: examples, **settings)


def report(result: dict[str, Any]) -> str:
    lines = [f"{result['examples']:,} sequences, {result['positions']:,} labelled positions"]
    lines.append(f"accuracy  {result['accuracy']:.2f}")
    if "f1" in result:
        lines.append(
            f"entity F1 {result['f1']:.2f} "
            f"(precision {result['precision']:.2f}, recall {result['recall']:.2f})"
        )
    title, rows = (
        ("entity", result["by_entity"]) if "f1" in result else ("label", result["by_label"])
    )
    width = max(map(len, [title, *rows]))
    lines += ["", f"{title:<{width}}  precision  recall      F1      count"]
    for name, row in rows.items():
        rates = f"{row['precision']:9.2f}  {row['recall']:6.2f}  {row['f1']:6.2f}"
        lines.append(f"{name:<{width}}  {rates}  {row['count']:9,}")
    return "\n".join(lines)
