"""A model that is named either by an argument or by `--model`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from pymagic.cli.common import options
from pymagic.core.errors import InputError


def model_argument(default: str | None = None) -> Callable[[Callable[..., Any]], Any]:
    """Give a command both ways, and pass it the model as `name`."""
    note = f" [default: {default}]" if default else ""

    def decorate(command: Callable[..., Any]) -> Any:
        @options(
            click.argument("argument", metavar="[MODEL]", required=False),
            click.option("--model", "option", help=f"The same as MODEL.{note}"),
        )
        @wraps(command)
        def named(argument: str | None, option: str | None, **settings: Any) -> Any:
            if argument and option:
                raise InputError("name the model once")
            return command(name=argument or option or default, **settings)

        return named

    return decorate
