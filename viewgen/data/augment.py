"""Random warps that imitate small changes of viewpoint."""

import dataclasses
from typing import Annotated

import numpy as np
import tensorflow as tf
from pydantic import Field

# How much a camera from 35° to 90° above the ground shortens it.
FORESHORTENING = (0.6, 1.0)
# Reading between two pixels blurs an image by this variance, on average, in square pixels.
RESAMPLING_BLUR = 1 / 6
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

    def turning(self, factor: float) -> Jitter:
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


def sharpen(images: tf.Tensor, variances: tf.Tensor) -> tf.Tensor:
    """Take a blur of its variance out of each image, or with a negative one put it in."""
    padded = tf.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)], "SYMMETRIC")
    neighbours = padded[:, 2:, 1:-1] + padded[:, :-2, 1:-1] + padded[:, 1:-1, 2:] + padded[:, 1:-1, :-2]
    return images + variances[:, None, None, None] / 2 * (4 * images - neighbours)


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


def morph(images: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Resample square images along any smooth field, repeating their borders.

    `places` is `(images, knots, knots, 2)`: where to read each pixel of a grid that spans the frame from edge to
    edge, counted as for `warp`.
    """
    side, knots = images.shape[1], places.shape[1]
    reach = ((np.arange(side) + 0.5) / side * (knots - 1))[:, None] - np.arange(knots)
    between = np.maximum(1 - np.abs(reach), 0).astype(np.float32)
    columns, rows = (
        tf.clip_by_value(between @ (each * side + (side - 1) / 2) @ between.T, 0, side - 1.001)
        for each in tf.unstack(places, axis=-1)
    )
    left, top = tf.floor(columns), tf.floor(rows)
    first = tf.cast(top * side + left, tf.int32) + tf.range(tf.shape(images)[0])[:, None, None] * side**2
    pixels = tf.reshape(images, (-1, images.shape[-1]))

    def along_row(start: tf.Tensor) -> tf.Tensor:
        before = tf.gather(pixels, start)
        return before + (tf.gather(pixels, start + 1) - before) * (columns - left)[..., None]

    above = along_row(first)
    return above + (along_row(first + side) - above) * (rows - top)[..., None]
