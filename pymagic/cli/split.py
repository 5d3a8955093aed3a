"""`pymagic split`."""

import os
from contextlib import ExitStack
from itertools import compress
from pathlib import Path
from typing import Any

import click
import numpy as np

from pymagic.cli.common import encoding_option, threads_option
from pymagic.cli.training import groups_option
from pymagic.core.errors import InputError
from pymagic.core.text import list_files, writing
from pymagic.homology import clustering
from pymagic.homology.families import names_of
from pymagic.io._rows import as_cell
from pymagic.io.examples import CONTENTS, guess_content
from pymagic.selection import splits


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--test", type=float, metavar="SHARE", help="Of a train-test split. [default: 0.2]")
@click.option("--folds", type=int, metavar="K", help="Make K training and test sets.")
@click.option("--nonredundant", is_flag=True, help="Keep the longest of homologues, in a file.")
@click.option(
    "--identity",
    type=float,
    metavar="PERCENT",
    help="Homologues share this much of the shorter one. "
    "[default: a significant score, or 30 for proteins and 80 for nucleotides]",
)
@groups_option("which stay whole")
@click.option("--by-sequence", is_flag=True, help="Go by sequence where families are unknown.")
@click.option(
    "--exhaustive/--sketches",
    default=True,
    help="Align all pairs, or only likely ones, which misses some homologues. [default: all]",
)
@click.option(
    "--as",
    "content",
    type=click.Choice(CONTENTS),
    help="What FILES hold. [default: told from the first; sequences on standard input]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("-o", "--output", metavar="FOLDER", help="[default: a table on standard output]")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@threads_option
@encoding_option
def split(
    files: tuple[str, ...],
    test: float | None,
    folds: int | None,
    nonredundant: bool,
    content: str | None,
    groups: str | None,
    by_sequence: bool,
    seed: int,
    output: str | None,
    quiet: bool,
    encoding: str | None,
    **options: Any,
) -> None:
    """Divide FILES into sets with no homologue across them, or remove redundancy.

    FILES hold sequences, labelled sequences, RNA structures or reference alignments. FOLDER gets
    train and test files (fold1.train, fold1.test and so on with --folds) and the table sets.tsv.
    """
    if (test is not None) + (folds is not None) + nonredundant > 1:
        raise InputError("give only one of --test, --folds and --nonredundant")
    if nonredundant and groups is not None:
        raise InputError("--groups is for sets; --nonredundant goes by sequence alone")
    share = 0.2 if test is None else test
    shares = splits.two_shares(share) if folds is None else splits.even_shares(folds)
    folder = None if output == "-" else output
    if folder and not nonredundant:
        _check_folder(folder)
    first = list_files(files)[0]
    if content is None:
        content = guess_content(first, encoding) if os.path.isfile(first) else "sequences"
    form = CONTENTS[content]
    examples = clustering.as_list(form.read(files, encoding=encoding))
    options["progress"] = not quiet

    def say(message: str) -> None:
        if not quiet:
            click.echo(f"read {len(examples):,} examples, as {content}; {message}", err=True)

    if nonredundant:
        with writing(output) as stream:
            kept = clustering.nonredundant(examples, **options)
            stream.writelines(map(form.text_of, kept))
        say(f"kept {len(kept):,}")
        return
    clusters, sets = splits.assign(examples, shares, seed, groups, by_sequence, encoding, **options)
    titles = ["train", "test"] if folds is None else [f"fold{k + 1}" for k in range(folds)]
    members = {"train": sets == 0, "test": sets == 1} if folds is None else {}
    for number, title in enumerate(titles if folds else ()):
        members |= {f"{title}.train": sets != number, f"{title}.test": sets == number}
    with ExitStack() as stack:  # which renames the files once all are complete
        if folder:
            texts = list(map(form.text_of, examples))
            os.makedirs(folder, exist_ok=True)
            for name, chosen in members.items():
                stream = stack.enter_context(writing(os.path.join(folder, f"{name}.{form.suffix}")))
                stream.writelines(compress(texts, chosen))
                stream.flush()
        stream = stack.enter_context(writing(folder and os.path.join(folder, "sets.tsv")))
        stream.write("name\tcluster\tset\n")
        for index, example in enumerate(examples):
            name = as_cell((names_of(example)[0] or [str(index + 1)])[0])
            stream.write(f"{name}\t{clusters[index] + 1}\t{titles[sets[index]]}\n")
    sizes = ", ".join(f"{x} {n:,}" for x, n in zip(titles, np.bincount(sets), strict=True))
    say(f"{clusters.max() + 1:,} clusters, the largest of {np.bincount(clusters).max():,}; {sizes}")


def _check_folder(folder: str) -> None:
    """Refuse a folder now, rather than after the alignments."""
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        # Old sets would mix with the new.
        raise InputError(f"{folder}: exists already; name a new or an empty folder")
    path = Path(folder).absolute()
    above = next(x for x in (path, *path.parents) if os.path.exists(x))
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise InputError(f"{folder}: cannot write in {above}")
