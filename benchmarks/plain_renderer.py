"""The yardstick for rendering: a single-threaded trimesh loop that makes the same pictures of uncoloured meshes."""

from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from viewgen.data.render.camera import Camera
from viewgen.data.render.manifest import manifest, view_files
from viewgen.data.render.parts import UNPAINTED
from viewgen.data.render.rigs import RIGS
from viewgen.data.render.scene import AT_LEAST_HALF, BACKGROUND, lighting
from viewgen.data.render.sources import Source

RIG = RIGS["chairs"]


def plain_loop(sources: list[Source], out: Path) -> None:
    """Load with trimesh, cast every ray of every frame through trimesh, and save with Pillow's defaults."""
    frame, side = slice(0, RIG.size), RIG.size * RIG.supersampling
    for source in sources:
        mesh = trimesh.load_mesh(source.path)
        mesh.apply_translation(-mesh.bounds.mean(axis=0))
        mesh.apply_scale(1 / np.linalg.norm(mesh.vertices, axis=1).max())
        for viewpoint, files in zip(RIG.viewpoints, view_files(source, RIG), strict=True):
            camera = Camera(RIG, *viewpoint, offset=0)
            directions = camera.directions(frame, frame)
            faces = mesh.ray.intersects_first(np.broadcast_to(camera.position, directions.shape), directions)
            is_hit = faces >= 0
            normals, rays = mesh.face_normals[faces[is_hit]], directions[is_hit]
            to_faces = mesh.triangles[faces[is_hit], 0] - camera.position
            steps = np.nan_to_num(np.vecdot(to_faces, normals) / np.vecdot(rays, normals), nan=1)
            samples = np.full(side * side, BACKGROUND, np.uint8)
            samples[is_hit] = UNPAINTED * lighting(camera, normals, rays, steps)
            image, coverage = (
                Image.fromarray(values.reshape(side, side)).reduce(RIG.supersampling)
                for values in (samples, is_hit * np.uint8(255))
            )
            for name, picture in ((files["image"], image), (files["mask"], coverage.point(AT_LEAST_HALF))):
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                picture.save(out / name)
    (out / "views.csv").write_bytes(manifest(sources, RIG))
