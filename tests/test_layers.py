import itertools

import keras
import numpy as np
import pytest

from viewgen.layers import (
    ConcentricMultiscalePooling,
    CosineClassifier,
    DualParallaxAugment,
    Gallery,
    ObjectPooling,
    PointCloud,
    PointProjection,
    Standardize,
    StereoDisparity,
    ViewpointEncoder,
)

RANDOM = np.random.default_rng(0)
IMAGE = (None, None, 3)
CONTRACT = [
    (ConcentricMultiscalePooling, {}, [IMAGE]),
    (ConcentricMultiscalePooling, {"scales": (5, 1), "strides": 2, "padding": "valid", "mode": "average"}, [IMAGE]),
    (DualParallaxAugment, {}, [IMAGE, IMAGE]),
    (DualParallaxAugment, {"subtract": False}, [IMAGE, IMAGE]),
    (Standardize, {}, [IMAGE]),
    (ViewpointEncoder, {}, [(2,)]),
    (CosineClassifier, {"classes": 3, "scale": 2.0}, [(2, 4)]),
    (ObjectPooling, {"cells": 2}, [(3, 4, 5), (3, 4, 1)]),
    (StereoDisparity, {}, [(10, 12, 3), (10, 12, 3)]),
    (PointCloud, {"points": 5}, [(3, 4, 2)]),
    (PointProjection, {"side": 3, "extent": 2.0}, [(None, 4)]),
    (Gallery, {"classes": 3, "rank": 2}, [(4,)]),
]


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16", "mixed_float16"])
@pytest.mark.parametrize(("layer", "arguments", "shapes"), CONTRACT)
def test_layers_save_and_keep_their_promised_shapes(layer, arguments, shapes, policy, tmp_path):
    inputs = [keras.Input(shape) for shape in shapes]
    inputs = inputs if len(inputs) > 1 else inputs[0]
    model = keras.Model(inputs, layer(**arguments, dtype=policy)(inputs))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    for side in (9, 12):
        data = keras.tree.map_structure(
            lambda tensor, side=side: RANDOM.random([size or side for size in tensor.shape], np.float32), inputs
        )
        outputs = (keras.tree.flatten(each) for each in (model.output, model(data), loaded(data)))
        for promised, before, after in zip(*outputs, strict=True):
            assert all(size in (None, actual) for size, actual in zip(promised.shape, before.shape, strict=True))
            assert promised.dtype == keras.backend.standardize_dtype(before.dtype)
            np.testing.assert_array_equal(before, after)


