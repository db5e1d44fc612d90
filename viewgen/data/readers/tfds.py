"""SmallNORB and COIL-100 through tensorflow-datasets."""

from typing import Any

import numpy as np

from viewgen.data.readers.smallnorb import smallnorb_views
from viewgen.data.views import Views
from viewgen.errors import ViewgenError

TFDS_PREFIX = "tfds:"


def read_tfds(source: str) -> Views:
    """Read `tfds:NAME`, which tensorflow-datasets downloads on first use."""
    readers = {"tfds:smallnorb": _smallnorb, "tfds:coil100": _coil100}
    if source not in readers:
        raise ViewgenError(f"{source} has no reader; use {' or '.join(readers)}, or a folder or manifest.")
    return readers[source](source)


def _smallnorb(source: str) -> Views:
    images, columns, _ = _load(source, splits=["train", "test"], eyes=["image", "image2"])
    return smallnorb_views(
        images,
        columns["label_category"],
        columns["instance"],
        columns["label_elevation"],
        azimuths=20 * columns["label_azimuth"],
        parts=columns["split"],
        names=columns["name"],
    )


def _coil100(source: str) -> Views:
    images, columns, features = _load(source, splits=["train"], eyes=["image"])
    labels = np.take(features["object_id"].names, columns["object_id"])
    return Views.from_arrays(images, labels, azimuths=columns["angle"], names=columns["name"])


def _load(source: str, splits: list[str], eyes: list[str]) -> tuple[np.ndarray, dict[str, np.ndarray], Any]:
    """The images of all splits, their other features by name, and the data set's description of those."""
    try:
        import tensorflow_datasets as tfds
    except ImportError:
        raise ViewgenError(f"{source} needs tensorflow-datasets; install the extra viewgen[tfds].") from None
    try:
        datasets, info = tfds.load(source.removeprefix(TFDS_PREFIX), split=splits, with_info=True)
    except (OSError, tfds.download.DownloadError) as error:
        raise ViewgenError(
            f"{source} could not be downloaded ({' '.join(str(error).split())}); "
            "get the data set's own files, and give their folder instead."
        ) from error
    images = np.empty((sum(map(len, datasets)), len(eyes), *info.features[eyes[0]].shape), np.uint8)
    rows: list[dict[str, Any]] = []
    for split, dataset in zip(splits, datasets, strict=True):
        for example in dataset.as_numpy_iterator():
            images[len(rows)] = [example.pop(eye) for eye in eyes]
            rows.append({**example, "split": split, "name": f"{source}:{len(rows)}"})
    return images, {key: np.array([row[key] for row in rows]) for key in rows[0]}, info.features
