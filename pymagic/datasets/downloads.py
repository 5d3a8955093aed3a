"""Download the freely licensed sets once, and check every file against its pinned checksum."""

import os
from pathlib import Path

lazy import pooch

from pymagic.core.errors import InputError

TABLE = Path(__file__).with_name("downloads.tsv")
RETRIES = 2


def _rows() -> list[list[str]]:
    return [line.split("\t") for line in TABLE.read_text().splitlines()[1:]]


def downloadable() -> list[str]:
    return sorted({row[0] for row in _rows()})


def fetch(
    name: str, *, cache: str | os.PathLike[str] | None = None, mirror: str | None = None
) -> Path:
    """Return the folder of "balifam" or "tornado", after downloading what it lacks.

    Parameters
    ----------
    cache
        The folder that keeps the sets; by default PYMAGIC_DATA, or else the user's cache folder.
    mirror
        An address that serves each file as MIRROR/SET/FILE; by default PYMAGIC_MIRROR, or else
        each set's own repository.

    Raises
    ------
    OSError
        If a file cannot be fetched or has the wrong checksum in three tries.
        Only whole, checked files are kept.
    """
    name = str(name).lower()
    if name not in downloadable():
        raise InputError(
            f"pymagic downloads only {' and '.join(downloadable())}; "
            f"get {name} from its authors, and give the folder that you unpacked"
        )
    folder = Path(cache or os.environ.get("PYMAGIC_DATA") or pooch.os_cache("pymagic")) / name
    mirror = mirror or os.environ.get("PYMAGIC_MIRROR")
    for _, address, checksum in (row for row in _rows() if row[0] == name):
        file = address.rpartition("/")[2]
        if mirror:
            address = f"{mirror.rstrip('/')}/{name}/{file}"
        registry, urls = {file: f"sha256:{checksum}"}, {file: address}
        try:
            pooch.Pooch(folder, "", registry, urls, retry_if_failed=RETRIES).fetch(file)
        except OSError as error:  # also the base of every error of requests
            raise OSError(f"could not download {address}: {error}") from error
        except ValueError as error:
            raise OSError(f"the download of {address} was discarded: {error}") from error
    return folder
