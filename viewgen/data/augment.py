"""Random affine warps that imitate small changes of viewpoint."""

import dataclasses

import numpy as np
import tensorflow as tf


@dataclasses.dataclass(frozen=True)
class Jitter:
    """How far an image may be warped, either way. All zeros leave it alone.

    Attributes:
        rotation: In degrees.
        zoom: The natural logarithm of the factor, so 0.1 is about 10%.
        width: The same, horizontally alone.
        height: The same, vertically alone.
        shear: Rows moved per column, as when a flat face turns under a raised camera.
        shift: As a fraction of the side.
        brightness: The natural logarithm of the factor on the pixel values.
    """

    rotation: float = 0.0
    zoom: float = 0.0
    width: float = 0.0
    height: float = 0.0
    shear: float = 0.0
    shift: float = 0.0
    brightness: float = 0.0

    def draw(self, random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """`(count, 2, 3)` maps for `warp`, and `(count,)` brightness factors."""

        def within(limit: float) -> np.ndarray:
            return random.uniform(-limit, limit, count)

        angle, zoom = np.radians(within(self.rotation)), within(self.zoom)
        cos, sin = np.cos(angle), np.sin(angle)
        width, height = np.exp(zoom + within(self.width)), np.exp(zoom + within(self.height))
        turn = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        stretch = np.array([[width, 0 * width], [within(self.shear) * width, height]]).transpose(2, 0, 1)
        shift = random.uniform(-self.shift, self.shift, (count, 2, 1))
        maps = np.concatenate([stretch @ turn, shift], axis=2)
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
