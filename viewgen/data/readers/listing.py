"""The files below a folder, listed once for all readers."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePath

from viewgen.data.images import is_image
from viewgen.errors import ViewgenError

# What archivers and network drives leave behind holds copies of the images under their own names.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}


@dataclasses.dataclass(frozen=True)
class Listing:
    """A folder's contents, in sorted order, as names relative to it with forward slashes."""

    folder: Path
    files: list[str]
    images: list[str]

    @classmethod
    def of(cls, folder: Path) -> Listing:
        files = list(_walk(folder, "", frozenset()))
        images = [name for name in files if is_image(name) and "/." not in f"/{name}"]
        return cls(folder, files, images)

    def paths(self, names: Iterable[str]) -> list[str]:
        """The names as paths that begin as the user gave the folder."""
        prefix = folder_prefix(self.folder)
        return [prefix + name for name in names]

    def matches(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        """The images that are named by a data set's pattern, if most are; otherwise none."""
        found = [match for name in self.images if (match := pattern.fullmatch(name))]
        return found if 2 * len(found) > len(self.images) else []

    def skipped(self, used: Iterable[str]) -> Counter[str]:
        """How many of the other files have each extension."""
        others = map(PurePath, sorted(set(self.files).difference(used)))
        return Counter(path.suffix.lower() or path.name for path in others)


def folder_prefix(folder: Path) -> str:
    """What to put before a name in this folder. Joining text is many times quicker than joining paths."""
    return (folder / "_").as_posix()[:-1]


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterable[str]:
    # Links to folders are followed, so one may lead back up.
    if (target := folder.resolve()) in ancestors:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise ViewgenError(f"{folder} cannot be listed ({error.strerror}); check its permissions.") from None
    for entry in entries:
        if not entry.is_dir():
            yield prefix + entry.name
        elif not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
            yield from _walk(folder / entry.name, f"{prefix}{entry.name}/", ancestors | {target})
