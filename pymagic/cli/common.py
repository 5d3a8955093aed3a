"""The options and steps that the commands of every task share."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os.path import realpath
from typing import Any, TextIO

import click

from pymagic.cli import training
from pymagic.cli.skipping import Skipper
from pymagic.core.errors import InputError
from pymagic.core.modelfile import check_replaceable
from pymagic.core.text import writing
from pymagic.io.models import load
from pymagic.learn import DECODERS, choose, methods
from pymagic.model import Model
from pymagic.remote import Scheduler, connected


def options[Command: Callable[..., Any]](
    *decorators: Callable[[Any], Any],
) -> Callable[[Command], Command]:
    """Join click options into one decorator, in the order given."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


output_option = click.option("-o", "--output", metavar="FILE", help="[default: standard output]")
_threads = partial(click.option, "--threads", type=click.IntRange(min=1), metavar="N")
threads_option = _threads(help="[default: all cores]")
unused_threads_option = _threads(expose_value=False, help="Has no effect on this command.")
encoding_option = click.option("--encoding", metavar="NAME", help="Of the input. [default: UTF-8]")
input_options = options(output_option, threads_option, encoding_option)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."
)


def decoder_option[Command: Callable[..., Any]](
    decoders: Sequence[str] = DECODERS,
) -> Callable[[Command], Command]:
    return click.option("--decoder", type=click.Choice(decoders), help="[default: the model's own]")


predicting_options = options(
    click.option("--skip-bad", is_flag=True, help="List unusable records, and go on."),
    input_options,
    scheduler_option,
)

training_options = options(
    click.argument("references", nargs=-1, required=True),
    click.option("-o", "--output", metavar="FILE", required=True, help="The model file to write."),
    click.option("--method", type=click.Choice(methods()), help="[default: likelihood]"),
    click.option("--decoder", type=click.Choice(DECODERS), help="The decoder to train for."),
    click.option("--l2", type=float, help="How hard weights are pulled toward the prior."),
    click.option("--iterations", type=int, help="The most optimiser steps."),
    click.option("--tolerance", type=float, help="Stop when a step gains less than this share."),
    click.option("--epochs", type=int, help="Passes of minibatch descent."),
    click.option("--sharpness", type=float, help="For risk: how near the best output it looks."),
    click.option("--from", "start", metavar="MODEL", help="Fine-tune this model."),
    click.option("--scaled/--unscaled", default=None, help="For soda; unscaled is the paper's."),
    *training.METHOD_OPTIONS,
    click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
    click.option("--checkpoint", metavar="FILE", help="Keep progress here, and resume from it."),
    threads_option,
    scheduler_option,
    encoding_option,
)


def load_for[SomeModel: Model](cls: type[SomeModel], name: str) -> SomeModel:
    """Load a model, and refuse one of another task."""
    model = load(name)
    if not isinstance(model, cls):
        raise InputError(f"{name}: this model is for `pymagic {model.task}`, not for {cls.task}")
    return model


@contextmanager
def predicting(
    output: str | None, skip_bad: bool, scheduler: str | None
) -> Iterator[tuple[TextIO, Skipper, Scheduler]]:
    """Open what `predicting_options` ask for. With one connection, workers get the model once."""
    with connected(scheduler) as workers, writing(output) as stream:
        yield stream, (skipper := Skipper(skip_bad)), workers
        skipper.finish()


def learns_probabilities(settings: dict[str, Any]) -> bool:
    """Whether the training options name a method that needs a generative kind of model."""
    return choose(settings["method"], settings["decoder"], {}).normalises == "groups"


def _refuse_model_options(given: dict[str, Any]) -> None:
    """Refuse an option that describes a new model, which `--from` would leave without effect."""
    context = click.get_current_context()
    allowed = ["references", "output", "quiet", "start", "encoding", "pairs", *given]
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name not in allowed and source == click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"{parameter.opts[0]} describes a new model, and --from keeps the old")


def fit_and_save(
    model: Model,
    read: Callable[[], Iterable[Any]],
    output: str,
    quiet: bool,
    start: str | None = None,
    **settings: Any,
) -> None:
    """Finish a `train` command; `settings` are the other training options, passed to `fit`."""
    if output == "-":
        raise InputError("a model is binary: give -o the name of a file")
    check_replaceable(output)
    if settings["checkpoint"] and realpath(settings["checkpoint"]) == realpath(output):
        raise InputError("--checkpoint and -o need a file each")
    given = {name: value for name, value in settings.items() if value is not None}
    if start:
        _refuse_model_options(given)
        model = load_for(type(model), start)
        if given.setdefault("prior", weights := model.weights) is not weights:
            raise InputError("give either --from or --prior")
        if model.decoder == "best" and not given.keys() & {"method", "decoder"}:
            given["decoder"] = "best"
    training.train(model, read(), progress=not quiet, **given).save(output)
    if not quiet:
        summary = "{method}, {examples:,} examples".format_map(model.training)
        print(f"wrote {output}: {model.kind}, {summary}", file=sys.stderr)
