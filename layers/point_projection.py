"""Points in space as an image that a convolutional network can read."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

# The weight in a pixel at which it is half opaque.
HALF_OPAQUE = 0.5


@keras.saving.register_keras_serializable(package="viewgen")
class PointProjection(keras.layers.Layer):
    """Draws weighted points as seen along z. Each is shared among its four nearest pixels, and none hides another.

    Args:
        side: The image's, in pixels.
        extent: How much of x and y it shows, centred on 0.

    Input shape:
        `(batch, points, 4)`: x to the right, y downwards, z and a weight.

    Output shape:
        `(batch, side, side, 2)`: each pixel's opacity, and that times its points' mean z in quarters of `extent`.
    """

    def __init__(self, side: int = 32, extent: float = 0.8, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        if side < 1 or extent <= 0:
            raise ValueError(f"`side` and `extent` must be above 0. Received: {side}, {extent}")
        self.side, self.extent = side, extent
        self.input_spec = keras.InputSpec(ndim=3, axes={-1: 4})

    def call(self, inputs: KerasTensor) -> KerasTensor:
        x, y, z, weights = ops.split(inputs, 4, axis=-1)
        centres = np.arange(self.side, dtype=np.float32) + (1 - self.side) / 2
        rows, columns = (ops.relu(1 - ops.abs(each * (self.side / self.extent) - centres)) for each in (y, x))
        rows = ops.transpose(rows, (0, 2, 1))
        mass, depth = (ops.matmul(rows, columns * each) for each in (weights, weights * z * (4 / self.extent)))
        return ops.stack([mass / (mass + HALF_OPAQUE), depth / (mass + HALF_OPAQUE)], axis=-1)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], self.side, self.side, 2

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"side": self.side, "extent": self.extent}
