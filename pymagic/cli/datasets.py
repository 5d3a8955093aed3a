"""`pymagic datasets`."""

import click
lazy import pooch

from pymagic import datasets as sets
from pymagic.cli.common import output_option, unused_threads_option
from pymagic.core.text import writing
from pymagic.datasets.downloads import downloadable


@click.command()
@click.argument("name", required=False)
@click.argument("folder", required=False)
@click.option("--part", multiple=True, help="Such as RV11 or TestA. [default: all, or training]")
@output_option
@unused_threads_option
def datasets(
    name: str | None, folder: str | None, part: tuple[str, ...], output: str | None
) -> None:
    """List the files of the benchmark set NAME under FOLDER, for `train` and `evaluate`.

    Without FOLDER, the set is downloaded once. Without NAME, list the sets.
    """
    with writing(output) as stream:
        if name is None:
            for key, description in sets.SETS.items():
                source = "download" if key in downloadable() else "folder"
                print(f"{key:11}{source:10}{description.credit}", file=stream)
            return
        if folder is None:
            pooch.get_logger().setLevel("WARNING")
        stream.writelines(f"{path}\n" for path in sets.files(name, folder, part=part or None))
    click.echo(f"credit: {sets.SETS[name.lower()].credit}", err=True)
