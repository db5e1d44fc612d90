"""The workarounds that Keras' `fit` needs under MultiWorkerMirroredStrategy."""

from typing import Any

import keras
import tensorflow as tf


def fittable(model: keras.Model) -> keras.Model:
    """The model to compile and fit: `model` itself or, with several workers, one that shares its layers."""
    if isinstance(tf.distribute.get_strategy(), tf.distribute.MultiWorkerMirroredStrategy):
        return _MultiWorkerModel(model.input, model.output, name=model.name)
    return model


class _MultiWorkerModel(keras.Model):
    def _maybe_symbolic_build(self, *arguments: Any, **options: Any) -> None:
        """Keras' own trips over a per-replica batch, and the first step builds all that it would."""

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        return _with_leading_axis(super().train_step(data))

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        return _with_leading_axis(super().test_step(data))


def _with_leading_axis(logs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Keras averages the workers' logs along axis 0, which a scalar lacks."""
    return {name: value[None] for name, value in logs.items()}
