"""Keep every command from writing over one of its own inputs."""

import os
from collections.abc import Iterator

import click

from pymagic.core.errors import InputError


def protect_inputs(command: click.Command) -> None:
    """Make a command, or each one in a group, check its -o before it runs."""
    for inner in getattr(command, "commands", {}).values():
        protect_inputs(inner)
    run = command.callback
    if run is None or hasattr(run, "checks_output"):
        return

    def checked(**settings: object) -> object:
        output = settings.get("output")
        if isinstance(output, str) and output != "-" and os.path.isfile(output):
            for word in _words(command, settings):
                if _holds(word, output):
                    raise InputError(f"{output}: is also an input; give -o another name")
        return run(**settings)

    checked.checks_output = True  # type: ignore[attr-defined]
    command.callback = checked


def _words(command: click.Command, settings: dict[str, object]) -> Iterator[str]:
    """Yield every argument that may name a file or a folder."""
    for parameter in command.params:
        if parameter.name != "output" and parameter.type is click.STRING:
            value = settings.get(parameter.name or "")
            values = value if isinstance(value, tuple) else [value]
            yield from (word for word in values if isinstance(word, str))


def _holds(source: str, file: str) -> bool:
    if source == "-":
        return os.path.samestat(os.fstat(0), os.stat(file))
    if os.path.isdir(source):
        return os.path.realpath(file).startswith(os.path.join(os.path.realpath(source), ""))
    return os.path.exists(source) and os.path.samefile(source, file)
