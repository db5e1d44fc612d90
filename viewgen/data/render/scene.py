"""Ray casting and shading."""

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from PIL import Image

from viewgen.data.render.camera import Camera
from viewgen.data.render.parts import UNPAINTED, Part
from viewgen.data.render.shots import Light, Triple

BACKGROUND = 255
# A white surface stays this far below the background, so that the object can be told from it.
BRIGHTEST = 225 / 255
# No surface faces both lights, so this brings the best lit ones to full brightness.
EXPOSURE = 1.15
USUAL_LIGHT = Light()
# The far side of the bounding sphere is darker by this share, which sets parallel surfaces apart.
DEPTH_FADE = 0.3
AT_LEAST_HALF = [0] * 127 + [255] * 129


def lighting(
    camera: Camera, normals: np.ndarray, directions: np.ndarray, steps: np.ndarray, light: Light = USUAL_LIGHT
) -> np.ndarray:
    """The light on the points that rays reach after `steps` times their `directions`."""
    lengths = np.sqrt(np.einsum("nc,nc->n", normals, normals))
    # Faces often have no consistent winding, so each is lit on the side that the camera sees.
    scale = np.copysign(1 / np.maximum(lengths, 1e-20), -np.einsum("nc,nc->n", normals, directions))
    from_camera = np.abs(normals @ camera.axes[2] * scale)
    from_key = np.maximum(normals @ (np.array(light.direction, np.float32) @ camera.axes) * scale, 0)
    depth = ((steps - 1) * camera.rig.distance + 1) / 2
    total = np.minimum(EXPOSURE * (light.ambient + light.headlight * from_camera + light.key * from_key), 1)
    return BRIGHTEST * total * (1 - DEPTH_FADE * depth)


class Scene:
    """One object, ready to be photographed from any side."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._is_painted = any(part.colours is not None for part in parts)
        self._embree = EmbreeScene()
        for part in parts:
            TriangleMesh(self._embree, part.vertices.astype(np.float32), part.faces.astype(np.int32))
        self._points = np.concatenate([part.vertices for part in parts]).T.astype(np.float32, order="C")

    def photograph(
        self, camera: Camera, light: Light = USUAL_LIGHT, paint: Triple | float = UNPAINTED
    ) -> tuple[Image.Image, Image.Image]:
        """The picture, and the mask of the pixels that are at least half covered by the object.

        `paint` is for an object that has no colours.
        """
        rig = camera.rig
        rows, columns = camera.bounds(self._points)
        directions = camera.directions(rows, columns)
        hits = self._embree.run(np.broadcast_to(camera.position, directions.shape), directions, output=1)
        is_hit = hits["geomID"] >= 0
        rays = np.flatnonzero(is_hit)
        lit = lighting(camera, hits["Ng"].take(rays, 0), directions.take(rays, 0), hits["tfar"][rays], light)

        colours = self._paint(hits, rays) if self._is_painted else np.array(paint, np.float32)
        colours = colours * light.tint if light.tint else colours
        # One grey channel is three times as quick.
        samples = np.full((len(directions), 3) if colours.ndim else len(directions), BACKGROUND, np.uint8)
        samples[rays] = colours * (lit[:, None] if colours.ndim else lit)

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
