"""Which views train, which validate and which test. No split looks at pixels."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from viewgen.data.split_rule import NAMED_SPLITS, AngleRange, SplitRule
from viewgen.data.views import Views, rows_by_value
from viewgen.errors import ViewgenError

NO_ROWS = np.array([], int)
HELD_OUT_SHARE = 0.2
# Angles are kept to three decimals, and typed with fewer.
ANGLE_TOLERANCE = 0.01


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """Row numbers of a `Views`.

    Attributes:
        description: What is held out, in words.
        automatic: Whether viewgen chose the test views, which then go into the saved model after scoring.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    description: str
    automatic: bool = False

    @classmethod
    def all_training(cls, views: Views) -> Split:
        return cls(np.arange(len(views)), NO_ROWS, NO_ROWS, "nothing")


def split_views(views: Views, rule: SplitRule) -> Split:
    """Apply a rule. An empty rule follows the data's own parts, or else holds out a fifth."""
    split = _chosen_split(views, rule)
    if not len(split.train):
        raise ViewgenError(f"No view is left to train on ({split.description}); change the split.")
    if rule.is_explicit and not len(split.test):
        raise ViewgenError(f"No view is left to test on ({split.description}); change the split.")
    return validation_split(views, split) if rule.validate else split


def validation_split(views: Views, split: Split) -> Split:
    """A split for choosing settings: its test views are `split`'s validation views.

    Where there are none, they are carved from the training views, held out in the way that the test views
    are: whole objects if the test has new ones, and the outermost angles if it has new ones.
    """
    if len(split.validation):
        return Split(split.train, NO_ROWS, split.validation, "the validation views")
    train, test = views.without_pixels()[split.train], views.without_pixels()[split.test]
    limited = np.isin(train.instances, test.instances)
    new_angles = [np.setdiff1d(_angles(test, axis), _angles(train, axis)) for axis in (0, 1)]
    if limited.any() and not limited.all() and not any(map(len, new_angles)):
        # Few-view: some of the full objects are limited to the viewpoints of the limited ones.
        held = ~limited & ~np.isin(train.azimuths, train.azimuths[limited])
        held[~limited] &= _last_share(train.instances[~limited])
        kept, what = ~held, "the other views of a fifth of the full objects"
    else:
        tests = [_nearest_third(train.viewpoints[:, axis], new_angles[axis]) for axis in (0, 1)]
        tests = [outermost for outermost in tests if outermost.any()]
        what = "the outermost training angles" if tests else ""
        if len(test) and not limited.any() and (objects := _last_instances(train)).any():
            tests.append(objects)
            what = " of ".join(filter(None, [what, "a fifth of the training objects"]))
        if not tests:
            automatic, what = _automatic_hold_out(train)
            tests = [automatic]
        held, kept = np.all(tests, axis=0), ~np.any(tests, axis=0)
    if not held.any() or not kept.any():
        raise ViewgenError("The training views are too few to hold some out for validation; add more.")
    return Split(split.train[kept], NO_ROWS, split.train[held], f"for validation, {what}")


def _chosen_split(views: Views, rule: SplitRule) -> Split:
    if rule.name == "few-view":
        return _few_view(views, rule.full_objects or 0, rule.known_views or ())
    if rule.name:
        return _named(views, rule.name)
    if rule.train_azimuth or rule.train_elevation:
        ranges = {"azimuth": rule.train_azimuth, "elevation": rule.train_elevation}
        inside = [_within(views, axis, [span]) for axis, span in ranges.items() if span]
        words = " or ".join(f"{axis} {span[0]:g}° to {span[1]:g}°" for axis, span in ranges.items() if span)
        train = np.all(inside, axis=0)
        return _from_flags(train, ~train, f"the views outside {words}")
    if (views.parts != "").any():
        if (views.parts == "").any():
            first = views.names[views.parts == ""][0]
            raise ViewgenError(f"The split of {first} is blank, unlike others; fill it in for every row.")
        parts = views.parts
        return _from_flags(parts == "train", parts == "test", "the data's own test part", parts == "validation")
    held, what = _automatic_hold_out(views)
    return dataclasses.replace(_from_flags(~held, held, what), automatic=True)


def _named(views: Views, name: str) -> Split:
    named = NAMED_SPLITS[name]
    train, validation, test = (
        _within(views, named.axis, ranges) for ranges in (named.train, named.validation, named.test)
    )
    if named.new_objects:
        if not {"train", "test"} <= set(views.parts.tolist()):
            raise ViewgenError(f"Split {name} needs data with a training and a testing half; choose another.")
        train &= views.parts == "train"
        test &= views.parts == "test"
    return _from_flags(train, test, f"the test views of split {name}", validation)


