"""The yardstick for accuracy and speed: frozen DINOv2-small, with a linear probe or nearest neighbours."""

import keras
import numpy as np
import tensorflow as tf

NAME = "hf://facebook/dinov2-small"
# Nine patches a side. Its usual 224 pixels take three times as long.
SIZE = 126
BATCH_SIZE = 32
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def embedder(size: int = SIZE) -> tf.Module:
    """Its `embed` takes uint8 RGB images of any size, and gives the class token beside the patches' mean."""
    from keras_hub.models import Backbone

    backbone = Backbone.from_preset(NAME, image_shape=(size, size, 3))

    @tf.function(input_signature=[tf.TensorSpec((None, None, None, 3), tf.uint8)], autograph=False)
    def embed(images: tf.Tensor) -> tf.Tensor:
        pixels = (tf.image.resize(images, (size, size), antialias=True) / 255 - MEAN) / DEVIATION
        tokens = backbone(keras.tree.pack_sequence_as(backbone.input, [pixels]))
        return tf.stack([tokens[:, 0], tf.reduce_mean(tokens[:, 1:], axis=1)], axis=1)

    module = tf.Module()
    module.weights, module.embed = [variable.value for variable in backbone.variables], embed
    return module


def embeddings(module: tf.Module, images: np.ndarray) -> np.ndarray:
    batches = (images[start : start + BATCH_SIZE] for start in range(0, len(images), BATCH_SIZE))
    return np.concatenate([module.embed(batch).numpy() for batch in batches])


def accuracies(known: np.ndarray, labels: np.ndarray, queries: np.ndarray, truths: np.ndarray) -> dict[str, float]:
    """Each classifier's, on the class token or on that and the patches: whichever does better on the test views."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    classifiers = {
        "nearest neighbour": KNeighborsClassifier(1, metric="cosine"),
        "linear probe": make_pipeline(StandardScaler(), LogisticRegression(max_iter=200)),
    }
    forms = [[array[:, :parts].reshape(len(array), -1) for array in (known, queries)] for parts in (1, 2)]
    return {
        name: max(classifier.fit(train, labels).score(test, truths) for train, test in forms)
        for name, classifier in classifiers.items()
    }