def numpy_pooling(images, scales, strides, padding, mode):
    margin = max(scales) // 2 if padding == "valid" else 0
    rows, columns = (range(margin, side - margin, strides) for side in images.shape[1:3])
    reduce = np.max if mode == "max" else np.mean

    def window(row, column, reach):
        return images[:, max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]

    pooled = [
        [np.concatenate([reduce(window(row, column, s // 2), axis=(1, 2)) for s in scales], -1) for column in columns]
        for row in rows
    ]
    return np.moveaxis(np.array(pooled), 2, 0)


@pytest.mark.parametrize(
    "arguments", list(itertools.product([(1, 3, 5), (7, 3), (1,)], [1, 2, 3], ["same", "valid"], ["max", "average"]))
)
def test_pooling_matches_numpy(arguments):
    images = RANDOM.normal(size=(2, 10, 13, 2)).astype(np.float32)
    layer, expected = ConcentricMultiscalePooling(*arguments), numpy_pooling(images, *arguments)
    np.testing.assert_allclose(layer(images), expected, atol=1e-5)
    assert layer.compute_output_shape(images.shape) == expected.shape


@pytest.mark.parametrize(
    "arguments", [{"scales": (2,)}, {"scales": ()}, {"strides": 0}, {"padding": "full"}, {"mode": "min"}]
)
def test_pooling_names_a_bad_argument(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        ConcentricMultiscalePooling(**arguments)


def test_parallax_is_the_other_eye_minus_the_own_even_for_bytes():
    left, right = np.full((1, 2, 2, 1), 5, np.uint8), np.full((1, 2, 2, 1), 3, np.uint8)
    assert np.array(DualParallaxAugment()([left, right]))[:, 0, 0, 0].tolist() == [[5, -2], [3, 2]]
    assert np.array(DualParallaxAugment(subtract=False)([left, right]))[:, 0, 0, 0].tolist() == [[5, 3], [3, 5]]


def test_swapping_the_eyes_swaps_the_outputs():
    left, right = RANDOM.random((2, 1, 4, 5, 3), np.float32)
    np.testing.assert_array_equal(DualParallaxAugment()([left, right]), DualParallaxAugment()([right, left])[::-1])


def test_eyes_of_different_shapes_are_refused():
    with pytest.raises(ValueError, match="same shape"):
        DualParallaxAugment()([keras.Input((4, 4, 1)), keras.Input((4, 4, 3))])


def test_viewpoints_become_cosine_and_sine_in_full_precision():
    degrees = np.array([[0, 90], [360, 355]], np.float32)
    radians = np.radians(355)
    expected = [[1, 0, 0, 1], [1, 0, np.cos(radians), np.sin(radians)]]
    np.testing.assert_allclose(ViewpointEncoder(dtype="mixed_bfloat16")(degrees), expected, atol=1e-6)


def test_standardizing_removes_exposure_and_contrast():
    images = RANDOM.random((2, 8, 8, 1), np.float32)
    np.testing.assert_allclose(Standardize()(images * 0.5 + 0.2), Standardize()(images), atol=0.01)
    assert np.abs(Standardize()(np.ones_like(images))).max() == 0


def test_cosine_logits_match_numpy():
    features, layer = RANDOM.normal(size=(5, 2, 4)).astype(np.float32), CosineClassifier(3, scale=7)
    logits, (directions,) = layer(features), layer.get_weights()
    lengths = np.linalg.norm(features, axis=2)[..., None] * np.linalg.norm(directions, axis=1)
    np.testing.assert_allclose(logits, 7 * np.einsum("bhf,hfc->bhc", features, directions) / lengths, atol=1e-4)


def test_a_gallery_recognizes_a_blend_of_views_before_a_nearer_single_view():
    gallery = Gallery(2, rank=2)
    gallery.build((None, 3))
    rival = np.array([0.62, 0.62, 0.48]) / np.linalg.norm([0.62, 0.62, 0.48])
    directions = [np.eye(3)[:2] / 2**0.5, [rival, np.zeros(3)]]
    gallery.set_weights([np.array(directions), np.array([2, 1]), np.array([2, 1]), np.array(0.1)])
    outputs = gallery(np.array([[0.5**0.5, 0.5**0.5, 0], [0, 0, 1]], np.float32))
    assert np.argmax(outputs["probabilities"], axis=1).tolist() == [0, 1]
    assert np.array(outputs["known"]).tolist() == [True, False]


def test_two_enrolled_classes_are_told_apart_though_their_embeddings_are_opposite():
    from viewgen.data import Views
    from viewgen.enrolment import enrolled
    from viewgen.inference import answer

    image = keras.Input((1, 1, 3))
    encoder = keras.Model(image, keras.ops.normalize(keras.layers.Flatten()(image) - 0.5), name="image_encoder")
    views, rows = (
        Views.from_arrays(np.uint8([[200, 90, 60], [55, 165, 195]] * 2)[:, None, None], [*"abab"]),
        np.arange(4),
    )
    model, classes = enrolled(*enrolled(encoder, [], views, rows[:2]), views, rows[2:])
    answers = answer(model, classes, views, rows)
    assert answers.accuracy == 1
    assert answers.probabilities.min() > 0.99


def test_a_whitened_gallery_discounts_what_varies_within_classes_and_keeps_that_when_enrolling():
    from viewgen.data import Views
    from viewgen.enrolment import enrolled, gallery_of

    image = keras.Input((1, 1, 3))
    encoder = keras.Model(image, keras.ops.normalize(keras.layers.Flatten()(image) - 0.5), name="image_encoder")
    # The views of a and b differ in red alone, and those of c in green.
    colours = [[155, 200, 128], [100, 200, 128], [155, 128, 200], [100, 128, 200], [250, 0, 0], [250, 255, 0]]
    views = Views.from_arrays(np.uint8(colours)[:, None, None], [*"aabbcc"])
    first = enrolled(encoder, [], views, np.arange(4), whitened=True)
    whitening, later = (gallery_of(m).whitening.numpy() for m, _ in (first, enrolled(*first, views, np.arange(4, 6))))
    # Red holds all the variance, which is three times the mean: 1 / (1 + 3).
    np.testing.assert_allclose(whitening @ whitening.T, np.diag([0.25, 1, 1]), atol=1e-4)
    np.testing.assert_array_equal(later, whitening)
