"""tf.data pipelines over prepared views.

A batch is a function of `(seed, step)` alone, so a resumed run and every worker see the same batches.
Pixels are gathered by index, and never copied as a whole.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from viewgen.data.augment import RESAMPLING_BLUR, Jitter, morph, sharpen, warp
from viewgen.data.prepare import as_input
from viewgen.data.views import Views

NO_JITTER = Jitter()
PARALLEL_BATCHES = 4
Arrays = dict[str, np.ndarray]
# From a batch's places among the rows, which of them are mirrored, and the jitter's maps, to `morph`'s places.
Turn = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def training_batches(
    views: Views,
    rows: np.ndarray,
    classes: Sequence[str],
    *,
    batch_size: int = 32,
    jitter: Jitter = NO_JITTER,
    turn: Turn | None = None,
    sharpness: float = 0.0,
    mirror: bool = False,
    seed: int = 0,
    first_step: int = 0,
) -> tf.data.Dataset:
    """Endless shuffled `(images, one-hot classes)` batches; an epoch is `len(rows) // batch_size` of them.

    `images` has the keys `left` and `right`, or `image`. Both eyes get the same jitter. With `mirror`,
    half of the views are mirrored and their eyes swapped, which keeps near things near. With a `turn`, such as
    `turned_pairs.PairTurn`, each pair is turned in space before the jitter.

    A warp blurs, so every new image is sharper than those trained on, and a network may take that for the fine detail
    of some class. A `sharpness` above 0 undoes that blur, and adds or removes one of up to this variance, in pixels².
    """
    targets = class_numbers(views.labels[rows], classes)

    def draw(step: int) -> Arrays:
        chosen = shuffled_batch(len(rows), batch_size, seed, step)
        random = step_random(seed, step)
        images = views.pixels[rows[chosen]]
        flipped = random.random(batch_size) < 0.5 if mirror else np.zeros(batch_size, bool)
        images[flipped] = images[flipped, ::-1, :, ::-1]
        maps, gains = jitter.draw(random, batch_size)
        maps = turn(chosen, flipped, maps, random) if turn else maps
        blurs = (RESAMPLING_BLUR + random.uniform(-sharpness, sharpness, batch_size)).astype(np.float32)
        return {"images": images, "maps": maps, "gains": gains, "blurs": blurs, "targets": targets[chosen]}

    def finish(batch: dict[str, tf.Tensor]) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        images = as_input(batch["images"])
        if turn or sharpness or jitter != NO_JITTER:
            eyes, *shape = images.shape[1:]
            single, maps = tf.reshape(images, (-1, *shape)), batch["maps"]
            single = sharpen(single, tf.repeat(batch["blurs"], eyes)) if sharpness else single
            warped = morph(single, maps) if turn else warp(single, tf.repeat(maps, eyes, axis=0), "NEAREST")
            images = tf.reshape(warped, (-1, eyes, *shape)) * batch["gains"][:, None, None, None, None]
        return named_eyes(tf.unstack(images, axis=1)), tf.one_hot(batch["targets"], len(classes))

    return from_steps(draw, finish, first_step)


def ordered_batches(
    views: Views, rows: np.ndarray, classes: Sequence[str], *, batch_size: int = 256
) -> tf.data.Dataset:
    """Each of `rows` once, in order and unchanged, as `(images, one-hot classes)` batches."""
    targets = class_numbers(views.labels[rows], classes)

    def gather(step: int) -> Arrays:
        part = slice(step * batch_size, (step + 1) * batch_size)
        return {"images": views.pixels[rows[part]], "targets": targets[part]}

    def finish(batch: dict[str, tf.Tensor]) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        eyes = tf.unstack(as_input(batch["images"]), axis=1)
        return named_eyes(eyes), tf.one_hot(batch["targets"], len(classes))

    return from_steps(gather, finish, 0, math.ceil(len(rows) / batch_size))


def from_steps(
    draw: Callable[[int], Arrays], finish: Callable[..., object], first_step: int, end: int = 2**62
) -> tf.data.Dataset:
    """A data set of `finish(draw(step))`: NumPy chooses and gathers, and TensorFlow does the pixel work."""
    example = draw(first_step)

    def batch(step: tf.Tensor) -> object:
        types = [tf.as_dtype(array.dtype) for array in example.values()]
        tensors = tf.numpy_function(lambda step: list(draw(int(step)).values()), [step], types)
        shaped = zip(example.items(), tensors, strict=True)
        return finish({key: tf.ensure_shape(t, (None, *array.shape[1:])) for (key, array), t in shaped})

    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    # The autotuner's thread can sleep through the end of an iterator, which then hangs for up to a minute.
    options.autotune.enabled = False
    batch = tf.autograph.experimental.do_not_convert(batch)
    steps = tf.data.Dataset.range(first_step, end)
    return steps.map(batch, num_parallel_calls=PARALLEL_BATCHES).prefetch(2).with_options(options)


def shuffled_batch(count: int, batch_size: int, seed: int, step: int) -> np.ndarray:
    """Which of `count` examples a step takes. None comes twice in an epoch, and every batch is full."""
    if batch_size > count:
        raise ValueError(f"`batch_size` must not exceed the {count} examples. Received: {batch_size}")
    epoch, place = divmod(step, count // batch_size)
    return _order(count, seed, epoch)[place * batch_size : (place + 1) * batch_size]


@functools.lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, 0]).permutation(count)


def step_random(seed: int, step: int) -> np.random.Generator:
    return np.random.default_rng([seed, step, 1])


def class_numbers(labels: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Each label's place among `classes`, or -1."""
    places = {label: place for place, label in enumerate(classes)}
    return np.array([places.get(label, -1) for label in labels.tolist()], np.int32)


def named_eyes(eyes: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
    return dict(zip(eye_names(len(eyes)), eyes, strict=True))


def eye_names(eyes: int) -> tuple[str, ...]:
    """What a model calls its images."""
    return ("left", "right") if eyes == 2 else ("image",)
