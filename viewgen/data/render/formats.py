"""OBJ, PLY, STL, glTF and STEP files, read through trimesh."""

import io
import logging
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial, empty_material

from viewgen.data.render.parts import UNPAINTED, Part
from viewgen.data.render.records import file_digest
from viewgen.data.render.sources import STEP_SUFFIXES
from viewgen.startup import STDOUT, silenced

STL_HEADER_BYTES = 80

# Without a handler, Python prints trimesh's traceback for each missing texture, which does no harm here.
logging.getLogger("trimesh").addHandler(logging.NullHandler())


class _Companions(trimesh.resolvers.FilePathResolver):
    """Finds a mesh's material and texture files, and notes the digest of each one that is asked for."""

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self.digests: dict[str, str | None] = {}

    def get(self, name: str) -> bytes:
        # Exporters write Windows separators, and folders that exist only on the author's machine.
        written = Path(name.strip().replace("\\", "/"))
        for candidate in (str(written), written.name):
            path = Path(self.parent, candidate)
            self.digests[candidate] = file_digest(path)
            if self.digests[candidate]:
                return path.read_bytes()
        raise FileNotFoundError(f"{name} is missing")


def read_parts(path: Path) -> tuple[list[Part], dict[str, str | None]]:
    """Every set of triangles in the file, where its scene puts it, and the digests of its companions."""
    companions = _Companions(path.parent)
    # Given a path, trimesh fails on a file name that is not UTF-8.
    content, file_type = path.read_bytes(), path.suffix[1:].lower()
    if path.suffix.lower() in STEP_SUFFIXES:
        content, file_type = _tessellated(content), "glb"
    scene = trimesh.load_scene(io.BytesIO(content), file_type, companions, process=False, fix_texture=False)
    if file_type == "ply" and any(companions.digests.values()):
        # Splitting vertices at a texture's seams parts them from their colours, so only a texture merits it.
        scene = trimesh.load_scene(io.BytesIO(content), file_type, companions, process=False, fix_texture=True)
    parts = []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        mesh = scene.geometry[name]
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces):
            _require_whole_ply(mesh)
            vertices = trimesh.transform_points(mesh.vertices, transform)
            paint = (_stl_colours(mesh, content),) if "stl" in mesh.face_attributes else _paint(mesh)
            parts.append(Part(vertices, np.asarray(mesh.faces), *paint))
    return parts, companions.digests


def _tessellated(step: bytes) -> bytes:
    """A STEP file's solids as GLB."""
    import cascadio

    with silenced(STDOUT):
        # A tolerance in proportion to each edge suits a screw as well as a ship.
        glb = cascadio.load(step, tol_linear=0.01, tol_angular=0.2, tol_relative=True)
    if not glb:
        raise ValueError("it holds no solid that can be read")
    return glb


def _require_whole_ply(mesh: trimesh.Trimesh) -> None:
    """trimesh reads as much of a text PLY file as there is, which would pass part of an object for all."""
    for element in mesh.metadata.get("_ply_raw", {}).values():
        columns = element.get("data")
        if isinstance(columns, dict) and any(len(column) < element["length"] for column in columns.values()):
            raise ValueError("its header promises more than the file holds")


def _paint(mesh: trimesh.Trimesh) -> tuple[np.ndarray | None, ...]:
    """A part's colours, followed by its texture and uv if it has them."""
    visual = mesh.visual
    if not isinstance(visual, TextureVisuals):
        return (_own_colours(mesh),)
    material = visual.material
    white = np.broadcast_to(255.0, (len(mesh.faces), 3, 3))
    if isinstance(material, PBRMaterial):
        image, tint, own = material.baseColorTexture, material.baseColorFactor, _own_colours(mesh)
        colours = (white if own is None else own) * (1 if tint is None else _shares(tint))
    elif material.image == empty_material().image:
        # trimesh makes this one up where the file's material or texture is missing.
        return (_own_colours(mesh),)
    elif material.image is not None and visual.uv is not None:
        # Outside glTF a texture replaces the other colours, which exporters often leave black.
        image, colours = material.image, white
    else:
        own = _own_colours(mesh)
        return (white * _shares(material.diffuse) if own is None else own,)
    if image is None or visual.uv is None:
        return (colours,)
    return colours, np.asarray(image.convert("RGB")), np.nan_to_num(visual.uv[mesh.faces, :2])


def _own_colours(mesh: trimesh.Trimesh) -> np.ndarray | None:
    """The colours that the vertices or faces carry. trimesh files them under attributes beside a material."""
    visual: Any = mesh.visual
    if isinstance(visual, TextureVisuals):
        by_vertex = visual.vertex_attributes.get("color", mesh.vertex_attributes.get("color"))
        by_face = mesh.face_attributes.get("color")
    else:
        by_vertex = visual.vertex_colors if visual.kind == "vertex" else None
        by_face = visual.face_colors if visual.kind == "face" else None
    if by_vertex is not None:
        return 255 * _shares(by_vertex)[mesh.faces]
    return None if by_face is None else 255 * _shares(by_face)[:, None].repeat(3, axis=1)


def _shares(colours: ArrayLike) -> np.ndarray:
    """RGB from 0 to 1, out of RGB or RGBA in floats, bytes or glTF's 16-bit numbers."""
    colours = np.asarray(colours)
    full = 1 if colours.dtype.kind == "f" else 65535 if colours.dtype == np.uint16 else 255
    return np.clip(colours[..., :3] / full, 0, 1, dtype=np.float32)


def _stl_colours(mesh: trimesh.Trimesh, content: bytes) -> np.ndarray | None:
    """Binary STL has two conventions for five bits a channel, and Materialise's marks the header."""
    is_materialise = b"COLOR=" in content[:STL_HEADER_BYTES]
    bits = np.asarray(mesh.face_attributes["stl"])[:, None]
    is_painted = bits >> 15 != is_materialise
    if not (bits.any() and is_painted.any()):
        return None
    channels = bits >> np.array([0, 5, 10] if is_materialise else [10, 5, 0]) & 31
    return np.where(is_painted, channels * 255 / 31, UNPAINTED)[:, None].repeat(3, axis=1)
