"""How well the training views cover each object."""

import numpy as np

from viewgen.data.views import Views, rows_by_value

# A full object has at least this many azimuths, and at least half as many as the best-covered object.
FULL_AZIMUTHS = 8
# Each costs the paper's network a pass through its fusion net and classifier.
MOST_KNOWN_VIEWPOINTS = 24
SIDES = 12
# In degrees of elevation.
LOW_TO_HIGH = 30


def full_rows(views: Views, rows: np.ndarray) -> np.ndarray:
    """Those of `rows` that show a full object. A PNN learns from these, and enrols the rest."""
    posed = rows[~np.isnan(views.azimuths[rows])]
    objects = [posed[places] for places in rows_by_value(views.instances[posed])]
    counts = [len(np.unique(views.azimuths[object_rows])) for object_rows in objects]
    least = max(FULL_AZIMUTHS, max(counts) / 2)
    full = [object_rows for object_rows, count in zip(objects, counts, strict=True) if count >= least]
    return np.sort(np.concatenate([rows[:0], *full]))


def known_viewpoints(views: Views, rows: np.ndarray) -> np.ndarray:
    """The viewpoints from which most objects are seen in `rows`; an even choice if they are many."""
    viewpoints = np.nan_to_num(views.viewpoints[rows])
    objects = np.unique(views.instances[rows], return_inverse=True)[1]
    sightings = np.unique(np.column_stack([viewpoints, objects]), axis=0)
    distinct, counts = np.unique(sightings[:, :2], axis=0, return_counts=True)
    shared = distinct[counts == counts.max()]
    return shared[np.unique(np.linspace(0, len(shared) - 1, MOST_KNOWN_VIEWPOINTS).astype(int))].astype(np.float32)


def is_surrounded(views: Views, rows: np.ndarray) -> bool:
    """Whether `rows` show every class from all sides, and each side from low and high."""
    classes, numbers = np.unique(views.labels[rows], return_inverse=True)
    azimuths, elevations = views.viewpoints[rows].T
    # An unknown angle is NaN, which falls on no side and spans no range.
    sides = numbers * SIDES + azimuths // (360 / SIDES)
    seen = {sides[places[0]] for places in rows_by_value(sides) if np.ptp(elevations[places]) >= LOW_TO_HIGH}
    return seen >= set(range(len(classes) * SIDES))


def labels_are_objects(views: Views, rows: np.ndarray) -> bool:
    """Whether each label names one object, and not a category of several."""
    return len(np.unique(views.labels[rows])) == len(np.unique(views.instances[rows]))
