"""Aubry's rendered chairs: `<id>/renders/image_<number>_p<elevation>_t<azimuth>_r<distance>.png`."""

import re

from viewgen.data.images import ImageFiles
from viewgen.data.readers.listing import Listing
from viewgen.data.views import Views

_FILE_NAME = re.compile(r"(?:.*/)?(?P<chair>[^/]+)/renders/image_\d+_p(?P<elevation>\d+)_t(?P<azimuth>\d+)_r\d+\.\w+")


def read_chairs(listing: Listing) -> Views | None:
    """Each chair is its own label; None if the folder has another layout."""
    matches = listing.matches(_FILE_NAME)
    if not matches:
        return None
    paths = listing.paths(match.string for match in matches)
    return Views.from_arrays(
        ImageFiles(paths),
        [match["chair"] for match in matches],
        azimuths=[int(match["azimuth"]) for match in matches],
        elevations=[int(match["elevation"]) for match in matches],
        names=paths,
        skipped=listing.skipped(match.string for match in matches),
    )
