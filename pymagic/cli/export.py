"""`pymagic export`."""

import click

from pymagic import exporting
from pymagic.cli.align import gap_options, load_aligner
from pymagic.cli.common import output_option, threads_option
from pymagic.errors import InputError


@click.command()
@click.argument("argument", metavar="[MODEL]", required=False)
@click.option("--model", "option", help="The same as MODEL. [default: protein-matrix]")
@click.option(
    "--to",
    "--format",
    "tool",
    type=click.Choice(exporting.TOOLS, case_sensitive=False),
    required=True,
    help="The aligner that will read the matrix.",
)
@gap_options
@output_option
@threads_option
def export(
    argument: str | None,
    option: str | None,
    tool: str,
    gap_open: float | None,
    gap_extend: float | None,
    output: str | None,
    threads: int | None,
) -> None:
    """Write the matrix of MODEL for another aligner, and print how to run that aligner with it.

    MODEL is a matrix model trained with --decoder best. Without -o, the matrix goes to standard
    output and the command to standard error.
    """
    if argument and option:
        raise InputError("name the model once")
    model = load_aligner(argument or option or "protein-matrix", gap_open, gap_extend)
    made = exporting.export(model, tool, output or "-")
    click.echo(made.usage, err=output in (None, "-"))
