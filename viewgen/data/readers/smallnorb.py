"""SmallNORB's six binary files, plain or gzipped."""

import contextlib
import dataclasses
import gzip
import io
import math
import os
import re
import struct
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from viewgen.data.readers.listing import Listing
from viewgen.data.views import Views
from viewgen.errors import ViewgenError, raise_problems

CATEGORIES = np.array(["animal", "human", "plane", "truck", "car"])

_FILE_NAME = re.compile(r"(?:.*/)?[^./][^/]*-(training|testing)-(dat|cat|info)\.mat(?:\.gz)?")
_OFFICIAL_STEMS = {
    "training": "smallnorb-5x46789x9x18x6x2x96x96-training",
    "testing": "smallnorb-5x01235x9x18x6x2x96x96-testing",
}
# The magic number, element type and number of axes of each kind of file.
_LAYOUTS = {"dat": (0x1E3D4C55, "u1", 4), "cat": (0x1E3D4C54, "<i4", 1), "info": (0x1E3D4C54, "<i4", 2)}
_GREATEST_GZIP_RATIO = 1032
_CHUNK_BYTES = 1 << 20


def read_smallnorb(listing: Listing) -> Views | None:
    """Both halves, the training half first; None if the folder holds none of SmallNORB's files."""
    # In reverse order an unpacked file comes after its archive, and replaces it.
    names = {match.groups(): name for name in listing.files[::-1] if (match := _FILE_NAME.fullmatch(name))}
    if not names:
        return None
    matrices = {}
    problems: list[str] = []
    for half, stem in _OFFICIAL_STEMS.items():
        for kind in _LAYOUTS:
            try:
                path = listing.folder / names.get((half, kind), f"{stem}-{kind}.mat.gz")
                matrices[half, kind] = _Matrix.from_header(path, kind)
            except ViewgenError as error:
                problems += error.problems
    raise_problems(problems)

    dat, cat, info = ([matrices[half, kind] for half in _OFFICIAL_STEMS] for kind in _LAYOUTS)
    for half_dat, half_cat, half_info in zip(dat, cat, info, strict=True):
        count = half_cat.shape[0]
        half_info.expect((count, 4), half_cat)
        half_dat.expect((count, 2, *half_dat.shape[2:]), half_cat)
        half_dat.expect((count, *dat[0].shape[1:]), dat[0])

    counts = [matrix.shape[0] for matrix in cat]
    categories = _load(cat)
    for matrix, values in zip(cat, np.split(categories, counts[:1]), strict=True):
        if not np.isin(values, range(len(CATEGORIES))).all():
            raise _damaged(matrix.path, "holds categories other than 0 to 4")
    instances, elevation_steps, azimuth_steps, _ = _load(info).T
    return smallnorb_views(
        _load(dat)[..., None],
        categories,
        instances,
        elevation_steps,
        azimuths=10 * azimuth_steps,
        parts=np.repeat(["train", "test"], counts),
        names=[f"{matrix.path.name}:{row}" for matrix in dat for row in range(matrix.shape[0])],
        skipped=listing.skipped(names.values()),
    )


def smallnorb_views(
    images: np.ndarray, categories: np.ndarray, instances: np.ndarray, elevations: np.ndarray, **columns: Any
) -> Views:
    """Views from SmallNORB's numbers for category, instance and elevation, wherever they were stored."""
    labels = CATEGORIES[categories]
    return Views.from_arrays(
        images,
        labels,
        instances=labels + "_" + instances.astype(str),
        elevations=30 + 5 * elevations,
        mirror_invariant=True,
        **columns,
    )


@dataclasses.dataclass(frozen=True)
class _Matrix:
    """A file whose header has been checked against its size."""

    path: Path
    dtype: np.dtype
    shape: tuple[int, ...]
    header_bytes: int

    @classmethod
    def from_header(cls, path: Path, kind: str) -> _Matrix:
        magic, element, axes = _LAYOUTS[kind]
        header = struct.Struct(f"<{2 + max(3, axes)}I")
        with _opened(path) as file:
            found_magic, found_axes, *sizes = header.unpack(file.read(header.size))
        if (found_magic, found_axes) != (magic, axes) or 0 in sizes[1:axes]:
            raise _damaged(path, f"is not a SmallNORB {kind} file")
        dtype, shape = np.dtype(element), tuple(sizes[:axes])
        if not _holds(path, header.size + math.prod(shape) * dtype.itemsize):
            raise _damaged(path, f"is truncated, or its header is wrong to claim the shape {shape}")
        return cls(path, dtype, shape, header.size)

    def expect(self, shape: tuple[int, ...], because_of: _Matrix) -> None:
        if self.shape != shape:
            raise _damaged(self.path, f"has shape {self.shape}, but {because_of.path.name} needs {shape}")

    def read_into(self, target: np.ndarray) -> None:
        flat = target.reshape(-1).view(np.uint8)
        with _opened(self.path) as file:
            file.seek(self.header_bytes)
            # In one piece, gzip would hold a second copy of it all.
            chunks = (flat[start : start + _CHUNK_BYTES] for start in range(0, len(flat), _CHUNK_BYTES))
            # Reading past the end makes gzip verify its checksum.
            if sum(file.readinto(chunk.data) for chunk in chunks) != len(flat) or file.read(1):
                raise _damaged(self.path, "does not hold what its header claims")


def _load(halves: list[_Matrix]) -> np.ndarray:
    """Both halves in one array. Each has its own thread, since zlib releases the interpreter."""
    first, second = halves
    both = np.empty((first.shape[0] + second.shape[0], *first.shape[1:]), first.dtype)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(_Matrix.read_into, halves, np.split(both, [first.shape[0]])))
    return both


def _holds(path: Path, claimed_bytes: int) -> bool:
    stored_bytes = path.stat().st_size
    if path.suffix != ".gz":
        return stored_bytes == claimed_bytes
    with path.open("rb") as file:
        # A gzip file ends with the low 32 bits of its unpacked size.
        file.seek(-4, os.SEEK_END)
        low_bits = int.from_bytes(file.read(), "little")
    return claimed_bytes % 2**32 == low_bits and claimed_bytes <= _GREATEST_GZIP_RATIO * stored_bytes


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise ViewgenError(f"{path} is missing; put all six SmallNORB files in the folder.") from None
    except EOFError, struct.error:
        raise _damaged(path, "is truncated") from None
    except (OSError, zlib.error) as error:
        raise _damaged(path, f"cannot be read ({error})") from None


def _damaged(path: Path, fault: str) -> ViewgenError:
    return ViewgenError(f"{path} {fault}; download it again.")
