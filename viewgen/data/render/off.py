"""The OFF format. trimesh's reader drops its colours, accepts a truncated file and is slow on ModelNet."""

import re
from itertools import zip_longest

import numpy as np

from viewgen.data.render.parts import UNPAINTED, Part


def read_off(content: bytes) -> Part:
    """Read an OFF or COFF file, whose counts may follow the keyword with no space as they do in ModelNet."""
    text = re.sub(r"#[^\r\n]*", "", content.decode("utf-8-sig", errors="replace"))
    header = re.match(r"\s*(?:ST)?(C?)(N?)OFF\s*(\d+)\s+(\d+)[^\r\n]*", text)
    if not header:
        raise ValueError("it has no OFF header")
    vertex_count, face_count = int(header[3]), int(header[4])
    lines = list(filter(str.strip, text[header.end() :].splitlines()))
    if not vertex_count or not face_count:
        raise ValueError("it has no faces")
    if len(lines) < vertex_count + face_count:
        raise ValueError("its header promises more than the file holds")
    vertices = _table(lines[:vertex_count])
    polygons = _table(lines[vertex_count : vertex_count + face_count])

    corner_counts = polygons[:, 0].astype(int)
    if (corner_counts >= np.isfinite(polygons).sum(axis=1)).any():
        raise ValueError("a face is cut short")
    # Each polygon becomes a fan of triangles round its first corner.
    rows, fan = np.nonzero(np.arange(polygons.shape[1]) < corner_counts[:, None] - 2)
    faces = np.column_stack([polygons[rows, 1], polygons[rows, fan + 2], polygons[rows, fan + 3]]).astype(int)

    colours = _colours(polygons, corner_counts + 1)
    if colours is not None:
        colours = colours[rows, None].repeat(3, axis=1)
    elif header[1] and (colours := _colours(vertices, np.full(vertex_count, 6 if header[2] else 3))) is not None:
        colours = colours[faces]
    return Part(vertices[:, :3], faces, colours)


def _table(lines: list[str]) -> np.ndarray:
    """The numbers on each line, with NaN after the end of the shorter lines."""
    try:
        return np.loadtxt(lines, ndmin=2)
    except ValueError:
        return np.array(list(zip_longest(*map(str.split, lines), fillvalue="nan")), dtype=float).T


def _colours(table: np.ndarray, red_columns: np.ndarray) -> np.ndarray | None:
    """The RGB of each row, or None if no row has any. Files give them either up to 1 or up to 255."""
    padded = np.pad(table, [(0, 0), (0, 3)], constant_values=np.nan)
    colours = np.take_along_axis(padded, red_columns[:, None] + np.arange(3), axis=1)
    is_painted = np.isfinite(colours).all(axis=1)
    if not is_painted.any():
        return None
    scale = 255 if colours[is_painted].max() <= 1 else 1
    return np.where(is_painted[:, None], np.clip(colours * scale, 0, 255), UNPAINTED)
