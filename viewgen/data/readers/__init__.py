"""Read data as users have it: one format a file, and `read` to choose among them."""

from pathlib import Path

from viewgen.data.readers.chairs import read_chairs
from viewgen.data.readers.coil import read_coil
from viewgen.data.readers.inputs import read_inputs
from viewgen.data.readers.label_folders import read_label_folders
from viewgen.data.readers.listing import Listing
from viewgen.data.readers.manifest import MANIFEST_SUFFIXES, manifest_in, read_manifest
from viewgen.data.readers.rgbd import read_rgbd
from viewgen.data.readers.smallnorb import read_smallnorb
from viewgen.data.readers.tfds import TFDS_PREFIX, read_tfds
from viewgen.data.views import Views
from viewgen.errors import ViewgenError

__all__ = ["read", "read_inputs"]


def read(source: str | Path, *, labelled: bool = True) -> Views:
    """Read a data set. Image files are only listed: they are decoded, and checked, when they are used.

    Args:
        source: A manifest; a folder that holds a `views.csv`, a public data set as it is downloaded, or one
            subfolder for each label; or `tfds:smallnorb` or `tfds:coil100`.
        labelled: Whether every row must have a label.
    """
    if str(source).startswith(TFDS_PREFIX):
        return read_tfds(str(source))
    path = Path(source).expanduser()
    if not path.exists():
        raise ViewgenError(f"{source} does not exist; give a folder, a manifest or {TFDS_PREFIX}NAME.")
    if path.is_file() and path.suffix.lower() not in MANIFEST_SUFFIXES:
        raise ViewgenError(f"{source} is not a CSV file; give a manifest saved as 'CSV UTF-8', or a folder.")
    if manifest := manifest_in(path) if path.is_dir() else path:
        return read_manifest(manifest, labelled=labelled)
    listing = Listing.of(path)
    for read_public_data in (read_smallnorb, read_coil, read_chairs, read_rgbd):
        if (views := read_public_data(listing)) is not None:
            return views
    return read_label_folders(listing, labelled=labelled)
