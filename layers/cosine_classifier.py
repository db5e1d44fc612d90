"""A classifier that makes embeddings comparable by their angle."""

from typing import Any

import keras
from keras import KerasTensor, ops


@keras.saving.register_keras_serializable(package="viewgen")
class CosineClassifier(keras.layers.Layer):
    """Logits that are the cosine between the input and a learned direction for each class, times `scale`.

    Args:
        classes: The number of outputs.
        scale: The logit of a perfect match.

    Input shape:
        `(batch, heads, features)`. Each head has directions of its own.

    Output shape:
        `(batch, heads, classes)`
    """

    def __init__(self, classes: int, scale: float = 16.0, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.classes = classes
        self.scale = scale
        self.input_spec = keras.InputSpec(ndim=3)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        initializer = keras.initializers.RandomNormal(stddev=0.02)
        self.directions = self.add_weight((*input_shape[1:], self.classes), initializer, name="directions")

    def call(self, inputs: KerasTensor) -> KerasTensor:
        by_head = ops.transpose(ops.normalize(inputs, axis=2), (1, 0, 2))
        return self.scale * ops.transpose(ops.matmul(by_head, ops.normalize(self.directions, axis=1)), (1, 0, 2))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return *input_shape[:2], self.classes

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"classes": self.classes, "scale": self.scale}
