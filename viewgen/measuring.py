"""Measuring the shapes that stereo pairs show, before a network trains on them."""

import keras
import numpy as np

from viewgen.data.clouds import Clouds, Z, depth_per_disparity
from viewgen.data.pipelines import ordered_batches, training_batches
from viewgen.data.views import Views
from viewgen.models import point_cloud

CALIBRATION_PAIRS = 256


def measure_clouds(views: Views, rows: np.ndarray) -> tuple[keras.Model, Clouds]:
    """A `models.point_cloud` that is calibrated on these rows of prepared pairs, and their clouds."""
    pairs, _ = next(iter(training_batches(views, rows, views.classes, batch_size=min(len(rows), CALIBRATION_PAIRS))))
    to_cloud = point_cloud(pairs)
    last = to_cloud.layers[-1]
    with_centres = keras.Model(to_cloud.input, last.with_centre(last.input))
    points, centres = with_centres.predict(ordered_batches(views, rows, views.classes, batch_size=64), verbose=0)
    depth = depth_per_disparity(points)
    points[..., Z] *= depth
    return to_cloud, Clouds(points, centres, views.elevations[rows], depth)
