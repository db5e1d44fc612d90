"""Dual parallax augmentation, from CNN² (Chen and Wu, 2019)."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import KerasTensor, ops

Shape = tuple[int | None, ...]


@keras.saving.register_keras_serializable(package="viewgen")
class DualParallaxAugment(keras.layers.Layer):
    """Gives each eye's features the difference to the other eye's as further channels.

    `[L, R]` becomes `[L, R - L]` and `[R, L - R]`. Integer images are converted to floats first, so that
    the differences do not wrap round.

    Args:
        subtract: With `False`, the other eye's features are appended as they are: `[L, R]` and `[R, L]`.

    Input shape:
        Two tensors of equal shape `(batch, height, width, channels)`.

    Output shape:
        Two tensors of shape `(batch, height, width, 2 * channels)`.

    Example:

    >>> left, right = DualParallaxAugment()([keras.Input((48, 48, 1)), keras.Input((48, 48, 1))])
    >>> left.shape
    (None, 48, 48, 2)
    """

    def __init__(self, subtract: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.subtract = subtract
        self.input_spec = [keras.InputSpec(ndim=4), keras.InputSpec(ndim=4)]

    def build(self, input_shape: Sequence[Shape]) -> None:
        if any(None not in sizes and sizes[0] != sizes[1] for sizes in zip(*input_shape, strict=True)):
            raise ValueError(f"Both eyes must have the same shape. Received: {input_shape}")

    def call(self, inputs: Sequence[KerasTensor]) -> tuple[KerasTensor, KerasTensor]:
        left, right = (ops.cast(eye, self.compute_dtype) for eye in inputs)

        def augment(own: KerasTensor, other: KerasTensor) -> KerasTensor:
            return ops.concatenate([own, other - own if self.subtract else other], axis=-1)

        return augment(left, right), augment(right, left)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> tuple[Shape, Shape]:
        *leading, channels = input_shape[0]
        shape = (*leading, channels and 2 * channels)
        return shape, shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"subtract": self.subtract}
