"""Stereo pairs from a turntable: neighbouring azimuths as the two eyes."""

import dataclasses
import sys

import numpy as np

from viewgen.data.loading import allocate
from viewgen.data.splits import Split
from viewgen.data.views import Views, rows_by_value
from viewgen.errors import ViewgenError

# Neighbours lie at most this many of an object's usual steps apart, and never further than the limit.
STEP_TOLERANCE = 1.5
MAX_DEGREES_APART = 45


def pair_neighbours(views: Views, split: Split) -> tuple[Views, Split]:
    """Make each prepared view the left eye of a pair, with the next azimuth as its right eye.

    Both eyes come from the same part of the split, or test views would leak in through the second eye.
    A view whose next azimuth lies in another part is dropped.
    """
    if np.isnan(views.azimuths).any():
        raise ViewgenError(
            f"CNN² needs two eyes, and {views.names[np.isnan(views.azimuths)][0]} has neither a second eye nor "
            "an azimuth; name pairs NAME_left and NAME_right, or use a pnn for single images."
        )
    following = _following_views(views)
    parts = {name: getattr(split, name) for name in ("train", "validation", "test")}
    lefts = {name: rows[np.isin(following[rows], rows)] for name, rows in parts.items()}
    if split.automatic and len(split.test) and not len(lefts["test"]):
        print("The held-out views cannot be paired, so they train too, and nothing is scored.", file=sys.stderr)
        return pair_neighbours(views, Split.all_training(views))
    for name, rows in parts.items():
        if len(rows) and not len(lefts[name]):
            raise ViewgenError(
                f"No two {name} views have neighbouring azimuths, at most {MAX_DEGREES_APART}° apart, to pair "
                "as eyes; change the split, or use a pnn."
            )
    left = np.concatenate(list(lefts.values()))
    images = allocate((len(left), 2, *views.pixels.shape[2:]))
    for pair, row in enumerate(left):
        images[pair] = views.pixels[[row, following[row]], 0]
    ends = np.cumsum([len(rows) for rows in lefts.values()])
    train, validation, test = np.split(np.arange(len(left)), ends[:-1])
    paired = dataclasses.replace(views.without_pixels()[left], images=images)
    return paired, dataclasses.replace(split, train=train, validation=validation, test=test)


def _following_views(views: Views) -> np.ndarray:
    """The row of the same object at the same elevation and the next azimuth, or -1."""
    following = np.full(len(views), -1)
    for ring in rows_by_value(np.char.add(views.instances, np.char.mod(" %g", views.elevations))):
        stops = [ring[rows] for rows in rows_by_value(views.azimuths[ring])]
        azimuths = views.azimuths[[rows[0] for rows in stops]]
        gaps = np.diff(azimuths, append=azimuths[0] + 360)
        limit = min(STEP_TOLERANCE * np.quantile(gaps, 0.5, method="lower"), MAX_DEGREES_APART)
        for here, there, gap in zip(stops, [*stops[1:], stops[0]], gaps, strict=True):
            if gap <= limit:
                # Repeated shots of one viewpoint, under other lights say, pair up in their order.
                count = min(len(here), len(there))
                following[here[:count]] = there[:count]
    return following
