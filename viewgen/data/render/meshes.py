"""Mesh files, read into parts that stand upright in the unit sphere."""

import importlib.util
from dataclasses import replace
from pathlib import Path

import numpy as np

from viewgen.data.render.off import read_off
from viewgen.data.render.parts import Part
from viewgen.data.render.records import file_digest
from viewgen.data.render.sources import STEP_SUFFIXES
from viewgen.errors import ViewgenError, missing_extra

# Rotations that take each axis to +Z. That of Y also takes glTF's front, +Z, to -Y.
UPRIGHT = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-z": [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
}


def load_mesh(path: Path, up: str) -> tuple[list[Part], dict[str, str | None]]:
    """A mesh's parts, and the digests of the files that they depend on, by path from the mesh's folder."""
    if path.suffix.lower() in STEP_SUFFIXES and not importlib.util.find_spec("cascadio"):
        raise missing_extra(f"Reading {path}", "step")
    digests = {path.name: file_digest(path)}
    try:
        parts, companions = _read(path)
        return normalized([_without_loose_vertices(part) for part in parts], up), digests | companions
    # trimesh answers damage with whatever exception its parser happens to meet.
    except Exception as error:
        reason = " ".join(str(error).split()) or type(error).__name__
        raise ViewgenError(f"{path} is empty or damaged ({reason}); export it again or remove it.") from error


def _read(path: Path) -> tuple[list[Part], dict[str, str | None]]:
    if path.suffix.lower() == ".off":
        return [read_off(path.read_bytes())], {}
    # trimesh is slow to import, and only a worker with such a mesh to render needs it.
    from viewgen.data.render.formats import read_parts

    return read_parts(path)


def _without_loose_vertices(part: Part) -> Part:
    """Vertices that no face uses must not widen the frame."""
    if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
        raise ValueError("a face names a vertex that is not there")
    is_used = np.zeros(len(part.vertices), bool)
    is_used[part.faces] = True
    return replace(part, vertices=part.vertices[is_used], faces=(is_used.cumsum() - 1)[part.faces])


def normalized(parts: list[Part], up: str) -> list[Part]:
    if not all(np.isfinite(part.vertices).all() for part in parts):
        raise ValueError("some vertices are not finite numbers")
    triangles = (part.vertices[part.faces.T] for part in parts)
    if not any(np.cross(b - a, c - a).any() for a, b, c in triangles):
        raise ValueError("it has no surface")
    points = np.concatenate([part.vertices for part in parts])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = np.linalg.norm(points - centre, axis=1).max()
    transform = np.transpose(UPRIGHT[up]) / radius
    return [replace(part, vertices=(part.vertices - centre) @ transform) for part in parts]
