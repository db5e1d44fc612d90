import keras
import numpy as np
import pytest
import tensorflow as tf
from literal import copy_cnn2_weights, literal_cnn2, literal_pnn

from viewgen import models, training
from viewgen.models import pose
from viewgen.models.blocks import FusedBatchNormalization
from viewgen.recipes import ablation, cnn2

RANDOM = np.random.default_rng(0)


def pairs(shape=(48, 48, 1)):
    return {side: RANDOM.random((3, *shape), np.float32) for side in ("left", "right")}


def with_random_biases(model):
    model.set_weights([w if w.ndim > 1 else RANDOM.normal(0, 0.05, w.shape) for w in model.get_weights()])
    return model


def test_cnn2_is_the_literal_network():
    literal, model, images = with_random_biases(literal_cnn2()), models.cnn2(), pairs()
    copy_cnn2_weights(literal, model)
    assert model.count_params() == literal.count_params() == 341_009
    np.testing.assert_allclose(model(images), literal(images), atol=1e-6)
    assert np.ptp(literal(images)) > 0.01


def test_a_shared_convolution_starts_as_the_two_that_it_replaces():
    shared, single = models.cnn2().get_layer("block3").kernel, literal_cnn2().get_layer("block3_left").kernel
    assert np.abs(shared).max() == pytest.approx(np.abs(single).max(), rel=0.005)


def test_the_rgbd_network_has_the_published_size():
    head = ((128, 3), (64, 1), (16, 1))
    arguments = {"filters": (12, 24, 40), "kernels": (5, 5, 5), "strides": (2, 2, 1), "head": head, "dropout": 0.5}
    assert models.cnn2(5, (72, 72, 3), **arguments).count_params() == 493_421


def test_the_network_of_the_text_keeps_the_size_and_adds_the_pathways():
    arguments = {"strides": (1, 1, 1), "augmentations": ["parallax"] * 3, "pool_padding": "same", "merge": "add"}
    model = models.cnn2(5, (16, 16, 1), pool_mode="average", **arguments)
    assert model.get_layer("head1").input.shape == (None, 16, 16, 32)
    assert model(pairs((16, 16, 1))).shape == (3, 5)


def test_every_variant_differs_and_gives_every_weight_a_gradient():
    signatures = set()
    for name in ablation.VARIANTS:
        config = ablation.config_of(name)
        keras.utils.set_random_seed(0)
        model = cnn2.build(config, 5, (48, 48, 1))
        with tf.GradientTape() as tape:
            loss = -tf.math.log(model(pairs())[:, 0])
        assert all(np.any(gradient) for gradient in tape.gradient(loss, model.trainable_weights)), name
        signatures.add((config.batch_size, *(tuple(weight.shape) for weight in model.weights)))
    assert len(signatures) == len(ablation.VARIANTS)
    assert {"original"}.union(*ablation.TABLES.values()) == set(ablation.VARIANTS)


def test_pnn_is_the_literal_network():
    literal, model = with_random_biases(literal_pnn()), models.pnn()
    assert model.count_params() == 6_779_908
    # Keras orders the layers of the two branches differently, but keeps the order of those of one shape.
    by_shape = {}
    for layer in literal.layers:
        if layer.weights:
            by_shape.setdefault(tuple(layer.kernel.shape), []).append(layer)
    for part in ("image_encoder", "transformation_encoder", "fusion", "decoder"):
        for layer in model.get_layer(part).layers:
            if layer.weights:
                layer.set_weights(by_shape[tuple(layer.kernel.shape)].pop(0).get_weights())
    inputs = {"image": RANDOM.random((2, 64, 64, 4), np.float32), "viewpoint": np.float32([[10], [200]])}
    np.testing.assert_allclose(model(inputs), literal(inputs), atol=1e-5)


def test_the_paper_answers_with_the_highest_probability_over_the_known_viewpoints():
    turning, known = models.pnn(size=16), np.float32([[30], [150], [270]])
    classifying, images = models.pnn_classifier(turning, 4), RANDOM.random((2, 16, 16, 4), np.float32)
    finished = pose.with_classifier(turning, classifying.get_layer("classifier"), known)
    best = np.max([classifying({"image": images, "viewpoint": np.tile(angle, (2, 1))}) for angle in known], axis=0)
    outputs = finished({"image": images, "viewpoint": known[:2]})
    np.testing.assert_allclose(outputs["probabilities"], best / best.sum(axis=1, keepdims=True), atol=1e-6)


def test_a_viewpoint_is_not_rounded_under_mixed_precision():
    with training.scope(0, "bfloat16"):
        encoder = models.fast_pnn(models.fast_encoder(16, 8, 16)).get_layer("transformation_encoder")
    near, nearer = np.array(encoder(np.float32([[355], [356]])), np.float32)
    assert not np.array_equal(near, nearer)


def test_fused_batch_normalization_trains_as_the_stock_layer():
    batch = RANDOM.normal(1, 2, (4, 3, 3, 2)).astype(np.float32)
    fused, stock = FusedBatchNormalization(momentum=0.5), keras.layers.BatchNormalization(momentum=0.5)
    np.testing.assert_allclose(fused(batch, training=True), stock(batch, training=True), atol=1e-5)
    np.testing.assert_allclose(fused.get_weights(), stock.get_weights(), atol=1e-5)


def test_a_portable_copy_is_float32_with_stock_normalization():
    with training.scope(0, "bfloat16"):
        mixed = models.fast_cnn2(3, (16, 16, 1), width=8)
    copy, images = training.portable(mixed), pairs((16, 16, 1))
    assert {layer.compute_dtype for layer in copy.layers} == {"float32"}
    assert not any(isinstance(layer, FusedBatchNormalization) for layer in copy.layers)
    # Keras' other backends refuse a synchronized layer.
    assert {layer.synchronized for layer in copy.layers if hasattr(layer, "synchronized")} == {False}
    np.testing.assert_allclose(copy(images), mixed(images), atol=0.02)
    assert keras.config.dtype_policy().name == "float32"
