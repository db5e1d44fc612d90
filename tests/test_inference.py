import keras
import numpy as np
import pytest
import tensorflow as tf

from viewgen.data import Views
from viewgen.inference import BATCH_SIZE, outputs_by_batch, turned_images
from viewgen.runs import open_run


def test_batches_of_all_lengths_share_one_graph():
    traced = []

    class Brightness(keras.layers.Layer):
        def call(self, images):
            traced.append(tf.inside_function())
            return keras.ops.mean(images, axis=(1, 2))

    image = keras.Input((None, None, 1), name="image")
    model, random = keras.Model(image, Brightness()(image)), np.random.default_rng(0)

    def traces_for(count, side):
        traced.clear()
        images = random.integers(0, 256, (count, side, side, 1), np.uint8)
        batches = outputs_by_batch(model, Views.from_arrays(images, np.zeros(count, int)), np.arange(count))
        outputs = np.concatenate([batch["probabilities"] for batch in batches])
        np.testing.assert_allclose(outputs, images.mean(axis=(1, 2)) / 255, atol=1e-6)
        return sum(traced)

    assert traces_for(2 * BATCH_SIZE + 5, side=4) == 1
    assert traces_for(7, side=4) == 0
    assert traces_for(BATCH_SIZE + 1, side=6) == 1


@pytest.mark.parametrize(("images", "viewpoints"), [(1, 1), (1, 3), (3, 3), (BATCH_SIZE + 1, BATCH_SIZE + 1)])
def test_each_viewpoint_gets_one_drawing_of_its_own_image(pnn_run, images, viewpoints):
    model, random = open_run(pnn_run).model, np.random.default_rng(0)
    pixels = random.integers(0, 256, (images, *model.input["image"].shape[1:]), np.uint8)
    angles = random.uniform(0, 360, (viewpoints, model.input["viewpoint"].shape[1]))
    repeated = np.broadcast_to(pixels, (viewpoints, *pixels.shape[1:]))
    expected = model({"image": repeated / 255, "viewpoint": angles})["turned"]
    np.testing.assert_allclose(list(turned_images(model, pixels, angles)), expected, atol=1e-4)
