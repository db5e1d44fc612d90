"""Image files, decoded on demand."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pillow_heif
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, JpegImagePlugin

from viewgen.errors import ViewgenError, raise_problems

pillow_heif.register_heif_opener()

MAX_PIXELS = 80_000_000
_SUFFIXES_BY_FORMAT = {
    "PNG": (".png",),
    "JPEG": (".jpg", ".jpeg", ".jfif"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm"),
    "HEIF": (".heic", ".heif"),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
}
_SUFFIXES = sum(_SUFFIXES_BY_FORMAT.values(), ())

# ImageOps.exif_transpose also rewrites the metadata, which fails on some cameras' tags.
_UPRIGHT_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# What may stand in for transparency, in order of preference.
_BACKDROPS: dict[str, list[tuple[int, ...]]] = {
    "L": [(255,), (0,), (128,)],
    "RGB": [(255, 255, 255), (0, 0, 0), (128, 128, 128), (0, 255, 0), (255, 0, 255)],
}
_CLEAR_CONTRAST = 40
_TOLERATED_SHARE_OF_OUTLINE = 0.01

_MOST_ROWS_PER_TASK = 32
_MOST_PIXELS_PER_TASK = 1 << 22
_SAMPLED_FILES = 16
_FILE_BYTES_PER_THREAD = 1 << 14
_JPEG_BLOCK_BYTES = 1 << 20


class ImageFiles:
    """Image files that stay on disk until they are decoded.

    Attributes:
        paths: `(n, eyes)` text. A flat list of paths is taken as one eye.
    """

    def __init__(self, paths: ArrayLike) -> None:
        given = np.asarray(paths, dtype=str)
        self.paths = given[:, None] if given.ndim == 1 else given

    @property
    def eyes(self) -> int:
        return self.paths.shape[1]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: np.ndarray | slice) -> ImageFiles:
        return ImageFiles(self.paths[rows])

    def decode(self, min_side: int) -> Iterator[np.ndarray]:
        """Yield uint8 `(eyes, height, width, 1 or 3)` for each row in order, as `read_image` reads it.

        Rows that cannot be read are passed over, and one `ViewgenError` after the last row lists them all.
        """
        problems: list[str] = []
        for task in self._decoding_tasks(min_side):
            decoded, task_problems = task.result()
            problems += task_problems
            yield from decoded
        raise_problems(problems)

    def _decoding_tasks(self, min_side: int) -> Iterator[Future[tuple[list[np.ndarray], list[str]]]]:
        """Tasks in row order. Only a few run ahead of the caller, which bounds the memory."""
        workers = self._useful_threads()
        # A task for each small image would cost more than its decoding.
        step = min(_MOST_ROWS_PER_TASK, 1 + len(self) // (8 * workers), 1 + _MOST_PIXELS_PER_TASK // min_side**2)
        ahead: deque[Future[tuple[list[np.ndarray], list[str]]]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            for start in range(0, len(self), step):
                ahead.append(pool.submit(_decode_rows, self.paths[start : start + step].tolist(), min_side))
                if len(ahead) > 2 * workers:
                    yield ahead.popleft()
            yield from ahead

    def _useful_threads(self) -> int:
        """Small files spend their time in the interpreter, where threads get in each other's way."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        file_bytes = 0
        for path in self.paths[:: 1 + len(self) // _SAMPLED_FILES, 0]:
            with contextlib.suppress(OSError, ValueError):  # Decoding reports it.
                file_bytes = max(file_bytes, Path(path).stat().st_size)
        return min(cores, 1 + file_bytes // _FILE_BYTES_PER_THREAD)


def is_image(path: str) -> bool:
    """Whether the name ends as those of the formats that are read."""
    return path.lower().endswith(_SUFFIXES)


def read_image(path: str | Path, min_side: int) -> np.ndarray:
    """Decode a file to upright, opaque uint8 `(height, width, 1 or 3)`.

    A large image is halved as often as its shorter side stays at `min_side` or above.
    """
    return _read_with_size(path, min_side)[0]


def _decode_rows(rows: list[list[str]], min_side: int) -> tuple[list[np.ndarray], list[str]]:
    decoded: list[np.ndarray] = []
    problems: list[str] = []
    for paths in rows:
        eyes, sizes = [], []
        for path in paths:
            try:
                pixels, size = _read_with_size(path, min_side)
            except ViewgenError as error:
                problems += error.problems
            else:
                eyes.append(pixels)
                sizes.append(size)
        if len(set(sizes)) > 1:
            found = " and ".join(f"{path} is {w}×{h}" for path, (w, h) in zip(paths, sizes, strict=True))
            problems.append(f"{found}; give both eyes the same size.")
        elif len(eyes) == len(paths):
            # One eye may be a grey file and the other a colour file.
            decoded.append(np.stack(np.broadcast_arrays(*eyes)))
    return decoded, problems


def _read_with_size(path: str | Path, min_side: int) -> tuple[np.ndarray, tuple[int, int]]:
    """The pixels, and the upright width and height before any reduction."""
    try:
        with Image.open(path, formats=list(_SUFFIXES_BY_FORMAT)) as file:
            width, height = file.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image = _reduced(file, min_side)
            orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
            if orientation in _UPRIGHT_BY_ORIENTATION:
                image = image.transpose(_UPRIGHT_BY_ORIENTATION[orientation])
            size = (height, width) if orientation in (5, 6, 7, 8) else (width, height)
            return np.atleast_3d(np.array(_flattened(image))), size
    except FileNotFoundError:
        raise ViewgenError(f"{path} is missing; add the file, or remove what refers to it.") from None
    except Image.DecompressionBombError:
        raise ViewgenError(f"{path} has more than {MAX_PIXELS:,} pixels; scale it down.") from None
    except Image.UnidentifiedImageError:
        raise ViewgenError(f"{path} is damaged or is not an image; replace or remove it.") from None
    except Exception as error:  # Each decoder has its own exceptions for damaged data.
        reason = " ".join(str(error).split())
        raise ViewgenError(f"{path} cannot be read ({reason}); replace or remove it.") from error


def _reduced(image: Image.Image, min_side: int) -> Image.Image:
    """Decode to mode L, LA, RGB or RGBA, reduced by a power of two.

    JPEG skips most of its work at those factors, and the other formats follow it to get the same size.
    """
    short_side = min(image.size)
    factor = 1 << (max(1, short_side // min_side).bit_length() - 1)
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        image.decodermaxblock = _JPEG_BLOCK_BYTES  # Each block has to wait for the interpreter.
        image.draft(None, (image.width // factor, image.height // factor))
        factor //= round(short_side / min(image.size))
    image.load()
    # Pillow's own conversion of deep grey images clips at 255.
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    elif image.mode == "F" and np.asarray(image).max() <= 1:
        image = image.point(lambda value: value * 255 + 0.5)
    mode = ("L" if Image.getmodebase(image.mode) == "L" else "RGB") + "A" * image.has_transparency_data
    if image.mode != mode:
        image = image.convert(mode)
    return image.reduce(factor) if factor > 1 else image


def _flattened(image: Image.Image) -> Image.Image:
    """Lay a transparent image on the first backdrop from which its outline stands out."""
    if not image.mode.endswith("A"):
        return image
    pixels = np.asarray(image)
    outline = pixels[_outline(pixels[..., -1] >= 128)][:, :-1].astype(np.int16)
    mode = image.mode.removesuffix("A")
    distances = np.abs(outline.T - np.array(_BACKDROPS[mode])[..., None]).max(axis=1)
    lost_pixels = (distances < _CLEAR_CONTRAST).sum(axis=1)
    best = np.maximum(lost_pixels, _TOLERATED_SHARE_OF_OUTLINE * len(outline)).argmin()
    flat = Image.new(mode, image.size, _BACKDROPS[mode][best])
    flat.paste(image, mask=image)
    return flat


def _outline(solid: np.ndarray) -> np.ndarray:
    """The solid pixels that lie two steps or fewer from one that is not."""
    inner = solid.copy()
    for _ in range(2):
        inner[1:-1] &= inner[:-2] & inner[2:]
        inner[:, 1:-1] &= inner[:, :-2] & inner[:, 2:]
    return solid & ~inner
