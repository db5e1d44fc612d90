"""Preset `best`, on a tiny backbone from a folder, so that nothing is downloaded."""

import dataclasses
import json
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import FEW_VIEW, SECTOR, erased, fitted, largest_difference, python

from viewgen import models, training, using
from viewgen.data import Views, split_views
from viewgen.errors import ViewgenError
from viewgen.experiment import train
from viewgen.models import pose
from viewgen.recipes import cnn2, pnn
from viewgen.runs import open_run

RANDOM = np.random.default_rng(0)
WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(keras_hub=None, huggingface_hub=None, safetensors=None)
from viewgen.cli import main
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def backbone_folder(tmp_path_factory):
    from keras_hub.models import ResNetBackbone

    keras.utils.set_random_seed(0)
    backbone = ResNetBackbone([64], [3], [64, 32, 32, 32], [1] * 4, [1, 2, 2, 2], "basic_block")
    backbone.set_weights([w if w.ndim > 1 else w + RANDOM.uniform(0, 0.2, w.shape) for w in backbone.get_weights()])
    backbone.save_to_preset(folder := str(tmp_path_factory.mktemp("backbone")))
    return folder


def tiny(recipe, backbone, **changes):
    small = {"backbone": backbone, "size": 32, "batch_size": 16, "epochs": 2, "learning_rate": 5e-3}
    return dataclasses.replace(recipe.PRESETS["best"], **small | changes)


def test_the_trunk_gives_the_backbones_features_and_only_its_later_layers_learn(backbone_folder):
    from keras_hub.models import Backbone

    whole, trunk = (
        Backbone.from_preset(backbone_folder),
        models.pretrained(backbone_folder, 32, freeze_early_layers=True),
    )
    images = RANDOM.random((4, 32, 32, 3), np.float32)
    expected = keras.Model(whole.input, whole.pyramid_outputs["P4"])(images)
    np.testing.assert_allclose(trunk(images), expected, atol=1e-4)
    np.testing.assert_allclose(training.portable(trunk)(images), expected, atol=1e-4)
    frozen, features = trunk.get_layer("conv1_bn"), RANDOM.random((2, 3, 3, 64), np.float32)
    np.testing.assert_allclose(frozen(features, training=True), frozen(features), atol=1e-5)
    assert {layer.name[:6] for layer in trunk.layers if layer.trainable_weights} == {"stack1", "stack2"}


def patches(x):
    tokens = keras.layers.Reshape((-1, 8))(keras.layers.Conv2D(8, 8, 8)(x))
    return keras.ops.concatenate([tokens[:, :1], tokens], axis=1)


@pytest.mark.parametrize(
    ("shape", "network"),
    [
        ((None, None, 3), lambda x: keras.layers.Conv2D(8, 4, 4)(x)),
        ((24, 24, 3), patches),
        ((16, 16, 3), lambda x: keras.layers.Dense(8)(keras.layers.Flatten()(x))),
    ],
)
def test_the_builders_take_any_backbone_and_train_it(shape, network):
    image = keras.Input(shape)
    backbone, images = keras.Model({"images": image}, network(image)), RANDOM.random((2, 32, 32, 4), np.float32)
    stereo, encoder = models.best_cnn2(backbone, 3, (32, 32, 3)), models.best_encoder(backbone, 32, 16)
    stereo.layers[-1].kernel.assign(RANDOM.normal(0, 0.1, stereo.layers[-1].kernel.shape))
    for model, inputs, width in ((stereo, [images[..., :3], images[..., 1:]], 3), (encoder, images, 16)):
        with tf.GradientTape() as tape:
            outputs = model(inputs)
            loss = outputs[0, 0]
        assert outputs.shape == (2, width)
        assert all(np.any(gradient) for gradient in tape.gradient(loss, backbone.trainable_weights))


