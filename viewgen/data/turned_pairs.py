"""Stereo pairs as they would look from elsewhere: each eye's picture follows the object's cloud as that turns.

Unlike a flat warp, this leaves the two eyes in agreement about the object's true shape, so a network can learn depth.
"""

import dataclasses

import numpy as np

from viewgen.data.clouds import Clouds, Tumble, X, Z

KNOTS = 25
GRID = np.linspace(-0.5, 0.5, KNOTS, dtype=np.float32)
EYES = np.array([-0.5, 0.5], np.float32)[:, None]
# In widths of the image: how far a point pulls the picture with it, and how far it does so faintly, over blank areas.
REACH, FAR_REACH, FAR_SHARE = 0.04, 0.09, 0.01
# Where points cover each other, one that is this much nearer counts e times as much.
HIDING_DEPTH = 0.17


@dataclasses.dataclass(frozen=True, eq=False)
class PairTurn:
    """A `turn` for `training_batches`. `clouds` has one for each of its rows."""

    clouds: Clouds
    tumble: Tumble

    def __call__(
        self, chosen: np.ndarray, mirrored: np.ndarray, maps: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """`morph`'s places for each pair's left and right eye in turn."""
        before, centres = self.clouds.points[chosen], self.clouds.centres[chosen]
        before[mirrored, :, X] *= -1
        centres[mirrored, :, X] *= -1
        after = self.tumble.apply(before, self.clouds.elevations[chosen], random)
        sources, targets = (self._in_both_eyes(points, centres) for points in (before, after))
        targets = (targets - maps[:, None, None, :, 2]) @ np.linalg.inv(maps[:, None, :, :2]).swapaxes(-1, -2)
        weights = after[:, None, :, 3:] * np.exp(-after[:, None, :, Z:3].clip(-0.5, 0.5) / HIDING_DEPTH)
        return _field(sources, targets, weights).reshape(-1, KNOTS, KNOTS, 2)

    def _in_both_eyes(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """`(pairs, eyes, points, 2)` places in the pictures."""
        places = np.repeat((points[..., :Z] + centres[..., :Z])[:, None], 2, axis=1)
        places[..., X] += EYES * (points[..., Z] / self.clouds.depth_per_disparity + centres[..., Z])[:, None]
        return places


def _field(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Where to read each knot so that the `sources` come to lie at the `targets`: an affine map, and local pulls."""

    def with_ones(places: np.ndarray) -> np.ndarray:
        return np.concatenate([places, np.ones_like(places[..., :1])], axis=-1)

    def bells(places: np.ndarray, reach: float) -> np.ndarray:
        # Without the cut, the tails would be denormal numbers, which are slow.
        return np.exp(-np.minimum(np.square((places - GRID) / reach), 20))

    terms, moves = with_ones(targets), sources - targets
    weighted = (terms * weights).swapaxes(-1, -2)
    # The small ridge leaves a picture without any points as it is.
    affine = np.linalg.solve(weighted @ terms + 1e-3 * np.eye(3, dtype=np.float32), weighted @ moves)
    rests = np.moveaxis(with_ones(moves - terms @ affine) * weights, -1, 0)[..., None]
    sums = bells(targets[..., 1:], REACH).swapaxes(-1, -2) @ (bells(targets[..., :1], REACH) * rests)
    far = bells(GRID[:, None], FAR_REACH)
    sums += FAR_SHARE * far @ sums @ far
    knots = np.stack(np.meshgrid(GRID, GRID), axis=-1)
    return knots + with_ones(knots) @ affine[..., None, :, :] + np.moveaxis(sums[:2] / (sums[2] + 1e-2), 0, -1)
