"""Per-image standardization."""

import keras
from keras import KerasTensor, ops


@keras.saving.register_keras_serializable(package="viewgen")
class Standardize(keras.layers.Layer):
    """Gives each image zero mean and about unit variance, which removes exposure and contrast.

    Input shape:
        `(batch, height, width, channels)`, with values in [0, 1].

    Output shape:
        The same.
    """

    def __init__(self, **kwargs: object) -> None:
        # bfloat16 has too few digits for the small differences in a dim image.
        super().__init__(**kwargs | {"dtype": "float32"})
        self.input_spec = keras.InputSpec(ndim=4)

    def call(self, inputs: KerasTensor) -> KerasTensor:
        centred = inputs - ops.mean(inputs, axis=(1, 2, 3), keepdims=True)
        variance = ops.mean(ops.square(centred), axis=(1, 2, 3), keepdims=True)
        # The floor keeps the noise of a blank image small.
        return centred * ops.rsqrt(variance + 1e-4)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape
