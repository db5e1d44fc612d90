"""The encoding of angles that the Pose Normalization Network uses (Shen)."""

import math
from typing import Any

import keras
from keras import KerasTensor, ops


@keras.saving.register_keras_serializable(package="viewgen")
class ViewpointEncoder(keras.layers.Layer):
    """Turns each angle into its cosine and sine, so that 359° lies next to 0°.

    It computes in float32 under every mixed-precision policy, since bfloat16 rounds 355 to 356.

    Input shape:
        `(batch, angles)`, in degrees.

    Output shape:
        `(batch, 2 * angles)`: the cosine and the sine of each angle in turn.

    Example:

    >>> ViewpointEncoder()(keras.Input((2,))).shape
    (None, 4)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.input_spec = keras.InputSpec(ndim=2)

    def call(self, inputs: KerasTensor) -> KerasTensor:
        radians = ops.cast(inputs, "float32") * (math.pi / 180)
        pairs = ops.stack([ops.cos(radians), ops.sin(radians)], axis=-1)
        return ops.reshape(pairs, (-1, 2 * ops.shape(inputs)[1]))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        batch, angles = input_shape
        return batch, angles and 2 * angles
