"""Checks on the arguments of every command, made before it runs."""

import os
from collections.abc import Iterator
from typing import Any

import click

from pymagic.core.errors import InputError
from pymagic.core.text import list_files


def guard(command: click.Command) -> click.Command:
    """Make a command, or each one in a group, check its arguments as it parses them."""
    for inner in getattr(command, "commands", {}).values():
        guard(inner)

    def parse_args(ctx: click.Context, args: list[str]) -> list[str]:
        given = command.make_parser(ctx).parse_args(list(args))[2]
        rest = type(command).parse_args(command, ctx, args)
        for option in command.params:
            if option.type is click.STRING and not option.multiple and given.count(option) > 1:
                raise InputError(f"give {option.opts[-1]} once")
        for name, flag in (("output", "-o"), ("checkpoint", "--checkpoint"), ("tree", "--tree")):
            if (path := ctx.params.get(name)) and path != "-":
                _check_output(path, flag, _inputs(command, ctx.params, name))
        return rest

    command.parse_args = parse_args  # type: ignore[method-assign]
    return command


def _inputs(command: click.Command, values: dict[str, Any], but: str) -> Iterator[tuple[str, bool]]:
    """Yield each word that may name an input, and whether a folder of that name is read whole."""
    for parameter in command.params:
        if parameter.name not in (but, "output") and parameter.type is click.STRING:
            value = values.get(parameter.name or "")
            words = value if isinstance(value, tuple) else [value]
            whole = parameter.nargs == -1 or parameter.name in ("file", "second")
            yield from ((word, whole) for word in words if isinstance(word, str))


def _check_output(path: str, flag: str, inputs: Iterator[tuple[str, bool]]) -> None:
    """Refuse to write over an input, or where a later run would take the output for one."""
    exists, real = os.path.isfile(path), os.path.join(os.path.realpath(path), "")
    for source, whole in inputs:
        folder = whole and os.path.isdir(source)
        if folder and real.startswith(os.path.join(os.path.realpath(source), "")):
            raise InputError(
                f"{path}: is in the folder {source}, and so is also an input; "
                f"give {flag} a name outside it"
            )
        # A folder may hold links to files elsewhere.
        files: Any = list_files(source) if folder and exists else [0 if source == "-" else source]
        if exists and any(os.path.exists(x) and os.path.samefile(x, path) for x in files):
            raise InputError(f"{path}: is also an input; give {flag} another name")
