"""Filling a PNN's gallery, which needs no training."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from viewgen.data.pipelines import class_numbers
from viewgen.data.views import Views, rows_by_value
from viewgen.inference import outputs_by_batch
from viewgen.layers import Gallery
from viewgen.models.pose import embedder, finished

# A view adds a viewpoint unless its class already spans this share of its embedding.
EXPLAINED = 0.98
MOST_CALIBRATION_CLASSES = 512
# One view has no spread, and views that the network was trained on have less than new ones will.
LEAST_SPREAD = 0.05


def gallery_of(model: keras.Model) -> Gallery | None:
    return next((layer for layer in model.layers if isinstance(layer, Gallery)), None)


def enrolled(
    model: keras.Model, classes: Sequence[str], views: Views, rows: np.ndarray, **settings: Any
) -> tuple[keras.Model, list[str]]:
    """A model whose gallery also holds these prepared views, and its classes: the new ones come last.

    Args:
        model: A finished PNN with a gallery; or a `fast_pnn` or its encoder, for a first gallery.
        classes: What its gallery holds.
        views: Prepared views.
        rows: Those to add.
        settings: `Gallery`'s, for a first gallery. Its whitening is fitted to these views, and then stays.
    """
    classes = list(dict.fromkeys([*classes, *np.unique(views.labels[rows]).tolist()]))
    embeddings = np.concatenate([batch["embedding"] for batch in outputs_by_batch(embedder(model), views, rows)])
    earlier = gallery_of(model)
    settings = earlier.get_config() if earlier else {"signed": True, "name": "gallery"} | settings
    gallery = Gallery.from_config(settings | {"classes": len(classes)})
    gallery.build(embeddings.shape)
    names = ("directions", "views", "viewpoints")
    directions, counts, viewpoints = weights = [getattr(gallery, name).numpy() for name in names]
    if earlier:
        for name, weight in zip(names, weights, strict=True):
            weight[: earlier.classes] = getattr(earlier, name).numpy()
    numbers = class_numbers(views.labels[rows], classes)
    places_by_class = rows_by_value(numbers)
    if gallery.whitened:
        gallery.whitening.assign(earlier.whitening if earlier else _whitening(embeddings, places_by_class))
        embeddings = gallery.compared(embeddings).numpy()
    for places in places_by_class:
        number, azimuths = numbers[places[0]], views.azimuths[rows[places]]
        # A folder that is enrolled again, with more in it, brings no new viewpoints of what it held before.
        span = directions[number] / (np.linalg.norm(directions[number], axis=1, keepdims=True) + 1e-6)
        is_new = np.square(embeddings[places] @ span.T).sum(axis=1) < EXPLAINED
        # The earlier directions stand in for the earlier views: they have the same second moments.
        stacked = np.concatenate([np.sqrt(counts[number]) * directions[number], embeddings[places]])
        total = counts[number] * directions[number, 0] + embeddings[places].sum(axis=0)
        counts[number] += len(places)
        _, lengths, axes = np.linalg.svd(stacked, full_matrices=False)
        axes[0] *= np.copysign(1, axes[0] @ total)
        principal = (lengths[:, None] * axes / np.sqrt(counts[number]))[: gallery.rank]
        directions[number, : len(principal)] = principal
        viewpoints[number] += len(np.unique(azimuths[is_new], equal_nan=False))
    for name, weight in zip(names, weights, strict=True):
        getattr(gallery, name).assign(weight)
    gallery.threshold.assign(_threshold(gallery))
    return finished(model, gallery), classes


def _whitening(embeddings: np.ndarray, places_by_class: list[np.ndarray]) -> np.ndarray:
    """The inverse root of the classes' mean covariance, which is first shrunk half way to a sphere."""
    classes = (embeddings[places] for places in places_by_class)
    deviations = np.concatenate([(each - each.mean(axis=0)) / np.sqrt(len(each)) for each in classes])
    variances, axes = np.linalg.eigh(deviations.T @ deviations)
    return axes / np.sqrt(1 + variances / max(variances.mean(), 1e-12))


def _threshold(gallery: Gallery) -> float:
    """The geometric mean of how far a class's views usually spread, and how far its nearest neighbour lies.

    Both follow from the gallery's directions, so no earlier image is needed when more are enrolled.
    """
    sample = np.unique(np.linspace(0, gallery.classes - 1, MOST_CALIBRATION_CLASSES).astype(int))
    principal = gallery.directions.numpy()[sample, 0]
    lengths = np.linalg.norm(principal, axis=1, keepdims=True)
    spreads = (np.maximum(1 - lengths[:, 0] ** 2, LEAST_SPREAD) + gallery.ridge) * gallery.handicaps().numpy()[sample]
    distances = gallery.distances(principal / lengths).numpy()
    distances[np.arange(len(sample)), sample] = np.inf
    return float(np.sqrt(np.median(spreads) * np.median(distances.min(axis=1))))
