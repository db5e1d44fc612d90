"""From a user's data to what a recipe trains on: read, split, checked and prepared."""

import dataclasses
import sys
from pathlib import Path

import numpy as np

from viewgen.data import checks
from viewgen.data.images import ImageFiles
from viewgen.data.loading import prepare_targets, prepare_views
from viewgen.data.prepare import WHOLE_FRAME, Preparation
from viewgen.data.readers import read
from viewgen.data.render import require_ray_caster
from viewgen.data.split_rule import SplitRule
from viewgen.data.splits import Split, split_views
from viewgen.data.stereo import pair_neighbours
from viewgen.data.views import Views
from viewgen.errors import ViewgenError, raise_problems

Source = Views | str | Path


@dataclasses.dataclass(frozen=True, eq=False)
class TrainingData:
    """Prepared views and their split. A recipe may learn only from the rows `split.train`.

    Attributes:
        targets: For a PNN, the images to draw, laid out as `views.images`.
    """

    views: Views
    split: Split
    preparation: Preparation
    targets: np.ndarray

    @property
    def classes(self) -> list[str]:
        """The labels in output order."""
        return np.unique(self.views.labels[self.split.train]).tolist()

    @property
    def angles(self) -> int:
        """How many angles a PNN can turn by: 0 unless all training views have an azimuth, 2 if elevation varies."""
        azimuths, elevations = self.views.viewpoints[self.split.train].T
        if np.isnan(azimuths).any() or np.ptp(azimuths) == 0:
            return 0
        return 2 if np.ptp(elevations) > 0 else 1

    @property
    def usual_elevation(self) -> float | None:
        median = float(np.median(self.views.elevations[self.split.train]))
        return None if np.isnan(median) else median


def as_views(source: Source, mirror: bool = False) -> Views:
    """Read `source` if it is a path. With `mirror`, the views are `mirror_invariant` whatever it says."""
    views = source if isinstance(source, Views) else read(source)
    return dataclasses.replace(views, mirror_invariant=views.mirror_invariant or mirror)


def load_for_training(views: Views, rule: SplitRule, preparation: Preparation, eyes: int) -> TrainingData:
    """Split and prepare `views`, and say what was found. One error reports all their problems.

    Where `preparation` asks for colour and all training views are grey, the result has one channel.
    """
    problems = checks.label_problems(views) + checks.class_problems(views)
    try:
        split = split_views(views, rule)
        problems += checks.untrained_problems(views.classes, views.labels[split.train], "view")
        if split.automatic or rule.validate:
            split = checks.without_copies(views, split)
            problems += checks.shared_file_problems(views, split)
        else:
            problems += checks.leak_problems(views, split)
    except ViewgenError as error:
        problems += error.problems
    views = views.first_eyes(eyes)
    if preparation.channels == 3 and not isinstance(views.images, ImageFiles):
        preparation = dataclasses.replace(preparation, channels=views.images.shape[-1])
    try:
        prepared = prepare_views(views, preparation)
    except ViewgenError as error:
        problems += error.problems
    raise_problems(problems)
    print(checks.summary(views, split), file=sys.stderr)
    if preparation.channels == 3 and all(_is_grey(prepared.pixels[row]) for row in split.train):
        preparation = dataclasses.replace(preparation, channels=1)
        # Other views may have colour, which only `prepare` may convert.
        others = np.flatnonzero([not _is_grey(image) for image in prepared.pixels])
        prepared = dataclasses.replace(prepared, images=prepared.pixels[..., :1])
        prepared.pixels[others] = prepare_views(views[others], preparation).pixels
    data = assemble(views, prepared, split, preparation, eyes)
    paired = data.views.labels[data.split.train]
    raise_problems(checks.untrained_problems(views.classes, paired, "two neighbouring azimuths"))
    return data


def assemble(views: Views, prepared: Views, split: Split, preparation: Preparation, eyes: int) -> TrainingData:
    """Give prepared views the second eye or the targets that a model needs."""
    if eyes > prepared.eyes:
        prepared, split = pair_neighbours(prepared, split)
        counts = f"{len(split.train):,} pairs to train and {len(split.test):,} to test"
        print(f"Neighbouring azimuths serve as the two eyes: {counts}.", file=sys.stderr)
    with_mask = preparation.channels == 4
    targets = prepare_targets(views.first_eyes(1), prepared, preparation) if with_mask else prepared.pixels
    return TrainingData(prepared, split, preparation, targets)


def abstract_data(objects: int, preparation: Preparation, seed: int) -> TrainingData:
    """Renders of objects of no kind, all for training, prepared as a PNN's views are."""
    require_ray_caster("use another machine, or --set abstract_objects=0")
    from viewgen.data.render.abstract import abstract_views

    views, preparation = (
        abstract_views(objects, preparation.size, seed),
        dataclasses.replace(preparation, region=WHOLE_FRAME),
    )
    prepared = prepare_views(views, preparation, with_masks=True)
    return TrainingData(prepared, Split.all_training(views), preparation, prepared.pixels)


def _is_grey(image: np.ndarray) -> bool:
    return bool((image == image[..., :1]).all())
