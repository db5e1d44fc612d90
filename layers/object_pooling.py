"""Pooling that follows an object round the frame."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

# The outer cells' distance from the object's centre, in standard deviations of its area.
REACH = 1.2
# How quickly a place stops counting for a cell as another is nearer.
SHARPNESS = 1.5


@keras.saving.register_keras_serializable(package="viewgen")
class ObjectPooling(keras.layers.Layer):
    """Averages features over an object, in a grid of cells that moves and grows with it.

    Each place counts as much as it is likely to show the object, and is shared among the nearest cells. So the
    result ignores the background, and hardly changes as the object is shifted or scaled.

    Args:
        cells: The grid's side. With 1, the result is the weighted average.

    Input shape:
        `[features, logits]`: `(batch, height, width, channels)` and `(batch, height, width, 1)`.

    Output shape:
        `(batch, cells * cells, channels)`, row by row. The mean of the cells is the weighted average.
    """

    def __init__(self, cells: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        if cells < 1:
            raise ValueError(f"`cells` must be at least 1. Received: {cells}")
        self.cells = cells
        self.input_spec = [keras.InputSpec(ndim=4), keras.InputSpec(ndim=4, axes={-1: 1})]

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        features, logits = inputs
        height, width, channels = features.shape[1:]
        weights = ops.softmax(ops.log_sigmoid(ops.reshape(logits, (-1, 1, height * width))))
        if self.cells > 1:
            weights *= self.cells**2 * self._shares(weights, _grid(np.arange(height), np.arange(width)))
        return ops.matmul(weights, ops.reshape(features, (-1, height * width, channels)))

    def _shares(self, weights: KerasTensor, places: np.ndarray) -> KerasTensor:
        """`(batch, cells * cells, places)`: how each place is divided among the cells."""
        offsets = places - ops.matmul(weights, places)
        variance = ops.mean(ops.matmul(weights, ops.square(offsets)), axis=-1, keepdims=True)
        # A place has an area of its own, whose variance is a twelfth.
        offsets *= ops.rsqrt(variance + 1 / 12)
        steps = np.linspace(-REACH, REACH, self.cells)
        squares = ops.sum(ops.square(offsets[:, None] - _grid(steps, steps)[:, None]), axis=-1)
        return ops.softmax(-SHARPNESS * squares, axis=1)

    def compute_output_shape(self, input_shape: list[tuple[int | None, ...]]) -> tuple[int | None, ...]:
        return input_shape[0][0], self.cells**2, input_shape[0][-1]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cells": self.cells}


def _grid(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2).astype(np.float32)
