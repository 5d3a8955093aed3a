"""`pymagic export`."""

import click

from pymagic.cli.align import gap_options, load_aligner
from pymagic.cli.common import output_option, unused_threads_option
from pymagic.cli.naming import model_argument
from pymagic.io import export as exporting


@click.command()
@model_argument("protein-matrix")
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
@unused_threads_option
def export(
    name: str, tool: str, gap_open: float | None, gap_extend: float | None, output: str | None
) -> None:
    """Write the matrix of MODEL for another aligner, and print how to run that aligner with it.

    MODEL is a matrix model trained with --decoder best. Without -o, the matrix goes to standard
    output and the command to standard error.
    """
    model = load_aligner(name, gap_open, gap_extend)
    made = exporting.export(model, tool, output or "-")
    click.echo(made.usage, err=output in (None, "-"))
