"""Pairs that are turned by their own depth, against pictures of the object truly turned."""

import dataclasses

import numpy as np
import pytest

from viewgen.data import Views
from viewgen.data.augment import Jitter
from viewgen.data.clouds import Tumble
from viewgen.data.pipelines import training_batches
from viewgen.data.turned_pairs import PairTurn
from viewgen.measuring import measure_clouds

SIDE = 96
ROWS, COLUMNS = (np.indices((SIDE, SIDE)) + 0.5) / SIDE - 0.5
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.uniform(-0.25, 0.25, (2, 200))
SHADES = RANDOM.uniform(-45, 45, 200)
# A dome off the middle, so that neither a mirror nor a lost centre goes unseen.
DOME = np.stack([X + 0.08, Y - 0.05, -0.05 * np.exp(-((X - 0.05) ** 2 + Y**2) / 0.05)], axis=1)


def photographed(dots):
    """Both eyes' pictures of dots whose z is their disparity."""
    x, y, disparity = dots.T[..., None, None]
    squares = [(COLUMNS - x - half * disparity) ** 2 + (ROWS - y) ** 2 for half in (-0.5, 0.5)]
    return (128 + np.einsum("d,edrc->erc", SHADES, np.exp(-np.array(squares) / 1e-3))).clip(0, 255)


def as_views(*pairs):
    return Views.from_arrays(np.array(pairs).round().astype(np.uint8)[..., None], ["dome"] * len(pairs))


def first_batch(views, **options):
    eyes, _ = next(iter(training_batches(views, np.arange(len(views)), ["dome"], batch_size=len(views), **options)))
    return 255 * np.stack([eyes["left"], eyes["right"]], axis=1)[..., 0]


@dataclasses.dataclass
class FixedTurn:
    matrix: np.ndarray

    def apply(self, clouds, elevations, random):
        return np.concatenate([clouds[..., :3] @ self.matrix.T, clouds[..., 3:]], axis=-1, dtype=np.float32)


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.fixture(scope="module")
def domes():
    views = as_views(*[photographed(DOME)] * 8)
    _, clouds = measure_clouds(views, np.arange(8))
    # At its usual depth the dome would hide its own far side in a turn, where these dots shine through.
    clouds.points[..., 2] /= 2
    return views, dataclasses.replace(clouds, depth_per_disparity=clouds.depth_per_disparity / 2)


@pytest.mark.parametrize(("axis", "degrees"), [(0, 25), (0, -25), (1, 20)])
def test_a_turned_pair_shows_the_turned_object_and_its_new_depth_mirrored_or_not(domes, axis, degrees):
    views, clouds = domes
    matrix, (cos, sin) = np.eye(3), (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)))
    matrix[np.ix_((axis, 2), (axis, 2))] = [[cos, -sin], [sin, cos]]
    scale, truths = np.array([1, 1, clouds.depth_per_disparity]), []
    for side in ([1, 1, 1], [-1, 1, 1]):
        centre = clouds.centres[0] * side
        truths.append(photographed((DOME * side - centre) * scale @ matrix.T / scale + centre))
    pairs = first_batch(views, turn=PairTurn(clouds, FixedTurn(matrix)), mirror=True)
    nearest = [np.argmax([likeness(pair, truth) for truth in truths]) for pair in pairs]
    assert set(nearest) == {0, 1}
    for pair, number in zip(pairs, nearest, strict=True):
        truth = truths[number]
        assert likeness(pair, truth) > 0.95 > 0.8 > likeness(views.pixels[0], truths[0])
        assert likeness(pair[1] - pair[0], truth[1] - truth[0]) > 0.9


def test_without_a_turn_the_jitter_acts_as_it_does_alone(domes):
    views, clouds = domes
    jitter = Jitter(rotation=20, zoom=0.1, shear=0.2, shift=0.05, brightness=0.1)
    flat, morphed = (first_batch(views, jitter=jitter, turn=turn) for turn in (None, PairTurn(clouds, Tumble())))
    np.testing.assert_allclose(morphed, flat, atol=1)


def test_pairs_with_nothing_to_match_stay_pictures():
    views = as_views(np.full((2, SIDE, SIDE), 200), RANDOM.integers(50, 100, (2, SIDE, SIDE)))
    turn = PairTurn(measure_clouds(views, np.arange(2))[1], Tumble(azimuth=180, elevation=90))
    noise, blank = sorted(first_batch(views, turn=turn), key=np.mean)
    np.testing.assert_allclose(blank, 200, atol=0.01)
    assert 49.9 < noise.min() < noise.max() < 99.1


def test_turned_batches_follow_the_step_and_leave_the_clouds_alone(domes):
    views, clouds = domes
    points, centres = clouds.points.copy(), clouds.centres.copy()
    options = {"turn": PairTurn(clouds, Tumble(azimuth=30)), "mirror": True}
    first, other, again = (first_batch(views, first_step=step, **options) for step in (3, 4, 3))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    np.testing.assert_array_equal(clouds.points, points)
    np.testing.assert_array_equal(clouds.centres, centres)
