"""Running `prepare` over a whole data set, in bounded memory."""

import dataclasses
import functools
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from viewgen.data.images import ImageFiles
from viewgen.data.prepare import Preparation, prepare
from viewgen.data.views import Views

BATCH_BYTES = 2**22
# Larger results go to a temporary file, which the system pages in and out.
MEMORY_BYTES = 2**30


def prepare_views(views: Views, preparation: Preparation, *, with_masks: bool = False) -> Views:
    """The same views with their images prepared: an array `(n, eyes, size, size, channels)`.

    With `with_masks`, the data's own masks replace the search for the object.
    """
    prepared = allocate((len(views), views.eyes, preparation.size, preparation.size, preparation.channels))
    sources = [views.images, views.masks] if with_masks and views.masks is not None else [views.images]
    streams = [s.decode(preparation.decoded_side) if isinstance(s, ImageFiles) else s for s in sources]
    done = 0
    with tqdm(total=len(views), desc="Loading", unit=" views", leave=False, delay=1, disable=None) as bar:
        for batch in _batches(zip(*streams, strict=True)):
            rows = len(batch[0])
            prepared[done : done + rows] = _graph(preparation, len(batch))(*batch)
            done += rows
            bar.update(rows)
    return dataclasses.replace(views, images=prepared)


def prepare_targets(views: Views, prepared: Views, preparation: Preparation) -> np.ndarray:
    """The images for a PNN to draw and to put in scenes: the prepared ones, with the data's own masks where no
    object was found, or everywhere with `keep_background`."""
    if views.masks is None:
        return prepared.pixels
    if preparation.keep_background:
        # A mask that is found takes in a rim of the background, which would give the object away in a scene.
        return prepare_views(views, preparation, with_masks=True).pixels
    # The mask is then the whole frame, which is a filled rectangle.
    solids = (image[0, ..., 3] > 127 for image in prepared.pixels)
    unfound = np.flatnonzero([solid.sum() == solid.any(0).sum() * solid.any(1).sum() for solid in solids])
    if not len(unfound):
        return prepared.pixels
    targets = allocate(prepared.pixels.shape)
    targets[:] = prepared.pixels
    targets[unfound] = prepare_views(views[unfound], preparation, with_masks=True).pixels
    return targets


def allocate(shape: tuple[int, ...]) -> np.ndarray:
    """An empty uint8 array, in memory if it is small enough."""
    if math.prod(shape) <= MEMORY_BYTES:
        return np.empty(shape, np.uint8)
    with tempfile.TemporaryFile() as file:
        # Writing claims the space now. A full disk under a sparse memory map would kill the process.
        for _ in range(shape[0]):
            file.write(bytes(math.prod(shape[1:])))
        file.flush()
        return np.memmap(file, np.uint8, "r+", shape=shape)


def _batches(rows: Iterable[tuple[np.ndarray, ...]]) -> Iterator[list[np.ndarray]]:
    """Stack neighbouring rows that have the same shapes."""
    pending: list[tuple[np.ndarray, ...]] = []

    def stacked() -> list[np.ndarray]:
        return [np.stack(column) for column in zip(*pending, strict=True)]

    for row in rows:
        if pending and (
            len(pending) * row[0].nbytes >= BATCH_BYTES
            or [part.shape for part in row] != [part.shape for part in pending[0]]
        ):
            yield stacked()
            pending = []
        pending.append(row)
    if pending:
        yield stacked()


@functools.cache
def _graph(preparation: Preparation, arguments: int) -> Callable[..., tf.Tensor]:
    """`prepare` for all eyes, traced once for images of any size."""

    @tf.function(input_signature=[tf.TensorSpec([None] * 5, tf.uint8)] * arguments, autograph=False)
    def prepare_eyes(images: tf.Tensor, masks: tf.Tensor | None = None) -> tf.Tensor:
        def flat(array: tf.Tensor) -> tf.Tensor:
            return tf.reshape(array, [-1, *tf.unstack(tf.shape(array)[2:], num=3)])

        prepared = prepare(flat(images), preparation, None if masks is None else flat(masks))
        return tf.reshape(prepared, [tf.shape(images)[0], -1, *prepared.shape[1:]])

    return prepare_eyes
