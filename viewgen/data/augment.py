"""Random affine warps that imitate small changes of viewpoint."""

import dataclasses
from typing import Annotated

import numpy as np
import tensorflow as tf
from pydantic import Field

# How much a camera from 35° to 90° above the ground shortens it.
FORESHORTENING = (0.6, 1.0)
Limit = Annotated[float, Field(ge=0, le=360)]


@dataclasses.dataclass(frozen=True)
class Jitter:
    """How far an image may be warped, either way. All zeros leave it alone.

    Attributes:
        rotation: In degrees.
        ground_rotation: In degrees: turns the image as if it were flat ground under a raised camera, which
            is close to what a change of azimuth does to a low object.
        zoom: The natural logarithm of the factor, so 0.1 is about 10%.
        width: The same, horizontally alone.
        height: The same, vertically alone.
        shear: Rows moved per column, as when a flat face turns under a raised camera.
        shift: As a fraction of the side.
        brightness: The natural logarithm of the factor on the pixel values.
    """

    rotation: Limit = 0.0
    ground_rotation: Limit = 0.0
    zoom: Limit = 0.0
    width: Limit = 0.0
    height: Limit = 0.0
    shear: Limit = 0.0
    shift: Limit = 0.0
    brightness: Limit = 0.0

    def turning(self, factor: float) -> "Jitter":
        """With `factor` times the warps that imitate another viewpoint. Those of place, size and light stay."""
        limits = {name: factor * getattr(self, name) for name in ("ground_rotation", "width", "height", "shear")}
        return dataclasses.replace(self, **limits)

    def draw(self, random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """`(count, 2, 3)` maps for `warp`, and `(count,)` brightness factors."""

        def within(limit: float) -> np.ndarray:
            return random.uniform(-limit, limit, count)

        def turn(limit: float, depth: np.ndarray | float = 1.0) -> np.ndarray:
            angle = np.radians(within(limit))
            return np.array([[np.cos(angle), -np.sin(angle) / depth], [np.sin(angle) * depth, np.cos(angle)]])

        zoom = within(self.zoom)
        width, height = np.exp(zoom + within(self.width)), np.exp(zoom + within(self.height))
        stretch = np.array([[width, 0 * width], [within(self.shear) * width, height]])
        ground = turn(self.ground_rotation, random.uniform(*FORESHORTENING, count))
        linear = np.einsum("ijn,jkn,kln->nil", ground, stretch, turn(self.rotation))
        maps = np.concatenate([linear, random.uniform(-self.shift, self.shift, (count, 2, 1))], axis=2)
        return maps.astype(np.float32), np.exp(within(self.brightness)).astype(np.float32)


def warp(images: tf.Tensor, maps: tf.Tensor, fill_mode: str) -> tf.Tensor:
    """Resample square images. A map takes a new pixel's `(x, y, 1)` to the place that it is read from.

    Places count from the image's centre, in fractions of its side, with y downwards.
    """
    side = images.shape[1]
    centre = (side - 1) / 2
    linear = maps[:, :, :2]
    offset = maps[:, :, 2:] * side + centre * (1 - tf.reduce_sum(linear, axis=2, keepdims=True))
    transforms = tf.pad(tf.reshape(tf.concat([linear, offset], axis=2), (-1, 6)), [(0, 0), (0, 2)])
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=transforms,
        output_shape=(side, side),
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode=fill_mode,
    )