def _few_view(views: Views, full_objects: int, known_views: tuple[int, ...]) -> Split:
    _require_angles(views, "azimuth")
    objects = rows_by_value(views.instances)
    if full_objects >= len(objects):
        raise ViewgenError(f"--full-objects is {full_objects}, of {len(objects)} objects; give fewer.")
    train = np.ones(len(views), bool)
    for rows in objects[full_objects:]:
        azimuths, places = np.unique(views.azimuths[rows], return_inverse=True)
        if max(known_views) >= len(azimuths):
            raise ViewgenError(
                f"--known-views has {max(known_views)}, but {views.instances[rows[0]]} has {len(azimuths)} "
                f"azimuths; give places from 0 to {len(azimuths) - 1}, not degrees."
            )
        train[rows] = np.isin(places, known_views)
    places_text = ", ".join(map(str, known_views))
    limited = len(objects) - full_objects
    return _from_flags(train, ~train, f"all but azimuths number {places_text} of {limited} objects")


def _automatic_hold_out(views: Views) -> tuple[np.ndarray, str]:
    """A fifth of the viewpoints, or else of the objects, or else of the files."""
    held = np.zeros(len(views), bool)
    if not np.isnan(views.azimuths).any():
        for rows in rows_by_value(views.instances):
            count = len(np.unique(views.azimuths[rows]))
            # Where there are enough, two at least, so that they can be paired as eyes.
            share = max(HELD_OUT_SHARE, 2 / count) if count >= 6 else HELD_OUT_SHARE
            held[rows] = _last_share(views.azimuths[rows], share)
        if held.any():
            return held, "the last fifth of each object's azimuths"
    held = _last_instances(views)
    if set(views.labels[held].tolist()) == set(views.classes):
        return held, "the last fifth of each label's objects"
    for rows in rows_by_value(views.labels):
        held[rows] = _last_share(rows)
    return held, "the last fifth of each label's files"


def _last_instances(views: Views) -> np.ndarray:
    held = np.zeros(len(views), bool)
    for rows in rows_by_value(views.labels):
        held[rows] = _last_share(views.instances[rows])
    return held


def _last_share(values: np.ndarray, share: float = HELD_OUT_SHARE) -> np.ndarray:
    """The rows with the last of the distinct values: one at least, but never all."""
    distinct = np.unique(values)
    count = min(max(1, round(share * len(distinct))), len(distinct) - 1)
    return np.isin(values, distinct[len(distinct) - count :])


def _nearest_third(angles: np.ndarray, new_angles: np.ndarray) -> np.ndarray:
    """The rows with the third of the distinct angles that lie nearest to the new ones, which are sorted."""
    distinct = np.unique(angles)
    if not len(new_angles) or len(distinct) < 2:
        return np.zeros(len(angles), bool)
    after = np.searchsorted(new_angles, distinct)
    distance = angle_between(distinct, new_angles[np.stack([after - 1, after % len(new_angles)])]).min(axis=0)
    nearest = np.argsort(distance, kind="stable")[: max(1, round(len(distinct) / 3))]
    return np.isin(angles, distinct[nearest])


def angle_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The shorter way round, in degrees."""
    return np.abs((first - second + 180) % 360 - 180)


def _angles(views: Views, axis: int) -> np.ndarray:
    angles = views.viewpoints[:, axis]
    return angles[~np.isnan(angles)]


def _within(views: Views, axis: str, ranges: Sequence[AngleRange]) -> np.ndarray:
    angles = _require_angles(views, axis)
    inside = np.zeros(len(views), bool)
    for first, last in ranges:
        if axis == "elevation":
            first, last = sorted((first, last))
        span = last - first if last >= first else (last - first) % 360
        inside |= (angles - first + ANGLE_TOLERANCE) % 360 <= span + 2 * ANGLE_TOLERANCE
    return inside


def _require_angles(views: Views, axis: str) -> np.ndarray:
    angles = views.azimuths if axis == "azimuth" else views.elevations
    if np.isnan(angles).any():
        first = views.names[np.isnan(angles)][0]
        raise ViewgenError(f"This split needs every view's {axis}, and {first} has none; choose another.")
    return angles


def _from_flags(train: np.ndarray, test: np.ndarray, description: str, validation: np.ndarray | None = None) -> Split:
    validation = np.zeros_like(train) if validation is None else validation
    return Split(np.flatnonzero(train), np.flatnonzero(validation), np.flatnonzero(test), description)
