"""COIL-20 and COIL-100: turntable photos in one folder, named `obj<object>__<view>.png`."""

import re

import numpy as np

from viewgen.data.images import ImageFiles, read_image
from viewgen.data.readers.listing import Listing
from viewgen.data.views import Views

_FILE_NAME = re.compile(r"(?P<folder>(?:.*/)?)obj(?P<object>\d+)__(?P<view>\d+)\.\w+")
_STEP_DEGREES = 5


def read_coil(listing: Listing) -> Views | None:
    """Rows by object and azimuth; None if the folder is not laid out as COIL."""
    matches = listing.matches(_FILE_NAME)
    # Photos that someone has sorted into several folders take their labels from those.
    if len({match["folder"] for match in matches}) != 1:
        return None
    objects, views, names = zip(*sorted((int(m["object"]), int(m["view"]), m[0]) for m in matches), strict=True)
    paths = listing.paths(names)
    return Views.from_arrays(
        ImageFiles(paths),
        [f"obj{number}" for number in objects],
        azimuths=np.multiply(views, _STEP_DEGREES if _is_coil20(objects, views, paths[0]) else 1),
        names=paths,
        skipped=listing.skipped(names),
    )


def _is_coil20(objects: tuple[int, ...], views: tuple[int, ...], sample: str) -> bool:
    """COIL-20 numbers its views in steps, 0 to 71, and is grey. COIL-100 gives degrees, and has colour."""
    if max(views) >= 360 // _STEP_DEGREES:
        return False
    if any(view % _STEP_DEGREES for view in views):
        return True
    return max(objects) <= 20 and not np.ptp(read_image(sample, min_side=32), axis=-1).any()
