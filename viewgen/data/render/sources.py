"""Finding the meshes in a folder, and naming them."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from viewgen.data.render.rigs import LABEL_SOURCES, UP_AXES
from viewgen.errors import ViewgenError

STEP_SUFFIXES = (".step", ".stp")
DEFAULT_UP = dict.fromkeys((".off", ".obj", ".ply", ".stl", *STEP_SUFFIXES), "z") | {".glb": "y", ".gltf": "y"}


@dataclass(frozen=True)
class Source:
    """A mesh file. Its `name` is its path within the folder of meshes, suffix included."""

    path: Path
    name: str
    instance: str
    label: str
    up: str


def find_sources(meshes: Path, up: str | None, label_from: str | None) -> list[Source]:
    """The meshes in a folder and its subfolders in name order, or the one that `meshes` names."""
    for setting, value, choices in (("up axis", up, UP_AXES), ("label source", label_from, LABEL_SOURCES)):
        if value is not None and value not in choices:
            raise ViewgenError(f"The {setting} must be one of {', '.join(choices)}, not {value!r}.")
    if not meshes.exists():
        raise ViewgenError(f"{meshes} does not exist; give a mesh file or a folder of them.")
    root, candidates = (meshes, _visible_files(meshes)) if meshes.is_dir() else (meshes.parent, [meshes])
    names = {path: _as_utf8(path.relative_to(root)) for path in candidates if path.suffix.lower() in DEFAULT_UP}
    if not names:
        raise ViewgenError(f"Found no mesh at {meshes}; give files that end in {', '.join(DEFAULT_UP)}.")

    uses = Counter(form for name in names.values() for form in (name, name.with_suffix("")))
    sources = []
    for path, name in names.items():
        # a.obj and a.stl keep their suffixes, so that they stay two objects.
        instance = name if uses[name.with_suffix("")] > 1 else name.with_suffix("")
        is_nested = len(name.parts) > 1
        folder = name.parts[0] if is_nested else _as_utf8(root.resolve()).name
        label = folder if label_from == "folder" or (is_nested and label_from is None) else name.stem
        axis = up or DEFAULT_UP[name.suffix.lower()]
        sources.append(Source(path, name.as_posix(), instance.as_posix(), label, axis))
    return sources


def _as_utf8(path: Path) -> Path:
    """Names from old archives may hold bytes that are not UTF-8, and one would spoil the whole manifest."""
    return Path(os.fsencode(path.as_posix()).decode(errors="backslashreplace").replace("\\x", "%"))


def _visible_files(folder: Path, ancestors: tuple[Path, ...] = ()) -> list[Path]:
    """Unlike `rglob`, this follows links to folders, from which data sets are often put together."""
    if folder.resolve() in ancestors:
        return []
    files = []
    for path in sorted(folder.glob("[!.]*")):
        files += _visible_files(path, (*ancestors, folder.resolve())) if path.is_dir() else [path]
    return files
