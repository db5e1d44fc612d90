"""From decoded images to a model's input. Training, `predict` and the SavedModel all come through here."""

import dataclasses

import tensorflow as tf

from viewgen.data.foreground import bounding_square, edge_pixels, find_object
from viewgen.errors import ViewgenError

# Objects are sought in a copy whose shorter side is at most this, so that a photo's own size does not matter.
WORKING_SIDE = 320
WHOLE_FRAME = (0.0, 0.0, 1.0, 1.0)


@dataclasses.dataclass(frozen=True)
class Preparation:
    """How images become a model's input.

    Attributes:
        size: The side of the square result. Other shapes are padded, never distorted.
        channels: 1 for grey, 3 for colour, or 4 for the object in colour on white, with its mask.
        crop: With 4 channels, whether the square is fitted to the object instead of the frame.
        region: The part of the frame to use: left, top, right and bottom, as fractions of its sides.
        keep_background: With 4 channels, whether the colours stay as they are, instead of white round the object.
    """

    size: int
    channels: int
    crop: bool = False
    region: tuple[float, ...] = WHOLE_FRAME
    keep_background: bool = False

    def __post_init__(self) -> None:
        starts, ends = self.region[:2], self.region[2:]
        if len(self.region) != 4 or not all(0 <= a < b <= 1 for a, b in zip(starts, ends, strict=True)):
            raise ViewgenError(
                f"region {self.region} is not left,top,right,bottom as fractions of the frame; "
                "the central quarter is 0.25,0.25,0.75,0.75."
            )

    @property
    def decoded_side(self) -> int:
        """The shorter side to which a file may be reduced as it is decoded."""
        left, top, right, bottom = self.region
        return round(max(WORKING_SIDE, self.size) / min(right - left, bottom - top))


def prepare(images: tf.Tensor, preparation: Preparation, masks: tf.Tensor | None = None) -> tf.Tensor:
    """Turn uint8 `(batch, height, width, 1 or 3)` images into uint8 `(batch, size, size, channels)`.

    `masks` replace the search for the object. They are for training targets only, since serving has none.
    """
    images = _region(images, preparation.region)
    if preparation.channels == 4:
        planes = _isolated_object(images, preparation, masks)
    else:
        planes = _planes(images)
        padding = _edge_colour(planes)
        planes = _as_colour(_resample(_frame(planes), preparation.size, planes - padding)[0] + padding)
        if preparation.channels == 1:
            planes = 0.299 * planes[:, :1] + 0.587 * planes[:, 1:2] + 0.114 * planes[:, 2:]
    prepared = tf.transpose(tf.saturate_cast(planes + 0.5, tf.uint8), (0, 2, 3, 1))
    return tf.ensure_shape(prepared, (None, preparation.size, preparation.size, preparation.channels))


def as_input(prepared: tf.Tensor) -> tf.Tensor:
    """Prepared images as the networks take them: float32 in [0, 1]."""
    return tf.cast(prepared, tf.float32) * (1 / 255)


def as_drawn(prepared: tf.Tensor, size: int, *, has_background: bool) -> tf.Tensor:
    """Prepared images with masks as a decoder should draw them: float32 in [0, 1], of this size and on white."""
    images = as_input(prepared) if prepared.shape[1] == size else tf.image.resize(prepared, (size, size), "area") / 255
    if not has_background:
        return images
    colour, mask = tf.split(images, (3, 1), axis=-1)
    return tf.concat([colour * mask + 1 - mask, mask], axis=-1)


