"""Starting TensorFlow for a command: with its quicker kernels, and without its chatter."""

import contextlib
import gc
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

STDOUT, STDERR = 1, 2


def prefer_onednn() -> None:
    """Ask for oneDNN's kernels, which TensorFlow takes unasked only on the newer x86 CPUs. Call it before importing."""
    if platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def import_tensorflow_quietly() -> None:
    """Import TensorFlow and Keras without their banners, unless `TF_CPP_MIN_LOG_LEVEL` asks for them."""
    # viewgen refuses such an image itself, with its name.
    warnings.filterwarnings("ignore", "Image size .* could be decompression bomb")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    prefer_onednn()
    if "tensorflow" in sys.modules or os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        return
    # The first banners are written by native code before it reads the log level.
    # The import makes a million objects that live to the end. Searching them for garbage, while it runs, in every
    # later collection and at the exit, would take a fifth of a short command's time.
    gc.disable()
    with silenced(STDERR):
        import tensorflow as tf
    gc.freeze()
    gc.enable()
    tf.get_logger().setLevel("ERROR")


@contextlib.contextmanager
def silenced(descriptor: int) -> Iterator[None]:
    """Discard what is written to `STDOUT` or `STDERR`, by native code too."""
    original = os.dup(descriptor)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        os.dup2(original, descriptor)
        os.close(original)
