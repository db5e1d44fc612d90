"""A pinhole camera that looks at the unit sphere, with Z up."""

import math

import numpy as np

from viewgen.data.render.rigs import Rig

# Keeps the object off the outermost pixels, from which the background's colour is later read.
FRAME_MARGIN = 1.02


class Camera:
    """One eye of a rig at one viewpoint.

    Its picture is a window through the object's centre. Both eyes of a stereo pair look through the same
    window, so their rows match and the centre has no disparity.
    """

    def __init__(self, rig: Rig, azimuth: float, elevation: float, offset: float, roll: float = 0.0) -> None:
        turn, tilt = math.radians(azimuth), math.radians(elevation)
        right = [math.cos(turn), math.sin(turn), 0]
        up = [-math.sin(turn) * math.sin(tilt), math.cos(turn) * math.sin(tilt), math.cos(tilt)]
        back = [math.sin(turn) * math.cos(tilt), -math.cos(turn) * math.cos(tilt), math.sin(tilt)]
        self.rig = rig
        cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
        self.axes = (np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ [right, up, back]).astype(np.float32)
        self.position = np.array([offset, 0, rig.distance], np.float32) @ self.axes
        self._offset = offset
        self._half_width = FRAME_MARGIN * rig.distance / math.sqrt(rig.distance**2 - 1)

    def bounds(self, points: np.ndarray) -> tuple[slice, slice]:
        """The rows and columns of pixels that hold these `(3, n)` points."""
        x, y, z = self.axes @ points
        magnification = self.rig.distance / (self.rig.distance - z)
        return self._span(-y * magnification), self._span((x - self._offset) * magnification + self._offset)

    def directions(self, rows: slice, columns: slice) -> np.ndarray:
        """`(rays, 3)` steps from the camera to the window, through the samples of these pixels row by row."""
        right, up, _ = self.axes
        down = np.outer(self._samples(rows), -up) - self.position
        across = np.outer(self._samples(columns), right)
        # Tiling spares NumPy a slow broadcast along an axis of three.
        return (np.tile(down, len(across)) + across.ravel()).reshape(-1, 3)

    def _span(self, places: np.ndarray) -> slice:
        size = self.rig.size
        first, last = ((place / self._half_width + 1) * size / 2 for place in (places.min(), places.max()))
        return slice(max(int(first), 0), min(int(last) + 1, size))

    def _samples(self, pixels: slice) -> np.ndarray:
        per_pixel = self.rig.supersampling
        centres = np.arange(pixels.start * per_pixel, pixels.stop * per_pixel, dtype=np.float32) + 0.5
        return (centres * 2 / (self.rig.size * per_pixel) - 1) * self._half_width
