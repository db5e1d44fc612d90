"""Functions that return plain functional Keras models."""

from viewgen.models.pose import fast_encoder, fast_pnn, pnn, pnn_baseline, pnn_classifier
from viewgen.models.stereo import cnn2, fast_cnn2, mirror_averaged, vanilla_cnn

__all__ = [
    "cnn2",
    "fast_cnn2",
    "fast_encoder",
    "fast_pnn",
    "mirror_averaged",
    "pnn",
    "pnn_baseline",
    "pnn_classifier",
    "vanilla_cnn",
]
