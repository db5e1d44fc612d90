"""Folding batch normalization changes no answer, whatever the graph."""

import keras
import numpy as np
import pytest
from keras import layers

from viewgen import models, training

RANDOM = np.random.default_rng(0)


def normalizations(model):
    return sum(weight.name == "moving_mean" for weight in model.weights)


def as_if_trained(model):
    model.set_weights([w if w.ndim > 1 else RANDOM.uniform(0.1, 1, w.shape) for w in model.get_weights()])
    return model


def normalized(x, **options):
    return layers.BatchNormalization(**options)(x)


def also_added(x):
    x = layers.Conv2D(4, 3)(x)
    return normalized(x) + x


def also_an_output(x):
    x = layers.Conv2D(4, 3)(x)
    return [normalized(x), x]


def shared_convolution(x):
    convolution = layers.Conv2D(4, 3)
    return normalized(convolution(x)) + convolution(2 * x)


def shared_normalization(x):
    normalization = layers.BatchNormalization()
    return normalization(layers.Conv2D(4, 3)(x)) + normalization(layers.Conv2D(4, 3)(x))


def in_a_sequence(x):
    return keras.Sequential([keras.Input(x.shape[1:]), layers.Conv2D(4, 3), layers.BatchNormalization()])(x)


@pytest.mark.parametrize(
    ("network", "left"),
    [
        (lambda x: normalized(layers.Conv2D(4, 3, 2, "same")(x), epsilon=0.1), 0),
        (lambda x: normalized(layers.Conv2D(4, 3, groups=2, use_bias=False)(x), center=False, scale=False), 0),
        (lambda x: normalized(normalized(layers.Conv2D(4, 3)(x))), 1),
        (lambda x: normalized(layers.Conv2D(4, 3, activation="relu")(x)), 1),
        (lambda x: normalized(layers.Conv2D(4, 3)(x), axis=1), 1),
        (lambda x: normalized(layers.Conv2D(4, 3)(x) ** 2), 1),
        (lambda x: normalized(layers.DepthwiseConv2D(3)(x)), 1),
        (normalized, 1),
        (also_added, 1),
        (also_an_output, 1),
        (shared_convolution, 1),
        (shared_normalization, 1),
        (in_a_sequence, 1),
    ],
)
def test_only_a_normalization_that_alone_follows_a_plain_convolution_goes(network, left):
    image, images = keras.Input((6, 6, 2)), RANDOM.normal(0, 1, (3, 6, 6, 2))
    model = as_if_trained(keras.Model(image, network(image)))
    expected, folded = model(images), models.folded(model)
    assert normalizations(folded) == left
    np.testing.assert_allclose(folded(images), expected, rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(model(images), expected)


def test_a_network_that_is_used_twice_inside_another_is_folded_and_saved(tmp_path):
    model = models.mirror_averaged(as_if_trained(training.portable(models.fast_cnn2(3, (16, 16, 1), width=4))))
    models.folded(model).save(tmp_path / "model.keras")
    folded, pairs = keras.saving.load_model(tmp_path / "model.keras"), list(RANDOM.random((2, 3, 16, 16, 1)))
    assert (normalizations(model), normalizations(folded)) == (5, 0)
    assert [eye.name for eye in folded.inputs] == ["left", "right"]
    np.testing.assert_allclose(folded(pairs), model(pairs), atol=1e-5)
