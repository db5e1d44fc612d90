"""Ray casting and shading."""

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from PIL import Image

from viewgen.data.render.camera import Camera
from viewgen.data.render.parts import UNPAINTED, Part

BACKGROUND = 255
# A white surface stays this far below the background, so that the object can be told from it.
BRIGHTEST = 225 / 255
AMBIENT, HEADLIGHT, TOP_LIGHT = 0.25, 0.35, 0.4
# No surface faces both lights, so this brings the best lit ones to full brightness.
EXPOSURE = 1.15
# Right, up and back from the camera. With no sideways part, a mirrored object gives a mirrored picture.
TOP_LIGHT_DIRECTION = np.array([0, 0.8, 0.6], np.float32)
# The far side of the bounding sphere is darker by this share, which sets parallel surfaces apart.
DEPTH_FADE = 0.3
AT_LEAST_HALF = [0] * 127 + [255] * 129


def lighting(camera: Camera, normals: np.ndarray, directions: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The light on the points that rays reach after `steps` times their `directions`."""
    lengths = np.sqrt(np.einsum("nc,nc->n", normals, normals))
    # Faces often have no consistent winding, so each is lit on the side that the camera sees.
    scale = np.copysign(1 / np.maximum(lengths, 1e-20), -np.einsum("nc,nc->n", normals, directions))
    from_camera = np.abs(normals @ camera.axes[2] * scale)
    from_top = np.maximum(normals @ (TOP_LIGHT_DIRECTION @ camera.axes) * scale, 0)
    depth = ((steps - 1) * camera.rig.distance + 1) / 2
    light = np.minimum(EXPOSURE * (AMBIENT + HEADLIGHT * from_camera + TOP_LIGHT * from_top), 1)
    return BRIGHTEST * light * (1 - DEPTH_FADE * depth)


class Scene:
    """One object, ready to be photographed from any side."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._is_painted = any(part.colours is not None for part in parts)
        self._embree = EmbreeScene()
        for part in parts:
            TriangleMesh(self._embree, part.vertices.astype(np.float32), part.faces.astype(np.int32))
        self._points = np.concatenate([part.vertices for part in parts]).T.astype(np.float32, order="C")

    def photograph(self, camera: Camera) -> tuple[Image.Image, Image.Image]:
        """The picture, and the mask of the pixels that are at least half covered by the object."""
        rig = camera.rig
        rows, columns = camera.bounds(self._points)
        directions = camera.directions(rows, columns)
        hits = self._embree.run(np.broadcast_to(camera.position, directions.shape), directions, output=1)
        is_hit = hits["geomID"] >= 0
        rays = np.flatnonzero(is_hit)
        light = lighting(camera, hits["Ng"].take(rays, 0), directions.take(rays, 0), hits["tfar"][rays])

        samples = np.full((len(directions), 3) if self._is_painted else len(directions), BACKGROUND, np.uint8)
        samples[rays] = self._paint(hits, rays) * light[:, None] if self._is_painted else UNPAINTED * light

        def develop(values: np.ndarray, background: str) -> Image.Image:
            grid = values.reshape((rows.stop - rows.start) * rig.supersampling, -1, *values.shape[1:])
            patch = Image.fromarray(grid).reduce(rig.supersampling)
            frame = Image.new("L" if rig.grey else patch.mode, (rig.size, rig.size), background)
            frame.paste(patch, (columns.start, rows.start))
            return frame

        coverage = develop(is_hit * np.uint8(255), "black")
        return develop(samples, "white"), coverage.point(AT_LEAST_HALF)

    def _paint(self, hits: dict[str, np.ndarray], rays: np.ndarray) -> np.ndarray:
        part_indices, faces, u, v = (hits[key][rays] for key in ("geomID", "primID", "u", "v"))
        weights = np.column_stack([1 - u - v, u, v])
        colours = np.empty((len(rays), 3), np.float32)
        for index in np.unique(part_indices):
            on_part = part_indices == index
            colours[on_part] = self._parts[index].paint(faces[on_part], weights[on_part])
        return colours
