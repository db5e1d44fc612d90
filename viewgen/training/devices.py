"""Where training runs: on every GPU, on every worker that `TF_CONFIG` names, or on the CPU."""

import contextlib
import functools
import os
from collections.abc import Iterator

import keras
import tensorflow as tf

from viewgen.errors import ViewgenError
from viewgen.training.precision import dtype_policy


@functools.cache
def strategy() -> tf.distribute.Strategy:
    """The process's strategy. With `TF_CONFIG`, call this before any other TensorFlow operation."""
    if os.environ.get("TF_CONFIG"):
        return tf.distribute.MultiWorkerMirroredStrategy()
    gpus, cpus = tf.config.list_logical_devices("GPU"), tf.config.list_logical_devices("CPU")
    if gpus or len(cpus) > 1:
        return tf.distribute.MirroredStrategy([device.name for device in gpus or cpus])
    return tf.distribute.get_strategy()


def is_chief() -> bool:
    """Whether this process writes files. Of several workers, only one does."""
    return bool(strategy().extended.should_checkpoint)


def same_on_all_workers(number: int) -> bool:
    if not isinstance(strategy(), tf.distribute.MultiWorkerMirroredStrategy):
        return True
    numbers = strategy().experimental_distribute_values_from_function(lambda _: tf.constant([float(number)]))
    return bool((strategy().gather(numbers, axis=0).numpy() == number).all())


def refuse_workers(command: str) -> None:
    if os.environ.get("TF_CONFIG"):
        raise ViewgenError(f"{command} runs on the devices of one machine; unset TF_CONFIG.")


@contextlib.contextmanager
def scope(seed: int, precision: str = "auto") -> Iterator[None]:
    """Build and compile models in here: it seeds them, mirrors them on all devices and sets their precision."""
    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(dtype_policy(precision))
    keras.utils.set_random_seed(seed)
    try:
        with strategy().scope():
            yield
    finally:
        keras.config.set_dtype_policy(previous)
