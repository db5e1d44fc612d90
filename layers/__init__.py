"""Keras layers, written on `keras.ops` alone. Importing this package lets Keras load viewgen's models."""

from viewgen.layers.concentric_multiscale_pooling import ConcentricMultiscalePooling
from viewgen.layers.cosine_classifier import CosineClassifier
from viewgen.layers.dual_parallax_augment import DualParallaxAugment
from viewgen.layers.gallery import Gallery
from viewgen.layers.object_pooling import ObjectPooling
from viewgen.layers.point_cloud import PointCloud
from viewgen.layers.point_projection import PointProjection
from viewgen.layers.standardize import Standardize
from viewgen.layers.stereo_disparity import StereoDisparity
from viewgen.layers.viewpoint_encoder import ViewpointEncoder

__all__ = [
    "ConcentricMultiscalePooling",
    "CosineClassifier",
    "DualParallaxAugment",
    "Gallery",
    "ObjectPooling",
    "PointCloud",
    "PointProjection",
    "Standardize",
    "StereoDisparity",
    "ViewpointEncoder",
]
