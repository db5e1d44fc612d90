"""Building blocks that the architectures share."""

from collections.abc import Sequence

import keras
from keras import KerasTensor

from viewgen.layers import ConcentricMultiscalePooling

# Keras' momentum of 0.99 lags too far behind in a run of a few hundred steps. Its other backends refuse `synchronized`.
NORMALIZATION = {"momentum": 0.9, "synchronized": keras.backend.backend() == "tensorflow"}


@keras.saving.register_keras_serializable(package="viewgen")
class FusedBatchNormalization(keras.layers.BatchNormalization):
    """Keras' layer, trained through TensorFlow's fused kernel, which nearly halves a step on a CPU.

    With several replicas it shares its statistics among them, through the stock code. Saved runs hold the
    stock layer instead: see `viewgen.training.precision.portable`.
    """

    def call(self, inputs: KerasTensor, training: bool | None = None, mask: KerasTensor | None = None) -> KerasTensor:
        if training and mask is None and keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            if not self.trainable or tf.distribute.get_strategy().num_replicas_in_sync == 1:
                return self._fused_call(inputs)
        return super().call(inputs, training=training, mask=mask)

    def _fused_call(self, inputs: KerasTensor) -> KerasTensor:
        import tensorflow as tf

        frozen = () if self.trainable else (self.moving_mean, self.moving_variance)
        weights = [weight.value for weight in (self.gamma, self.beta, *frozen)]
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, *weights, epsilon=self.epsilon, is_training=self.trainable
        )
        if not self.trainable:
            return outputs
        # The kernel applies Bessel's correction to the variance, and Keras does not.
        count = tf.cast(tf.size(inputs) // inputs.shape[-1], tf.float32)
        for moving, value in (self.moving_mean, mean), (self.moving_variance, variance * (1 - 1 / count)):
            moving.assign(moving * self.momentum + value * (1 - self.momentum))
        return outputs


def normalized_convolution(x: KerasTensor, filters: int, kernel: int = 3, strides: int = 1) -> KerasTensor:
    """Convolution, batch normalization and ReLU."""
    x = keras.layers.Conv2D(filters, kernel, strides, padding="same", use_bias=False)(x)
    x = FusedBatchNormalization(**NORMALIZATION)(x)
    return keras.layers.ReLU()(x)


def small_trunk(x: KerasTensor, width: int, scales: Sequence[int] = (1, 3)) -> KerasTensor:
    """From an image of a few dozen pixels a side to `4 * width` features."""
    x = normalized_convolution(x, width, kernel=4, strides=2)
    x = normalized_convolution(x, 2 * width, strides=2)
    x = normalized_convolution(x, 2 * width)
    x = normalized_convolution(ConcentricMultiscalePooling(scales, strides=2)(x), 4 * width)
    x = normalized_convolution(x, 4 * width, strides=2)
    return keras.layers.GlobalAveragePooling2D()(x)


def eye_inputs(shape: Sequence[int]) -> list[KerasTensor]:
    return [keras.Input(tuple(shape), name=side) for side in ("left", "right")]
