"""Finding an object on a plain background of any colour. Images are planes: `(batch, channels, height, width)`."""

import tensorflow as tf

# A background is plain if this share of the frame's edge lies within the tolerance of one colour, and so
# do the corners. The share is well below 1 because tightly cropped objects touch the edge.
PLAIN_SHARE = 0.65
PLAIN_TOLERANCE = 14.0
# Differences from the background below this are compression noise; the mask rises to 1 over the ramp.
NOISE_FLOOR = 8.0
RAMP = 16.0
# The PNN paper leaves a small border round the cropped object.
BORDER = 0.05


def find_object(pixels: tf.Tensor) -> tf.Tensor:
    """A soft mask `(batch, 1, height, width)` for images in 0-255: all ones without a plain background."""
    edges = edge_pixels(pixels)
    background = _quantile(edges, 0.5)[..., None]
    difference = tf.reduce_max(tf.abs(pixels - background[..., None]), axis=1, keepdims=True)
    noise = _quantile(tf.reduce_max(tf.abs(edges - background), axis=1), PLAIN_SHARE)
    threshold = NOISE_FLOOR + 3 * noise[:, None, None, None]
    mask = tf.clip_by_value((difference - threshold) / RAMP, 0, 1)
    corners = tf.stack([mask[:, 0, row, column] for row in (0, -1) for column in (0, -1)], axis=1)
    found = (noise <= PLAIN_TOLERANCE) & (tf.reduce_max(corners, axis=1) < 1)
    found &= tf.reduce_max(mask, axis=(1, 2, 3)) == 1
    return tf.maximum(mask, tf.cast(~found, tf.float32)[:, None, None, None])


def edge_pixels(pixels: tf.Tensor) -> tf.Tensor:
    """`(batch, channels, pixels)`: the outermost rows and columns."""
    return tf.concat([pixels[:, :, 0], pixels[:, :, -1], pixels[..., 0], pixels[..., -1]], axis=2)


def bounding_square(masks: tf.Tensor) -> tf.Tensor:
    """`(batch, 3)`: the centre's row and column, and the side, of a square round each mask."""
    solid = tf.cast(masks[:, 0] > 0.5, tf.float32)
    (top, bottom), (left, right) = (_extent(tf.reduce_sum(solid, axis=axis)) for axis in (2, 1))
    side = tf.maximum(tf.maximum(bottom - top, right - left), 1) * (1 + 2 * BORDER)
    return tf.stack([(top + bottom) / 2, (left + right) / 2, side], axis=1)


def _extent(profile: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where a profile starts and ends, but for a trace at either end: dust must not widen the crop."""
    trace = 0.001 * tf.reduce_sum(profile, axis=1, keepdims=True)
    start = tf.reduce_sum(tf.cast(tf.cumsum(profile, axis=1) < trace, tf.float32), axis=1)
    end = tf.reduce_sum(tf.cast(tf.cumsum(profile, axis=1, reverse=True) >= trace, tf.float32), axis=1)
    return start, end


def _quantile(values: tf.Tensor, share: float) -> tf.Tensor:
    rank = tf.cast(tf.cast(tf.shape(values)[-1], tf.float32) * share, tf.int32)
    return tf.raw_ops.NthElement(input=values, n=rank)
