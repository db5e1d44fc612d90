"""What the renderer has made, and from what, so that it neither repeats work nor touches others' files."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from viewgen.errors import ViewgenError

RECORDS = ".viewgen-render"


class MeshRecord:
    """The images of one mesh. They are claimed before they are written, so a kill leaves none unowned."""

    def __init__(self, out: Path, name: str, settings: str) -> None:
        self._out = out
        self._settings = settings
        self._path = out / RECORDS / "meshes" / f"{name}.json"
        self._saved = _load(self._path)

    def is_current(self, mesh_folder: Path) -> bool:
        """Whether all the images are whole, and were made with these settings from the files as they are."""
        return (
            self._saved.get("settings") == self._settings
            and all(_size(self._out / name) == size for name, size in self._saved["files"].items())
            and all(file_digest(mesh_folder / name) == seen for name, seen in self._saved["inputs"].items())
        )

    def claim(self, names: list[str]) -> None:
        """Make room for these files, in place of the mesh's earlier ones."""
        owned = self._saved.get("files", [])
        _refuse_foreign(self._out / name for name in names if name not in owned)
        for name in owned:
            (self._out / name).unlink(missing_ok=True)
        _save(self._path, {"files": names})

    def finish(self, names: list[str], inputs: dict[str, str | None]) -> None:
        """Note that the files are written, from `inputs` with these digests."""
        sizes = {name: _size(self._out / name) for name in names}
        _save(self._path, {"settings": self._settings, "inputs": inputs, "files": sizes})


class OverviewRecord:
    """The files that describe all meshes. Users may edit or replace them, so they are known by content."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._path = out / RECORDS / "overview.json"

    def clear(self, names: list[str]) -> None:
        """Remove the earlier files, which would be wrong about the images if this call were cut short."""
        digests = _load(self._path)
        _refuse_foreign(self._out / name for name in names if file_digest(self._out / name) != digests.get(name, ""))
        for name in names:
            (self._out / name).unlink(missing_ok=True)
        _save(self._path, {})

    def write(self, contents: dict[str, bytes]) -> None:
        """Write these files, each whole or not at all."""
        _refuse_foreign(self._out / name for name in contents)
        _save(self._path, {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()})
        for name, content in contents.items():
            _write_whole(self._out / name, content, draft=self._path.with_suffix(".draft"))


def file_digest(path: Path) -> str | None:
    """None stands for an absent file, whose later arrival is a change too."""
    try:
        # Reading a device or a pipe might never end.
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _refuse_foreign(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise ViewgenError(f"{path} is not the renderer's own work; move it or render to another folder.")


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.exists() else None


def _load(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return {}


def _save(path: Path, record: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    _write_whole(path, json.dumps(record).encode(), draft=path.with_suffix(".draft"))


def _write_whole(path: Path, content: bytes, draft: Path) -> None:
    draft.write_bytes(content)
    draft.replace(path)
