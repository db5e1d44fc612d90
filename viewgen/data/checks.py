"""What can be known about data before training: its problems, its identity and a summary."""

import dataclasses
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from viewgen.data.images import ImageFiles
from viewgen.data.splits import Split
from viewgen.data.views import Views


def label_problems(views: Views) -> list[str]:
    problems = [f"View {name} has no label; give every view one." for name in views.names[views.labels == ""][:1]]
    # Python keeps the bytes of a file name that is not UTF-8 as lone surrogates, which no model can hold.
    broken = [label for label in views.classes if re.search("[\ud800-\udfff]", label)]
    return problems + [f"The label {label!a} is not valid UTF-8; rename its folder." for label in broken]


def class_problems(views: Views) -> list[str]:
    if len(views.classes) > 1:
        return []
    found = f"only the class {views.classes[0]!r}" if len(views) else "no views"
    return [f"The data has {found}; recognition needs two classes or more."]


def untrained_problems(classes: Sequence[str], trained: np.ndarray, unit: str) -> list[str]:
    untrained = sorted(set(classes) - set(trained.tolist()))
    return [f"Class {label!r} has no {unit} to train on; add one, or change the split." for label in untrained]


def leak_problems(views: Views, split: Split) -> list[str]:
    """Files that lie on two sides of the split, or else their copies."""
    return shared_file_problems(views, split) or [
        f"{views.names[copy]} is held out, but is a copy of the training view {views.names[original]}; keep one."
        for copy, original in _copies(views, split).items()
    ]


def shared_file_problems(views: Views, split: Split) -> list[str]:
    """Files that lie on two sides of the split. None is read."""
    if not isinstance(views.images, ImageFiles):
        return []
    sides: dict[tuple[int, int], str] = {}
    return [
        f"{path} is among the {sides[file]} and the {side} views; keep one."
        for side in ("train", "validation", "test")
        for path in views.images.paths[getattr(split, side)].ravel().tolist()
        if (file := _file_number(path)) and sides.setdefault(file, side) != side
    ]


def without_copies(views: Views, split: Split) -> Split:
    """Leave out the test views that are copies of training views. For splits that viewgen chose itself."""
    return dataclasses.replace(split, test=np.setdiff1d(split.test, list(_copies(views, split))))


def _copies(views: Views, split: Split) -> dict[int, int]:
    """The held-out rows that repeat a training row's label, viewpoint and files' content, each with that row.

    Content alone would not do: a symmetric object's renders from two sides may be equal byte for byte.
    """
    if not isinstance(files := views.images, ImageFiles):
        return {}

    def content(row: int) -> tuple[bytes, ...]:
        paths = files.paths[row].tolist()
        return tuple(hashlib.sha256(_content(path) or os.fsencode(path)).digest() for path in paths)

    held = np.concatenate([split.validation, split.test]).tolist()
    keys = [(label, viewpoint.tobytes()) for label, viewpoint in zip(views.labels, views.viewpoints, strict=True)]
    shared = {keys[row] for row in held} & {keys[row] for row in split.train}
    originals = {(keys[row], content(row)): row for row in split.train.tolist() if keys[row] in shared}
    found = {row: originals.get((keys[row], content(row))) for row in held if keys[row] in shared}
    return {copy: original for copy, original in found.items() if original is not None}


def _content(path: str) -> bytes:
    """Nothing for a missing file, which decoding reports."""
    return Path(path).read_bytes() if _file_number(path) and Path(path).is_file() else b""


def _file_number(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (A Path for each of many files costs more than the call.)
    except OSError, ValueError:  # Decoding reports it.
        return None
    return status.st_dev, status.st_ino


def identity(views: Views) -> dict[str, object]:
    """What must be the same for two trainings to have the same data."""
    return {"fingerprint": fingerprint(views), "mirror_invariant": views.mirror_invariant}


def fingerprint(views: Views) -> str:
    """A digest of the images and all that is known about them, wherever their files lie."""
    digest = hashlib.sha256(views.viewpoints.tobytes())
    for column in (views.labels, views.instances, views.parts):
        digest.update("\0".join(column.tolist()).encode(errors="surrogateescape"))
    if isinstance(views.images, ImageFiles):
        for path in views.images.paths.ravel().tolist():
            digest.update(_content(path))
    else:
        for image in views.images:
            digest.update(image.tobytes())
    return digest.hexdigest()


def summary(views: Views, split: Split) -> str:
    kind = "stereo pairs" if views.eyes == 2 else "images"
    objects = len(np.unique(views.instances))
    lines = [f"Found {len(views):,} {kind} of {objects:,} objects in {len(views.classes):,} classes."]
    angles = []
    for name, values in (("azimuths", views.azimuths), ("elevations", views.elevations)):
        if len(known := np.unique(values[~np.isnan(values)])):
            angles.append(f"{len(known)} {name} from {known[0]:g}° to {known[-1]:g}°")
    lines.append(f"Angles: {', '.join(angles) or 'none'}.")
    if views.skipped:
        counts = ", ".join(f"{count:,} {suffix}" for suffix, count in sorted(views.skipped.items()))
        lines.append(f"Skipped files: {counts}.")
    validation = f", {len(split.validation):,} validate" if len(split.validation) else ""
    held_out = f"Held out: {split.description}." if len(split.test) else "Nothing is held out for a test."
    lines.append(f"{held_out} {len(split.train):,} views train{validation} and {len(split.test):,} test.")
    if split.automatic and len(split.test):
        lines.append("After scoring, the held-out views go into the saved model too.")
    return "\n".join(lines)