def _isolated_object(images: tf.Tensor, preparation: Preparation, masks: tf.Tensor | None) -> tf.Tensor:
    size = preparation.size
    pixels = _shrunk(images, max(WORKING_SIDE, size))
    if masks is None:
        alpha = find_object(pixels)
    else:
        given = tf.cast(_region(masks[..., :1], preparation.region), tf.float32)
        # Masks are saved with 1 or with 255 on the object.
        given /= tf.maximum(tf.reduce_max(given, axis=(1, 2), keepdims=True), 1)
        alpha = _planes(tf.image.resize(given, tf.shape(pixels)[2:]))
    square = bounding_square(alpha) if preparation.crop else _frame(pixels)
    if preparation.keep_background:
        # A scene, in which no object is found, gets no border.
        square = tf.where(tf.reduce_min(alpha, axis=(2, 3)) == 1, _frame(pixels), square)
        padding = _edge_colour(pixels)
        colour, mask = _resample(square, size, pixels - padding, alpha)
        colour += padding
    else:
        # White is added after the resampling, on fewer pixels, and so also lies outside the frame.
        colour, mask = _resample(square, size, pixels * alpha, alpha)
        colour += 255 * (1 - mask)
    return tf.concat([_as_colour(colour), 255 * mask], axis=1)


def _edge_colour(pixels: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(edge_pixels(pixels), axis=2)[..., None, None]


def _as_colour(pixels: tf.Tensor) -> tf.Tensor:
    return tf.tile(pixels, (1, 3 // tf.shape(pixels)[1], 1, 1))


def _planes(images: tf.Tensor) -> tf.Tensor:
    """float32 `(batch, channels, height, width)`. TensorFlow is slow along a last axis as short as the channels'."""
    return tf.cast(tf.transpose(images, (0, 3, 1, 2)), tf.float32)


def _region(images: tf.Tensor, region: tuple[float, ...]) -> tf.Tensor:
    if tuple(region) != WHOLE_FRAME:
        sides = tf.cast(tf.shape(images)[2:0:-1], tf.float32)
        start = tf.minimum(tf.round(sides * region[:2]), sides - 1)
        end = tf.maximum(tf.round(sides * region[2:]), start + 1)
        left, top, right, bottom = tf.unstack(tf.cast(tf.concat([start, end], axis=0), tf.int32), num=4)
        images = images[:, top:bottom, left:right]
    return images


def _shrunk(images: tf.Tensor, shorter_side: int) -> tf.Tensor:
    sides = tf.shape(images)[1:3]
    factor = shorter_side / tf.reduce_min(sides)
    new_sides = tf.cast(tf.round(tf.cast(sides, tf.float64) * factor), tf.int32)
    return tf.cond(factor < 1, lambda: _planes(tf.image.resize(images, new_sides, "area")), lambda: _planes(images))


def _frame(pixels: tf.Tensor) -> tf.Tensor:
    """The centre's row and column and the side of the square that holds the whole frame."""
    sides = tf.cast(tf.shape(pixels)[2:], tf.float32)
    return tf.concat([sides / 2, [tf.reduce_max(sides)]], axis=0)[None]


def _resample(squares: tf.Tensor, size: int, *batches: tf.Tensor) -> list[tf.Tensor]:
    """Cut a square from each image of equally sized batches, with zeros outside the frame.

    A new pixel is the mean of the area it covers, or a linear interpolation where it covers less than one
    old pixel. `tf.image.crop_and_resize` would alias, and lose a chair's thin legs.
    """
    step = squares[:, 2, None, None] / size
    reach = tf.maximum(step, 1) / 2

    def weights(axis: int) -> tf.Tensor:
        offsets = tf.range(size, dtype=tf.float32)[:, None] + (1 - size) / 2
        centres = squares[:, axis, None, None] + offsets * step
        starts = tf.range(tf.shape(batches[0])[axis + 2], dtype=tf.float32)
        overlap = tf.minimum(centres + reach, starts + 1) - tf.maximum(centres - reach, starts)
        return tf.nn.relu(overlap)[:, None]

    rows, columns, area = weights(0), weights(1), tf.square(2 * reach)[:, None]
    return [tf.matmul(rows @ pixels, columns, transpose_b=True) / area for pixels in batches]
