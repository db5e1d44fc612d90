"""From a disparity map to points in space."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

# The points whose trust is within this of the last one's lose weight.
FADE = 0.05


@keras.saving.register_keras_serializable(package="viewgen")
class PointCloud(keras.layers.Layer):
    """The most trusted places of a disparity map, as weighted points round their centre of mass.

    Args:
        points: How many places to keep.

    Input shape:
        `(batch, height, width, 2)`, as `StereoDisparity` gives it.

    Output shape:
        `(batch, points, 4)`: x to the right, y downwards and the disparity, all in widths of the image, and the
        weight. The last point weighs nothing, so it matters little which of two equal places is kept.
    """

    def __init__(self, points: int = 512, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        if points < 2:
            raise ValueError(f"`points` must be at least 2. Received: {points}")
        self.points = points
        self.input_spec = keras.InputSpec(ndim=4, axes={-1: 2})

    def call(self, inputs: KerasTensor) -> KerasTensor:
        return self.with_centre(inputs)[0]

    def with_centre(self, inputs: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
        """The cloud, and `(batch, 1, 3)`: its centre of mass, with x and y counted from the middle of the image."""
        height, width = inputs.shape[1:3]
        disparities, trust = (ops.reshape(channel, (-1, height * width)) for channel in ops.unstack(inputs, axis=-1))
        trust, places = ops.top_k(trust, self.points)
        rows, columns = (ops.take(numbers.ravel(), places) for numbers in np.indices((height, width), np.float32))
        positions = ops.stack([columns, rows, ops.take_along_axis(disparities, places, axis=1)], axis=-1) / width
        weights = (trust * ops.minimum((trust - trust[:, -1:]) / FADE, 1))[..., None]
        centre = ops.sum(positions * weights, axis=1, keepdims=True) / (ops.sum(weights, axis=1, keepdims=True) + 1e-6)
        middle = np.array([width - 1, height - 1, 0], np.float32) / (2 * width)
        return ops.concatenate([positions - centre, weights], axis=-1), centre - middle

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], self.points, 4

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"points": self.points}