@pytest.mark.parametrize("second_eye", ["parallax", "concatenate", "none"])
def test_the_backbone_sees_the_left_eye_tinted_by_the_second(second_eye):
    image = keras.Input((4, 4, 3))
    model = models.best_cnn2(keras.Model(image, image * 1), 2, (4, 4, 1), second_eye=second_eye)
    eyes = RANDOM.random((2, 1, 4, 4, 1), np.float32)
    left, right = ((eye - eye.mean()) / eye.std() for eye in eyes)
    tint = {"parallax": right - left, "concatenate": right, "none": 0}[second_eye]
    seen = keras.Model(model.input, model.get_layer("as_colour").output)(list(eyes))
    np.testing.assert_allclose(seen, np.concatenate([left, left + tint / 2, left + tint], axis=-1), atol=0.01)


def test_cnn2_learns_and_its_run_needs_no_extra(backbone_folder, stereo_manifest, tmp_path):
    run = train(cnn2.RECIPE, stereo_manifest, tmp_path / "run", tiny(cnn2, backbone_folder, epochs=40), SECTOR)
    assert run.metrics["accuracy"] > 0.9
    assert not [weight.path for weight in run.model.weights if "moving_mean" in weight.path]
    said = python("-c", WITHOUT_THE_EXTRA, "evaluate", tmp_path / "run", "--data", stereo_manifest)
    assert json.loads(said)["accuracy"] == run.metrics["accuracy"]


def test_the_pnn_finds_an_object_in_clutter_and_its_saved_model_agrees(backbone_folder, tmp_path):
    def scenes(background):
        images = background.astype(np.uint8)
        for number, image in enumerate(images):
            top, left = RANDOM.integers(2, 22, 2)
            image[top : top + 24, left : left + 24] = 240, 220, 20
            stripes = image[top : top + 24, left : left + 24].swapaxes(0, number % 2)
            stripes[4:10] = stripes[14:20] = 200, 20, 20
        return Views.from_arrays(images, np.arange(len(images)) % 2, parts=["train"] * len(images))

    plain = scenes(np.zeros((16, 48, 48, 3)))
    cluttered = scenes(RANDOM.integers(0, 256, (40, 6, 6, 3)).repeat(8, axis=1).repeat(8, axis=2))
    train(pnn.RECIPE, plain, tmp_path / "run", tiny(pnn, backbone_folder, size=48, epochs=200))
    run = open_run(tmp_path / "run")
    labels = [prediction.labels[0] for prediction in using.predict(run, cluttered)]
    assert np.mean(labels == cluttered.labels) >= 0.9
    served = tf.saved_model.load(tmp_path / "run" / "saved_model").signatures["serving_default"]
    assert [label.decode() for label in served(image=cluttered.images[:, 0])["label"].numpy()] == labels


def test_test_views_reach_neither_the_scenes_nor_the_decoder(backbone_folder, toy_views):
    config = tiny(pnn, backbone_folder, embedding=32, drawn_size=16, enough_full_objects=4, abstract_objects=6)
    blind = erased(toy_views, split_views(toy_views, FEW_VIEW).test)
    first, second = (fitted(pnn.RECIPE, config, views, FEW_VIEW).model for views in (toy_views, blind))
    assert pose.turning_angles(first) == 1
    assert largest_difference(first.get_weights(), second.get_weights()) == 0


def test_a_missing_extra_or_backbone_is_explained_and_leaves_no_run(cli, stereo_manifest, tmp_path, monkeypatch):
    command = ("train", "cnn2", "--preset", "best", "--data", stereo_manifest, "--out", tmp_path / "run")
    with pytest.raises(SystemExit, match="cannot be loaded.*config.json"):
        cli(*command, "--set", f"backbone={tmp_path}")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ViewgenError, match="nobody/nothing cannot be loaded.*network"):
        models.pretrained("nobody/nothing")
    monkeypatch.setitem(sys.modules, "keras_hub", None)
    with pytest.raises(SystemExit, match="pretrained extra"):
        cli(*command)
    assert not list(tmp_path.glob("run/*"))
