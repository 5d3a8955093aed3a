"""The `pymagic` command.

Each task has one module here, named as its command and imported only when needed. It defines:

- `predict` and `train`, the commands `pymagic TASK` and `pymagic train TASK`;
- `read_references(model, paths, encoding, pairs)`, which reads what `evaluate` takes;
- `report(result)`, which turns the result of the model's `evaluate` into text.
"""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

import click

from pymagic.cli.interrupts import stopping_promptly
from pymagic.cli.outputs import protect_inputs
from pymagic.core.errors import InputError
from pymagic.core.tasks import TASKS
from pymagic.core.version import VERSION


class LazyGroup(click.Group):
    """A group whose commands are given as "module:name" in this package, with a summary."""

    def __init__(self, name: str, lazy: dict[str, tuple[str, str]], **settings: Any) -> None:
        super().__init__(name, **settings)
        self.lazy = lazy

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.lazy)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.lazy:
            return None
        module, name = self.lazy[cmd_name][0].split(":")
        command: click.Command = getattr(import_module(module, __name__), name)
        protect_inputs(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in self.lazy.items()])


train = LazyGroup(
    "train",
    {name: (f".{name}:train", task.summary) for name, task in TASKS.items()},
    help="Learn a model from references.",
)

command = LazyGroup(
    "pymagic",
    {
        **{name: (f".{name}:predict", task.summary) for name, task in TASKS.items()},
        "train": (".:train", "Learn a model from references."),
        "evaluate": (".evaluate:evaluate", "Measure a model against references."),
        "export": (".export:export", "Write a learned matrix for another aligner."),
        "split": (".split:split", "Make sets with no homologue across them, or drop redundancy."),
        "plot": (".plot:plot", "Draw a model or a prediction."),
        "datasets": (".datasets:datasets", "List the benchmark sets, or download one."),
        "info": (".info:info", "Describe a model, or this installation."),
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
    if arguments is None:  # the process ends here, and need not search its modules for garbage
        gc.freeze()
    sys.exit(status)
