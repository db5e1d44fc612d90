"""Triangles with their paint: what every mesh format is read into."""

from dataclasses import dataclass

import numpy as np

UNPAINTED = 190.0


@dataclass(frozen=True)
class Part:
    """A piece of a mesh with one material.

    Attributes:
        vertices: `(vertices, 3)` positions.
        faces: `(faces, 3)` indices of vertices.
        colours: `(faces, 3, 3)` RGB from 0 to 255 at each corner of each face.
        texture: A `(height, width, 3)` image, which multiplies the colours.
        uv: `(faces, 3, 2)` places of the corners in the texture, from its lower left.
    """

    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray | None = None
    texture: np.ndarray | None = None
    uv: np.ndarray | None = None

    def paint(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray | float:
        """The colours of points, each given by its face and the weights of that face's three corners."""
        if self.colours is None:
            return UNPAINTED
        colours = np.einsum("nk,nkc->nc", weights, self.colours[faces])
        if self.texture is None or self.uv is None:
            return colours
        u, v = np.einsum("nk,nkc->cn", weights, self.uv[faces])
        height, width, _ = self.texture.shape
        rows, columns = np.floor([(1 - v) * height, u * width]).astype(int)
        return colours * self.texture[rows % height, columns % width] / 255
