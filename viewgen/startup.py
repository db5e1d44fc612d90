"""Keeping the libraries' chatter out of a command's output."""

import os
import sys
import warnings
from pathlib import Path


def import_tensorflow_quietly() -> None:
    """Import TensorFlow and Keras without their banners, unless `TF_CPP_MIN_LOG_LEVEL` asks for them."""
    # viewgen refuses such an image itself, with its name.
    warnings.filterwarnings("ignore", "Image size .* could be decompression bomb")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if "tensorflow" in sys.modules or os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        return
    # The first banners are written by native code before it reads the log level.
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    tf.get_logger().setLevel("ERROR")
