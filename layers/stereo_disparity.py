"""Depth from two eyes, with nothing to learn."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

# All lengths are in pixels. The eyes are matched at each of these blurs in turn, from coarse to fine.
BLURS = (2.0, 1.5, 1.0, 0.7, 0.5)
LEAST_WINDOW = 1.25
EDGE_WINDOW = 0.75
# A level edge looks the same at any disparity, so it takes that of its ends; a blank area, of its surroundings.
ALONG_ROWS, ALONG_ROWS_SHARE = 5.0, 0.3
SURROUNDINGS, SURROUNDINGS_SHARE = 4.0, 0.03
# The squared slope, in standardized images at a blur of one pixel, below which an edge is taken for noise.
NOISE = 2e-3
ADAPTING_ROUNDS = 3


@keras.saving.register_keras_serializable(package="viewgen")
class StereoDisparity(keras.layers.Layer):
    """Finds how far each place lies apart in the two eyes, by Lucas and Kanade's least squares.

    It is meant for images of about 48 pixels a side, whose disparities differ from their mean by up to three pixels.
    A shift between the eyes, in any direction, is found for each pair. One pair cannot show whether the right eye
    also sees all a little larger or turned, as that looks like a slope in depth: `adapt` finds it from many.

    Attributes:
        misalignment: How much larger the right eye's image is, as a fraction, and its clockwise turn in radians.

    Input shape:
        `[left, right]`, each `(batch, height, width, channels)` and standardized.

    Output shape:
        `(batch, height, width, 2)`, as seen from midway between the eyes. The first channel is the column in the
        right eye minus that in the left, which grows with distance. The second is near 1 on edges that both eyes
        see, where the first can be trusted, and 0 on blank areas.
    """

    def __init__(self, **kwargs: Any) -> None:
        # Disparities are fractions of a pixel, which bfloat16 would lose.
        super().__init__(**kwargs | {"dtype": "float32"})
        self.input_spec = [keras.InputSpec(ndim=4), keras.InputSpec(ndim=4)]

    def build(self, input_shape: list[tuple[int | None, ...]]) -> None:
        self.misalignment = self.add_weight(shape=(2,), initializer="zeros", trainable=False, name="misalignment")

    def adapt(self, inputs: list[KerasTensor]) -> None:
        """Fits `misalignment` to these pairs, which should be many and varied. The layer must be built."""
        for _ in range(ADAPTING_ROUNDS):
            self.misalignment.assign(ops.stack(self._match(inputs, adapting=True)[1]))

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        return self._match(inputs)[0]

    def _match(self, inputs: list[KerasTensor], adapting: bool = False) -> tuple[KerasTensor, list[KerasTensor]]:
        # What needs the same treatment goes through it as one batch. Tracing the graph is most of a first call.
        eyes, (zoom, roll) = ops.mean(ops.concatenate(inputs), axis=-1), ops.unstack(self.misalignment.value)
        (left_row, right_row), (left_column, right_column) = (ops.split(each, 2) for each in _centre_of_edges(eyes))
        rows, columns = np.indices(eyes.shape[1:], np.float32)
        y, x = rows - (left_row + right_row) / 2, columns - (left_column + right_column) / 2
        # The right eye sees the whole object this far lower and to the right. Relief is the rest of the disparity.
        drop, shift, relief = right_row - left_row, right_column - left_column, ops.zeros_like(x)
        for blur in BLURS:
            halfway = (ops.concatenate([-half, half]) for half in (drop / 2, (shift + relief) / 2))
            left, right = ops.split(_moved(_blurred(eyes, blur) - _blurred(eyes, 3 * blur), *halfway), 2)
            down, across = _slopes((left + right) / 2)
            edges, mismatch = ops.square(down) + ops.square(across), left - right - down * (zoom * y + roll * x)
            # Faint edges count as much as strong ones, and what only one eye sees counts little.
            weight = 1 / (_blurred(edges + 2 * ops.square(mismatch), EDGE_WINDOW) + NOISE / blur**2)
            wanted, window = mismatch + across * relief, max(LEAST_WINDOW, 1.5 * blur)
            terms = ops.concatenate([weight * across * each for each in (across, wanted, down)])
            evidence, relief, lean = ops.split(_gathered(terms, window), 3)
            relief, lean = relief / (evidence + 1e-3), lean / (evidence + 1e-3)
            # A slanting edge cannot tell a drop from a disparity. The drop explains only what disparities cannot.
            down, wanted = down - across * lean, wanted - across * relief
            step = _total(weight * down * wanted) / (_total(weight * down * down) + 1e-2)
            drop, relief, wanted = drop + step, relief - lean * step, wanted - down * step
            if adapting:
                zoom, roll = (
                    value + ops.sum(weight * effect * wanted) / (ops.sum(weight * effect * effect) + 1)
                    for value, effect in ((zoom, down * y), (roll, down * x))
                )
        disparity = shift + relief - zoom * x + roll * y
        return ops.stack([disparity, _blurred(weight * edges, EDGE_WINDOW)], axis=-1), [zoom, roll]

    def compute_output_shape(self, input_shape: list[tuple[int | None, ...]]) -> tuple[int | None, ...]:
        return *input_shape[0][:3], 2


def _centre_of_edges(images: KerasTensor) -> list[KerasTensor]:
    """Its row and column. The root keeps a highlight in one eye from moving it."""
    down, across = _slopes(images)
    edges = ops.relu(ops.sqrt(ops.square(down) + ops.square(across)) - 0.1) + 1e-6
    return [_total(edges * places) / _total(edges) for places in np.indices(images.shape[1:], np.float32)]


def _moved(images: KerasTensor, down: KerasTensor, across: KerasTensor) -> KerasTensor:
    """Each pixel read from so far away, by linear interpolation. `down` is one number for each image."""
    height, width = images.shape[1:]
    rows, columns = np.arange(height, dtype=np.float32), np.arange(width, dtype=np.float32)
    images = ops.matmul(ops.relu(1 - ops.abs(ops.clip(down + rows[:, None], 0, height - 1) - rows)), images)
    places = ops.clip(across + columns, 0, width - 1.001)
    before = ops.floor(places)
    row_starts = ops.reshape(ops.arange(ops.shape(images)[0] * height, dtype="int32") * width, (-1, height, 1))
    first, second = (ops.take(images, row_starts + ops.cast(before, "int32") + step) for step in (0, 1))
    return first + (second - first) * (places - before)


def _gathered(images: KerasTensor, window: float) -> KerasTensor:
    along_rows = ALONG_ROWS_SHARE * _blurred(images, window / 1.5, ALONG_ROWS)
    return _blurred(images, window) + along_rows + SURROUNDINGS_SHARE * _blurred(images, SURROUNDINGS)


def _blurred(images: KerasTensor, down: float, across: float | None = None) -> KerasTensor:
    """By a Gaussian. On one channel, two matrix products are much faster than a convolution."""

    def gaussian(side: int, deviation: float) -> np.ndarray:
        distances = np.subtract.outer(np.arange(side), np.arange(side)) / deviation
        # Without the cut, the tails would be denormal numbers, which are slow.
        weights = np.exp(-np.square(distances) / 2) * (np.abs(distances) < 5)
        # With a batch axis, Keras multiplies in one operation. Without, it takes a dozen, which are slow to trace.
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)[None]

    height, width = images.shape[1:]
    return ops.matmul(gaussian(height, down), ops.matmul(images, gaussian(width, across or down).mT))


def _slopes(images: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    down, across = (np.array([np.gradient(np.eye(side), axis=0)], np.float32) for side in images.shape[1:])
    return ops.matmul(down, images), ops.matmul(images, across.mT)


def _total(images: KerasTensor) -> KerasTensor:
    return ops.sum(images, axis=(1, 2), keepdims=True)
