"""`pymagic msa`."""

import sys
from contextlib import ExitStack
from os.path import realpath
from typing import Any

import click

from pymagic.cli.align import gap_options, load_aligner
from pymagic.cli.common import input_options, scheduler_option
from pymagic.cli.embedding import apply_embedder, embedding_options
from pymagic.core.errors import InputError
from pymagic.core.text import list_files, source_name, writing
from pymagic.io.alignments import read_alignments, read_rows
from pymagic.multiple.family import align_rows
from pymagic.multiple.formats import WRITERS, newick
from pymagic.multiple.inputs import Row, as_rows
lazy from pymagic.multiple.accuracy import evaluate_multiple


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--add", metavar="ALIGNMENT", help="Add the sequences to this, which stays aligned.")
@click.option("--keep-length", is_flag=True, help="With --add: delete what the sequences insert.")
@click.option("--codon", is_flag=True, help="Align coding DNA by its translation.")
@click.option(
    "--genetic-code", type=int, metavar="N", help="NCBI's table for --codon. [default: 1]"
)
@click.option("--both-strands", is_flag=True, help="Turn the sequences that run against the first.")
@click.option("--trim", type=float, metavar="P", help="Drop the columns of confidence below P.")
@click.option(
    "--model",
    "name",
    help="A shipped model, a model file, or a matrix. [default: by molecule and size]",
)
@gap_options
@embedding_options
@click.option("--format", "form", type=click.Choice(WRITERS), default="fasta", show_default=True)
@click.option("--tree", metavar="FILE", help="Also write the guide tree, as Newick.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@input_options
@scheduler_option
def msa(
    files: tuple[str, ...],
    add: str | None,
    keep_length: bool,
    codon: bool,
    genetic_code: int | None,
    both_strands: bool,
    trim: float | None,
    name: str | None,
    gap_open: float | None,
    gap_extend: float | None,
    form: str,
    tree: str | None,
    quiet: bool,
    output: str | None,
    threads: int | None,
    encoding: str | None,
    scheduler: str | None,
    **embedding: Any,
) -> None:
    """Align all the sequences of the FILEs with each other; - is standard input.

    They are proteins, DNA or RNA, in any usual format. Stockholm output has each residue's and each
    column's confidence.
    """
    if [*files, add].count("-") > 1:
        raise InputError("standard input can be read only once")
    if tree and realpath(tree) == realpath(output or "-"):
        raise InputError("--tree and the alignment need a file each")
    if genetic_code is not None and not codon:
        raise InputError("--genetic-code goes with --codon")
    if not name and any(x is not None for x in (gap_open, gap_extend, *embedding.values())):
        raise InputError("the options for gaps and embeddings go with --model")
    if model := load_aligner(name, gap_open, gap_extend) if name else None:
        apply_embedder(embedding, model)
    with ExitStack() as outputs:
        stream = outputs.enter_context(writing(output))
        tree_stream = outputs.enter_context(writing(tree)) if tree else None
        family = align_rows(
            _read(add, encoding) if add else [],
            [row for file in files for row in _read(file, encoding)],
            model,
            threads,
            keep_length=keep_length,
            genetic_code=(1 if genetic_code is None else genetic_code) if codon else None,
            both_strands=both_strands,
            trim=trim,
            scheduler=scheduler,
            progress=not quiet and sys.stderr.isatty(),
        )
        stream.writelines(WRITERS[form](family))
        if tree_stream:
            print(newick(family), file=tree_stream)
    for row in family.reversed:
        print(f"pymagic: took the reverse complement of {family.names[row]}", file=sys.stderr)


def _read(file: str, encoding: str | None) -> list[Row]:
    return as_rows(read_rows(file, encoding), "sequences", f"{source_name(file)}: record")


def evaluation(
    references: tuple[str, ...],
    alignments: str | None,
    models: dict[str, Any],
    threads: int | None,
    encoding: str | None,
) -> dict[str, dict[str, Any]]:
    """Return what `evaluate --multiple` reports: the result of each model, or of the files."""
    known = read_alignments(references, encoding=encoding)
    if alignments:
        found = [read_rows(path, encoding) for path in list_files(alignments)]
        return {alignments: evaluate_multiple(known, found)}
    chosen = models or {"default": None}
    return {name: evaluate_multiple(known, model=x, threads=threads) for name, x in chosen.items()}


def report(results: dict[str, dict[str, Any]]) -> str:
    width = max(map(len, results))
    lines = [
        f"{'':<{width}}{'families':>10}{'SP':>7}{'95% interval':>18}{'TC':>7}{'95% interval':>18}"
    ]
    for name, result in results.items():
        lines.append(f"{name:<{width}}{result['families']:>10}")
        for measure in ("sp", "tc"):
            ends = result[f"{measure}_interval"]
            span = f"{ends[0]:.1f} to {ends[1]:.1f}" if ends else "too few families"
            lines[-1] += f"{result[measure]:>7.1f}{span:>18}"
    return "\n".join(lines)
