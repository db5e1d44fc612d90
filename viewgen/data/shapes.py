"""Views of stretched objects, made from the views of the real ones.

Seen from far enough, a view of an object that is stretched along its axes is an affine warp of one of the
original's views, from a slightly different direction. So every object with many views yields further,
consistent objects without a mesh or a renderer.
"""

import numpy as np

from viewgen.data.foreground import BORDER


def random_stretches(objects: int, shapes: int, limit: float, seed: int) -> np.ndarray:
    """`(objects, shapes, 3)` factors that keep the volume. Each object's first shape is its own."""
    logarithms = np.random.default_rng(seed).uniform(-1, 1, (objects, shapes, 3)) * limit
    logarithms[:, 0] = 0
    return np.exp(logarithms - logarithms.mean(axis=-1, keepdims=True))


def random_recolourings(objects: int, shapes: int, seed: int) -> np.ndarray:
    """`(objects, shapes, 4, 4)` matrices that shuffle red, green and blue. Each object's first shape is its own.

    A few objects have too few colours for a network to learn that colour carries over to another view.
    """
    orders = np.tile(np.arange(4), (objects, shapes, 1))
    orders[:, 1:, :3] = np.random.default_rng(seed).permuted(orders[:, 1:, :3], axis=-1)
    return np.eye(4, dtype=np.float32)[orders]


def stretched_views(viewpoints: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How views change when their objects are stretched by `(n, 3)` factors in width, depth and height.

    Returns the `(n, 2, 2)` maps from old to new places in the image, and the viewpoints that the results show.
    """
    right_down, towards = _camera_axes(viewpoints)
    x, y, z = (towards * factors).T
    new = np.degrees(np.stack([np.arctan2(x, -y), np.arctan2(z, np.hypot(x, y))], axis=1))
    return (_camera_axes(new)[0] * factors[:, None]) @ right_down.transpose(0, 2, 1), new


def rolling(degrees: np.ndarray) -> np.ndarray:
    """`(n, 2, 2)` maps that turn places in an image clockwise."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)


def cropping_maps(forward: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Maps for `warp` that move each place by `forward` and crop to the object again, as `prepare` would."""
    size = masks.shape[1]
    solid = masks > 127
    # The top and the bottom of each column include the whole convex hull.
    rows = np.concatenate([solid.argmax(axis=1), size - 1 - solid[:, ::-1].argmax(axis=1)], axis=1)
    columns = np.broadcast_to(np.tile(np.arange(size), 2), rows.shape)
    present = np.tile(solid.any(axis=1), 2)[:, None]
    present |= ~present.any(axis=2, keepdims=True)
    places = forward @ ((np.stack([columns, rows], axis=1) + 0.5) / size - 0.5)
    low, high = np.where(present, places, np.inf).min(axis=2), np.where(present, places, -np.inf).max(axis=2)
    side = ((high - low).max(axis=1) + 1 / size) * (1 + 2 * BORDER)
    backward = np.linalg.inv(forward)
    return np.concatenate([backward * side[:, None, None], backward @ ((low + high) / 2)[..., None]], axis=2)


def _camera_axes(viewpoints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The image's right and down `(n, 2, 3)`, and the direction to the camera, with Z up and the front at -Y."""
    azimuth, elevation = np.radians(np.nan_to_num(viewpoints.astype(float))).T
    sin, cos, rise, level = np.sin(azimuth), np.cos(azimuth), np.sin(elevation), np.cos(elevation)
    right_down = np.array([[cos, sin, 0 * sin], [sin * rise, -cos * rise, -level]]).transpose(2, 0, 1)
    return right_down, np.stack([sin * level, -cos * level, rise], axis=1)
