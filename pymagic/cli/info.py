"""`pymagic info`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import click

import pymagic
from pymagic.cli.common import output_option, threads_option
from pymagic.cli.naming import model_argument
from pymagic.core.errors import InputError
from pymagic.core.parallel import thread_count
from pymagic.core.text import writing
from pymagic.io.models import load, shipped_models


def _lines(facts: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if isinstance(value, Mapping):
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        else:
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
            yield f"{indent}{key}: {text}"


@click.command()
@model_argument()
@click.option("--weights", is_flag=True, help="List the model's weights by name.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@output_option
@threads_option
def info(
    name: str | None, weights: bool, as_json: bool, output: str | None, threads: int | None
) -> None:
    """Describe MODEL, a shipped model or a model file; without one, this installation."""
    if name:
        model = load(name)
        facts = model.describe() | ({"weights": dict(model.weights)} if weights else {})
    elif weights:
        raise InputError("--weights needs a model")
    else:
        facts = {
            "version": pymagic.__version__,
            "instruction set": pymagic.isa(),
            "threads": thread_count(threads),
            "shipped models": shipped_models(),
        }
    with writing(output) as stream:
        print(json.dumps(facts, indent=1) if as_json else "\n".join(_lines(facts)), file=stream)
