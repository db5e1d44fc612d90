"""Recognizing a stereo pair by its shape in space alone."""

from collections.abc import Mapping

import keras
import numpy as np
from keras import layers

from viewgen.layers import PointCloud, PointProjection, Standardize, StereoDisparity
from viewgen.models.blocks import eye_inputs, small_trunk

MATCHED_SIDE = 48
# The edges of an object that fills the frame take up about this share of it.
SHARE_OF_POINTS = 2 / 9


def point_cloud(pairs: Mapping[str, np.ndarray]) -> keras.Model:
    """From `left` and `right` images in [0, 1] to the `PointCloud` of their edges.

    Args:
        pairs: A batch of both, which sets their size and calibrates the rig. Nothing else is learned.
    """
    inputs = eye_inputs(pairs["left"].shape[1:])
    reduce = layers.AveragePooling2D(max(1, round(inputs[0].shape[1] / MATCHED_SIDE)))
    standardize, match = Standardize(), StereoDisparity()
    disparity = match([standardize(reduce(eye)) for eye in inputs])
    match.adapt([standardize(reduce(pairs[eye.name])) for eye in inputs])
    points = round(SHARE_OF_POINTS * disparity.shape[1] * disparity.shape[2])
    return keras.Model(inputs, PointCloud(points)(disparity), name="point_cloud")


def cloud_cnn(classes: int = 5, points: int = 512, *, width: int = 32) -> keras.Model:
    """From a cloud whose z is depth to probabilities: `fast_cnn2`'s network, on a picture of the cloud."""
    cloud = keras.Input((points, 4), name="cloud")
    features = small_trunk(PointProjection()(cloud), width)
    return keras.Model(cloud, layers.Dense(classes, activation="softmax", dtype="float32")(features), name="cloud_cnn")


def by_shape(to_cloud: keras.Model, classifier: keras.Model, depth_per_disparity: float, mirror: bool) -> keras.Model:
    """A `point_cloud` and a `cloud_cnn` as one model. With `mirror`, the mirrored cloud's answer counts for half."""
    inputs = eye_inputs(to_cloud.inputs[0].shape[1:])
    cloud, sides = to_cloud(inputs), (1, -1) if mirror else (1,)
    answers = [classifier(layers.Rescaling([side, 1, depth_per_disparity, 1])(cloud)) for side in sides]
    return keras.Model(inputs, layers.Average()(answers), name="by_shape")
