"""Concentric multi-scale pooling, from CNN² (Chen and Wu, 2019)."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import KerasTensor, ops


@keras.saving.register_keras_serializable(package="viewgen")
class ConcentricMultiscalePooling(keras.layers.Layer):
    """Pools with several window sizes around the same centres, and stacks the results on channels.

    The next convolution can then compare a sharp feature with blurred copies of it.

    Args:
        scales: Odd window sizes, in the order in which they are stacked. Scale 1 is the input itself.
        strides: The distance between neighbouring centres.
        padding: With `"same"`, the first centre is the first pixel, and windows ignore what lies outside
            the image. With `"valid"`, only centres are used at which the largest window fits.
        mode: `"max"` or `"average"`.

    Input shape:
        `(batch, height, width, channels)`

    Output shape:
        `(batch, new_height, new_width, channels * len(scales))`. A side of `n` becomes
        `(n - 1) // strides + 1` with `"same"`, and `(n - max(scales)) // strides + 1` with `"valid"`.

    Example:

    >>> ConcentricMultiscalePooling(scales=(1, 3, 5))(keras.Input((48, 48, 2))).shape
    (None, 48, 48, 6)
    """

    def __init__(
        self,
        scales: Sequence[int] = (1, 3, 5),
        strides: int = 1,
        padding: str = "same",
        mode: str = "max",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not scales or any(not isinstance(scale, int) or scale < 1 or scale % 2 == 0 for scale in scales):
            raise ValueError(f"`scales` must be positive odd integers, to share a centre. Received: {scales}")
        if not isinstance(strides, int) or strides < 1:
            raise ValueError(f"`strides` must be a positive integer. Received: {strides}")
        if padding not in ("same", "valid"):
            raise ValueError(f"`padding` must be 'same' or 'valid'. Received: {padding!r}")
        if mode not in ("max", "average"):
            raise ValueError(f"`mode` must be 'max' or 'average'. Received: {mode!r}")
        self.scales = tuple(scales)
        self.strides = strides
        self.padding = padding
        self.mode = mode
        self.input_spec = keras.InputSpec(ndim=4)

    def call(self, inputs: KerasTensor) -> KerasTensor:
        return ops.concatenate([self._pool(inputs, scale) for scale in self.scales], axis=-1)

    def _pool(self, inputs: KerasTensor, scale: int) -> KerasTensor:
        pool = ops.max_pool if self.mode == "max" else ops.average_pool
        # No indexing is used here, as TensorFlow's gradient of it is ten times slower on a CPU.
        if self.padding == "valid" and (margin := (max(self.scales) - scale) // 2):
            sides = [side - 2 * margin for side in ops.shape(inputs)[1:3]]
            inputs = ops.slice(inputs, (0, margin, margin, 0), (-1, *sides, -1))
        if self.padding == "same" and scale > 1:
            # A strided "same" pooling would shift its centres by an amount that depends on the window.
            inputs, scale = pool(inputs, scale, 1, "same", data_format="channels_last"), 1
        if scale == self.strides == 1:
            return inputs
        return pool(inputs, scale, self.strides, "valid", data_format="channels_last")

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        batch, *sides, channels = input_shape
        window = max(self.scales) if self.padding == "valid" else 1
        if any(side is not None and side < window for side in sides):
            raise ValueError(f"The input must be at least {window} pixels a side. Received: {input_shape}")
        new_sides = [side and (side - window) // self.strides + 1 for side in sides]
        return (batch, *new_sides, channels and channels * len(self.scales))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "scales": self.scales,
            "strides": self.strides,
            "padding": self.padding,
            "mode": self.mode,
        }
