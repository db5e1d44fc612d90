"""Batches of point clouds, turned in space as if seen from elsewhere.

A cloud is `(points, 4)`: x to the right, y downwards, z away from the camera, and a weight.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from viewgen.data.augment import Limit
from viewgen.data.pipelines import Arrays, class_numbers, from_steps, shuffled_batch, step_random

# The visible side of an object is about this deep for its width; a hemisphere's is 0.5.
USUAL_DEPTH = 0.6
# Eyes less than a degree apart see no depth, only noise.
MOST_DEPTH_PER_DISPARITY = 50.0
UNKNOWN_ELEVATIONS = (10, 65)
RIPPLES, RIPPLE_FREQUENCY = 4, 15.0
X, Y, Z = range(3)


@dataclasses.dataclass(frozen=True, eq=False)
class Clouds:
    """The shapes that some stereo pairs show.

    Attributes:
        points: A centred cloud for each pair.
        centres: `(pairs, 1, 3)`: where each cloud lay, as `PointCloud.with_centre` gives it.
        elevations: Each pair's, or NaN.
        depth_per_disparity: The factor that made z of the disparities.
    """

    points: np.ndarray
    centres: np.ndarray
    elevations: np.ndarray
    depth_per_disparity: float


@dataclasses.dataclass(frozen=True)
class Tumble:
    """How far a cloud may be changed, either way. All zeros leave it alone.

    Attributes:
        azimuth: The standard deviation of its turn about the upright, in degrees.
        elevation: In degrees.
        roll: In degrees.
        zoom: The natural logarithm of the factor.
        stretch: The same, along each axis alone.
        shift: In widths of the image.
        ripple: The usual size of a smooth error that is added to its depth, in widths of the image.
    """

    azimuth: Limit = 0.0
    elevation: Limit = 0.0
    roll: Limit = 0.0
    zoom: Limit = 0.0
    stretch: Limit = 0.0
    shift: Limit = 0.0
    ripple: Limit = 0.0

    def turning(self, factor: float) -> Tumble:
        """With `factor` times the changes that imitate another viewpoint."""
        limits = {name: factor * getattr(self, name) for name in ("azimuth", "elevation", "ripple")}
        return dataclasses.replace(self, **limits)

    def apply(self, clouds: np.ndarray, elevations: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Changed copies of `clouds`, which cameras at these `elevations` saw. NaN stands for an unknown one."""
        count = len(clouds)

        def within(limit: float, *shape: int) -> np.ndarray:
            return random.uniform(-limit, limit, (count, *shape)).astype(np.float32)

        elevations = np.where(np.isnan(elevations), random.uniform(*UNKNOWN_ELEVATIONS, count), elevations)
        upright = np.exp(within(self.stretch, 3, 1) + within(self.zoom, 1, 1)) * _turns(-elevations, Y, Z)
        turned = _turns(random.normal(0, self.azimuth, count), X, Z) @ upright
        maps = _turns(within(self.roll), X, Y) @ _turns(elevations + within(self.elevation), Y, Z) @ turned
        points = clouds[..., :3] @ maps.transpose(0, 2, 1) + within(self.shift, 1, 3)
        # Depth errs where edges lie level, and those are other edges from each viewpoint.
        directions = RIPPLE_FREQUENCY * random.standard_normal((count, 3, RIPPLES), np.float32)
        heights = self.ripple / RIPPLES**0.5 * random.standard_normal((count, RIPPLES, 1), np.float32)
        points[..., Z:] += np.sin(points @ directions + within(np.pi, 1, RIPPLES)) @ heights
        return np.concatenate([points, clouds[..., 3:]], axis=-1)


def depth_per_disparity(clouds: np.ndarray) -> float:
    """The factor on z that gives these centred clouds their usual depth. It stands in for calibrating the rig."""
    spreads = np.sqrt(np.einsum("npc,npc,np->c", clouds[..., :3], clouds[..., :3], clouds[..., 3], dtype=float))
    return float(min(USUAL_DEPTH * spreads[:Z].mean() / max(spreads[Z], 1e-9), MOST_DEPTH_PER_DISPARITY))


def cloud_batches(
    clouds: Clouds,
    labels: np.ndarray,
    classes: Sequence[str],
    *,
    batch_size: int,
    tumble: Tumble,
    mirror: bool = False,
    seed: int = 0,
    first_step: int = 0,
) -> tf.data.Dataset:
    """Endless shuffled `(clouds, one-hot classes)` batches."""
    targets = class_numbers(labels, classes)

    def draw(step: int) -> Arrays:
        chosen, random = shuffled_batch(len(labels), batch_size, seed, step), step_random(seed, step)
        batch = clouds.points[chosen]
        if mirror:
            batch[random.random(batch_size) < 0.5, :, X] *= -1
        return {"clouds": tumble.apply(batch, clouds.elevations[chosen], random), "targets": targets[chosen]}

    return from_steps(draw, lambda batch: (batch["clouds"], tf.one_hot(batch["targets"], len(classes))), first_step)


def _turns(degrees: np.ndarray, first: int, second: int) -> np.ndarray:
    """`(count, 3, 3)` matrices that turn the `first` axis towards the `second`."""
    matrices, angles = np.tile(np.eye(3, dtype=np.float32), (len(degrees), 1, 1)), np.radians(degrees)
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
    matrices[:, first, second], matrices[:, second, first] = -np.sin(angles), np.sin(angles)
    return matrices
