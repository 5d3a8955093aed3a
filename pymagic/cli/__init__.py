"""The `pymagic` command.

Each task has one module here, named as its command and imported only when needed. It defines:

- `predict` and `train`, the commands `pymagic TASK` and `pymagic train TASK`;
- `report(result)`, which turns the result of the model's `evaluate` into text.
"""

import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import click

from pymagic.cli.guards import guard
from pymagic.cli.interrupts import stopping_promptly
from pymagic.core.errors import InputError
from pymagic.core.version import VERSION
lazy import pymagic.cli.align as align
lazy import pymagic.cli.datasets as datasets
lazy import pymagic.cli.evaluate as evaluate
lazy import pymagic.cli.export as export
lazy import pymagic.cli.fold as fold
lazy import pymagic.cli.info as info
lazy import pymagic.cli.label as label
lazy import pymagic.cli.msa as msa
lazy import pymagic.cli.plot as plot
lazy import pymagic.cli.split as split

type Commands = dict[str, tuple[Callable[[], click.Command], str]]


class LazyGroup(click.Group):
    """A group that lists its commands by their summaries, and imports only the one that runs."""

    def __init__(self, name: str, table: Commands, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.table)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return guard(self.table[cmd_name][0]()) if cmd_name in self.table else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in self.table.items()])


train = LazyGroup(
    "train",
    {
        "align": (lambda: align.train, "Learn to align, from reference alignments."),
        "fold": (lambda: fold.train, "Learn to fold RNA, from known structures."),
        "label": (lambda: label.train, "Learn to label, from labelled sequences or sentences."),
    },
    help="Learn a model from references.",
)

command = LazyGroup(
    "pymagic",
    {
        "msa": (lambda: msa.msa, "Align a family of proteins, DNA or RNA."),
        "align": (lambda: align.predict, "Align pairs of sequences."),
        "fold": (lambda: fold.predict, "Predict the secondary structure of RNA."),
        "label": (lambda: label.predict, "Label each position of sequences or sentences."),
        "train": (lambda: train, "Learn a model from references."),
        "evaluate": (lambda: evaluate.evaluate, "Measure a model, or compare several."),
        "export": (lambda: export.export, "Write a learned matrix for another aligner."),
        "split": (lambda: split.split, "Make sets that share no homologue, or drop redundancy."),
        "plot": (lambda: plot.plot, "Draw a model or a prediction."),
        "datasets": (lambda: datasets.datasets, "List the benchmark sets, or download one."),
        "info": (lambda: info.info, "Describe a model, or this installation."),
    },
    help="Learn to align proteins, fold RNA and label sequences, and predict with what is learned.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(VERSION, prog_name="pymagic")(command)


def _say(message: object) -> None:
    print("pymagic:", *str(message).splitlines(), file=sys.stderr)


def _failure(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command. It exits with 2 on bad input, 1 on other failures and 130 on Ctrl-C."""
    # The kernels bring their own threads; a BLAS pool only slows start-up and ignores --threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch is thousands of small objects with no cycles, which the collector need not revisit.
    gc.set_threshold(100_000)
    status = 0
    # Dask would log at length what is reported here in one line.
    os.environ.setdefault("DASK_LOGGING", '{"distributed": "fatal", "distributed.client": "fatal"}')
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    with warnings.catch_warnings(), stopping_promptly():
        warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
        try:
            status = command.main(arguments, "pymagic", standalone_mode=False) or 0
        except InputError as error:
            _say(f"error: {error}")
            status = 2
        except click.ClickException as error:
            error.show()
            status = error.exit_code
        except click.Abort:
            _say("interrupted")
            status = 130
        except (OSError, MemoryError, ModuleNotFoundError) as error:
            _say(f"error: {_failure(error)}")
            status = 1
    try:
        sys.stdout.flush()
    except OSError:  # reported above; Python would try again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    # The process ends here, and need not search its modules for garbage. PyTorch's bindings would
    # report what was never collected as leaked.
    if arguments is None and "torch" not in sys.modules:
        gc.freeze()
    sys.exit(status)
