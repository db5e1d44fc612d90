"""Read data as users have it: one format a file, and `read` to choose among them."""

from pathlib import Path

from viewgen.data.readers.coil import read_coil
from viewgen.data.readers.listing import Listing
from viewgen.data.readers.manifest import MANIFEST_NAME, read_manifest
from viewgen.data.readers.smallnorb import read_smallnorb
from viewgen.data.views import Views
from viewgen.errors import ViewgenError


def read(source: str | Path, *, labelled: bool = True) -> Views:
    """Read a manifest or a folder."""
    path = Path(source)
    if not path.is_dir():
        return read_manifest(path, labelled=labelled)
    if (path / MANIFEST_NAME).is_file():
        return read_manifest(path / MANIFEST_NAME, labelled=labelled)
    listing = Listing.of(path)
    for reader in (read_smallnorb, read_coil):
        if (views := reader(listing)) is not None:
            return views
    raise ViewgenError(f"{path} holds no known data.")
