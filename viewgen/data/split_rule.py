"""How a user names a split. The command line's help imports this, so it needs only the standard library."""

import dataclasses
from typing import NamedTuple

from viewgen.errors import ViewgenError

# From the first angle counter-clockwise to the last, both included.
AngleRange = tuple[float, float]


class NamedSplit(NamedTuple):
    axis: str
    train: tuple[AngleRange, ...]
    test: tuple[AngleRange, ...]
    validation: tuple[AngleRange, ...] = ()
    # Whether training takes only the data's training half, and the test only its testing half.
    new_objects: bool = False


NAMED_SPLITS = {
    "cnn2": NamedSplit("azimuth", ((0, 100),), ((120, 340),)),
    "cnn2-narrow": NamedSplit("azimuth", ((20, 80),), ((120, 340),), ((0, 0), (100, 100))),
    "novel-azimuth": NamedSplit("azimuth", ((300, 40),), ((60, 280),), new_objects=True),
    "novel-elevation": NamedSplit("elevation", ((30, 40),), ((45, 70),), new_objects=True),
    "standard": NamedSplit("azimuth", ((0, 360),), ((0, 360),), new_objects=True),
    "modelnet2d": NamedSplit("azimuth", ((50, 125),), ((150, 25),), ((30, 45), (130, 145))),
}
SPLIT_NAMES = (*NAMED_SPLITS, "few-view")


@dataclasses.dataclass(frozen=True)
class SplitRule:
    """The command line's split options. With none, the data's own parts decide, or else viewgen does.

    Attributes:
        name: One of `SPLIT_NAMES`.
        full_objects: For `few-view`: how many objects, first in name order, keep all their views.
        known_views: For `few-view`: the places among its sorted azimuths that each other object keeps.
        train_azimuth: The range to train on; all other views are the test.
        train_elevation: The same for elevation.
        validate: Score on validation views instead, and leave the test views alone.
    """

    name: str | None = None
    full_objects: int | None = None
    known_views: tuple[int, ...] | None = None
    train_azimuth: AngleRange | None = None
    train_elevation: AngleRange | None = None
    validate: bool = False

    def __post_init__(self) -> None:
        if self.name is not None and self.name not in SPLIT_NAMES:
            raise ViewgenError(f"There is no split {self.name!r}; use one of {', '.join(SPLIT_NAMES)}.")
        if self.name and (self.train_azimuth or self.train_elevation):
            raise ViewgenError("--split and --train-azimuth or --train-elevation conflict; give one of them.")
        if self.name != "few-view" and (self.full_objects is not None or self.known_views):
            raise ViewgenError("--full-objects and --known-views belong to one split; add --split few-view.")
        if self.name == "few-view" and (
            self.full_objects is None or not self.known_views or min(self.full_objects, *self.known_views) < 0
        ):
            raise ViewgenError("Split few-view needs --full-objects N and --known-views A,B,C, all 0 or more.")

    @property
    def is_explicit(self) -> bool:
        return bool(self.name or self.train_azimuth or self.train_elevation)


NO_RULE = SplitRule()
