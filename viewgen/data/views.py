"""The one data type: images of objects, with what is known about each."""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from viewgen.data.images import ImageFiles
from viewgen.errors import ViewgenError

PARTS = ("train", "validation", "test")


@dataclasses.dataclass(frozen=True, eq=False)
class Views:
    """Images or stereo pairs, one row each. Build one with `Views.from_arrays` or `viewgen.data.read`.

    Attributes:
        images: uint8 `(n, eyes, height, width, channels)`, perhaps a memory map; or `ImageFiles`, which
            are decoded when they are prepared and may differ in size.
        labels: `(n,)` text: what a model should answer. Empty in data that is only to be predicted.
        instances: `(n,)` text: which physical object each row shows.
        viewpoints: float32 `(n, 2)`: azimuth in [0, 360) and elevation, in degrees; NaN where unknown.
        parts: `(n,)` text: "train", "validation" or "test" where the data names its own split, else empty.
        names: `(n,)` text: the file or row, for messages and predictions.
        rolls: float32 `(n,)`: the degrees by which the object leans clockwise in its picture.
        rendered: boolean `(n,)`: whether a row is a render, and so no evidence about photographs.
        masks: None, or the objects' silhouettes (255 on the object), laid out as `images` with one eye.
        mirror_invariant: Whether a mirror image keeps its label. True for categories, not for products.
        skipped: How many files the reader passed over, by extension.
    """

    images: np.ndarray | ImageFiles
    labels: np.ndarray
    instances: np.ndarray
    viewpoints: np.ndarray
    parts: np.ndarray
    names: np.ndarray
    rolls: np.ndarray
    rendered: np.ndarray
    masks: np.ndarray | ImageFiles | None = None
    mirror_invariant: bool = False
    skipped: Mapping[str, int] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls,
        images: np.ndarray | ImageFiles,
        labels: ArrayLike | None = None,
        *,
        instances: ArrayLike | None = None,
        azimuths: ArrayLike | None = None,
        elevations: ArrayLike | None = None,
        rolls: ArrayLike | None = None,
        rendered: ArrayLike | None = None,
        parts: ArrayLike | None = None,
        names: ArrayLike | None = None,
        masks: np.ndarray | ImageFiles | None = None,
        mirror_invariant: bool = False,
        skipped: Mapping[str, int] | None = None,
    ) -> Views:
        """Check the columns and fill in those that are left out.

        `images` and `masks` are uint8 `(n, h, w)`, `(n, h, w, c)` or `(n, eyes, h, w, c)`. Labels become
        text. Without `instances`, each label is one object.
        """
        images = _with_all_axes("images", images)
        count = len(images)

        def column(name: str, values: ArrayLike | None, default: Any, dtype: type) -> np.ndarray:
            array = np.broadcast_to(default, count) if values is None else np.asarray(values)
            if array.shape != (count,):
                raise ViewgenError(f"{name} has shape {array.shape}; give one for each of {count} images.")
            return array.astype(dtype)

        label_column = column("labels", labels, "", str)
        part_column = column("parts", parts, "", str)
        if unknown := set(part_column.tolist()) - {"", *PARTS}:
            raise ViewgenError(f"parts holds {sorted(unknown)}; use {', '.join(PARTS)}.")
        if masks is not None and len(masks) != count:
            raise ViewgenError(f"There are {len(masks)} masks; give one for each of {count} images.")
        # Rounding makes -30.1 and 329.9 the same azimuth.
        azimuth_column = np.round(column("azimuths", azimuths, np.nan, float) % 360, 3) % 360
        elevation_column = np.round(column("elevations", elevations, np.nan, float), 3)
        return cls(
            images=images,
            labels=label_column,
            instances=_distinct_instances(column("instances", instances, "", str), label_column),
            viewpoints=np.stack([azimuth_column, elevation_column], axis=1).astype(np.float32),
            parts=part_column,
            names=column("names", names, np.arange(count), str),
            rolls=np.nan_to_num(column("rolls", rolls, 0, np.float32)),
            rendered=column("rendered", rendered, False, bool),
            masks=None if masks is None else _with_all_axes("masks", masks),
            mirror_invariant=mirror_invariant,
            skipped=skipped or {},
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray | slice) -> Views:
        """The given rows. Pixels that are in memory are copied, unless `rows` is a slice."""
        columns: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray | ImageFiles)
        }
        return dataclasses.replace(self, **columns)

    def first_eyes(self, eyes: int) -> Views:
        """The same rows with at most this many eyes: with 1, the left images of stereo pairs."""
        images = self.images
        kept = ImageFiles(images.paths[:, :eyes]) if isinstance(images, ImageFiles) else images[:, :eyes]
        return dataclasses.replace(self, images=kept)

    def without_pixels(self) -> Views:
        """The same rows with empty images, to select from without copying any."""
        return dataclasses.replace(self, images=np.empty((len(self), self.eyes, 0, 0, 1), np.uint8), masks=None)

    @property
    def pixels(self) -> np.ndarray:
        """`images`, which must be an array."""
        if isinstance(self.images, ImageFiles):
            raise TypeError("These views are still files; decode them with `viewgen.data.loading.prepare_views`.")
        return self.images

    @property
    def eyes(self) -> int:
        return self.images.eyes if isinstance(self.images, ImageFiles) else self.images.shape[1]

    @property
    def azimuths(self) -> np.ndarray:
        return self.viewpoints[:, 0]

    @property
    def elevations(self) -> np.ndarray:
        return self.viewpoints[:, 1]

    @property
    def classes(self) -> list[str]:
        """The distinct labels, in name order."""
        return np.unique(self.labels).tolist()


def rows_by_value(values: np.ndarray) -> list[np.ndarray]:
    """The row numbers of each distinct value, in the values' sorted order."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.unique(values[order], return_index=True)[1][1:])


def _distinct_instances(instances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """People number the objects of each label from 1, but cup 1 and mug 1 are different objects."""
    rows = list(zip(instances.tolist(), labels.tolist(), strict=True))
    labels_per_name = Counter(name for name, _ in set(rows))
    names = [f"{label}/{name}" if name and labels_per_name[name] > 1 else name or label for name, label in rows]
    return np.array(names, str)


def _with_all_axes(name: str, images: np.ndarray | ImageFiles) -> np.ndarray | ImageFiles:
    if isinstance(images, ImageFiles):
        return images
    given = np.asanyarray(images)
    if given.dtype != np.uint8:
        raise ViewgenError(f"{name} has dtype {given.dtype}; scale it to 0-255 and convert it to uint8.")
    full = given[..., None] if given.ndim == 3 else given
    full = full[:, None] if full.ndim == 4 else full
    if full.ndim != 5 or full.shape[1] not in (1, 2) or full.shape[-1] not in (1, 3):
        raise ViewgenError(
            f"{name} has shape {given.shape}; use (n, h, w), (n, h, w, c) or (n, eyes, h, w, c), "
            "with 1 or 2 eyes and 1 or 3 channels."
        )
    return full
