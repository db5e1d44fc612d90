import dataclasses

import numpy as np
import pytest
from helpers import fitted, largest_difference, tiny_cnn2

from viewgen.data import SplitRule, Views
from viewgen.data.augment import Jitter
from viewgen.data.clouds import Tumble
from viewgen.data.coverage import is_surrounded
from viewgen.recipes import cnn2

RING = range(0, 360, 20)


def seen_from(**viewpoints):
    rows = [(label, *angles) for label, each in viewpoints.items() for angles in each]
    labels, azimuths, elevations = zip(*rows, strict=True)
    images = np.random.default_rng(0).integers(0, 256, (len(rows), 2, 24, 24, 1), dtype=np.uint8)
    return Views.from_arrays(images, labels, azimuths=azimuths, elevations=elevations)


def grid(azimuths, elevations):
    return [(azimuth, elevation) for azimuth in azimuths for elevation in elevations]


@pytest.mark.parametrize(
    ("viewpoints", "expected"),
    [
        (grid(RING, (10, 40)), True),
        (grid(range(-175, 180, 30), (-20, 0, 60)), True),
        (grid(RING, (10, 40)) + [(np.nan, np.nan)], True),
        (grid(RING, (10, 35)), False),
        (grid(range(0, 301, 20), (10, 40)), False),
        (grid(RING, (10,)) + grid((0,), (40, 70)), False),
        (grid(RING, (np.nan,)), False),
        (grid((np.nan,), (10, 40)), False),
    ],
)
def test_every_class_must_be_seen_from_all_sides_low_and_high(viewpoints, expected):
    views = seen_from(cup=grid(RING, (10, 40)), mug=viewpoints)
    assert is_surrounded(views, np.arange(len(views))) == expected


@pytest.mark.parametrize(
    ("rule", "factor"), [(SplitRule(train_elevation=(0, 45)), 0.5), (SplitRule(train_azimuth=(0, 200)), 1)]
)
def test_fewer_viewpoints_are_imitated_only_if_the_training_views_surround_the_objects(rule, factor):
    views = seen_from(cup=grid(RING, (10, 40, 70)), mug=grid(RING, (10, 40, 70)))

    def turned(by):
        jitter = Jitter(rotation=5, ground_rotation=40 * by, zoom=0.1, width=0.2 * by, height=0.3 * by, shear=0.1 * by)
        tumble = Tumble(azimuth=40 * by, elevation=20 * by, roll=5, stretch=0.1, ripple=0.04 * by)
        turning = {"jitter": jitter, "fast_jitter": jitter, "tumble": tumble, "shape": cnn2.Shape(tumble=tumble)}
        return tiny_cnn2(epochs=1, with_shape=True, with_fast=True, **turning)

    adapting = dataclasses.replace(turned(1), turning_if_surrounded=0.5)
    first, second = (fitted(cnn2.RECIPE, config, views, rule).model for config in (adapting, turned(factor)))
    assert largest_difference(first.get_weights(), second.get_weights()) == 0
