"""Functions that return plain functional Keras models."""

from viewgen.models.backbones import pretrained
from viewgen.models.folding import folded
from viewgen.models.pose import best_encoder, fast_encoder, fast_pnn, pnn, pnn_baseline, pnn_classifier
from viewgen.models.shape import by_shape, cloud_cnn, point_cloud
from viewgen.models.stereo import best_cnn2, cnn2, fast_cnn2, in_agreement, mirror_averaged, vanilla_cnn

__all__ = [
    "best_cnn2",
    "best_encoder",
    "by_shape",
    "cloud_cnn",
    "cnn2",
    "fast_cnn2",
    "fast_encoder",
    "fast_pnn",
    "folded",
    "in_agreement",
    "mirror_averaged",
    "pnn",
    "pnn_baseline",
    "pnn_classifier",
    "point_cloud",
    "pretrained",
    "vanilla_cnn",
]
