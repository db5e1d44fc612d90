"""Figures from predictions. Nothing here knows a model."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from viewgen.data.splits import Split
from viewgen.data.views import Views, rows_by_value

Z_95 = 1.959964


@dataclasses.dataclass(frozen=True, eq=False)
class Answers:
    """A model's first choices for some rows of prepared `views`, with their probabilities."""

    views: Views
    rows: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray

    @property
    def truths(self) -> np.ndarray:
        return self.views.labels[self.rows]

    @property
    def correct(self) -> np.ndarray:
        return self.labels == self.truths

    @property
    def accuracy(self) -> float | None:
        return float(self.correct.mean()) if len(self.rows) else None

    @property
    def interval(self) -> list[float] | None:
        """Wilson's 95% interval. It takes the views as independent, so it is narrow for few objects."""
        if (accuracy := self.accuracy) is None:
            return None
        weight = Z_95**2 / len(self.rows)
        half = math.sqrt(weight * accuracy * (1 - accuracy) + weight**2 / 4)
        return [min(1.0, max(0.0, (accuracy + weight / 2 + side) / (1 + weight))) for side in (-half, half)]

    def accuracy_by_angle(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The distinct azimuths (axis 0) or elevations (axis 1), and the accuracy at each."""
        return means_by_angle(self.views.viewpoints[self.rows, axis], self.correct)

    def confusion(self, most_classes: int) -> tuple[list[str], np.ndarray]:
        """Counts by true class (rows) and answer. Of too many classes, those of the commonest mistakes."""
        classes = np.union1d(self.truths, self.labels).tolist()
        if len(classes) > most_classes:
            wrong = np.stack([self.truths, self.labels], axis=1)[~self.correct]
            pairs, counts = np.unique(wrong, axis=0, return_counts=True)
            commonest = pairs[np.argsort(-counts, kind="stable")].ravel().tolist()
            classes = sorted(list(dict.fromkeys(commonest + classes))[:most_classes])
        matrix = np.zeros((len(classes), len(classes)), int)
        shown = np.isin(self.truths, classes) & np.isin(self.labels, classes)
        np.add.at(matrix, tuple(np.searchsorted(classes, side[shown]) for side in (self.truths, self.labels)), 1)
        return classes, matrix

    def confident_mistakes(self, count: int) -> np.ndarray:
        """Places in `rows`, the most confident first."""
        wrong = np.flatnonzero(~self.correct)
        return wrong[np.argsort(-self.probabilities[wrong], kind="stable")[:count]]


@dataclasses.dataclass(frozen=True, eq=False)
class Reconstructions:
    """How well test images were turned to other viewpoints.

    Attributes:
        errors: Each turned image's mean squared error, over colour and mask in [0, 1].
        azimuth_changes: How far each was turned, in degrees.
        samples: uint8 `(3, n, size, size, 4)`: some inputs, what they were turned into, and the true views.
    """

    errors: np.ndarray
    azimuth_changes: np.ndarray
    samples: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Results:
    """All that is measured for a run.

    Attributes:
        histories: Each training stage's logs, by epoch.
    """

    split: Split
    answers: Answers
    reconstructions: Reconstructions | None = None
    baseline: Answers | None = None
    histories: Mapping[str, list[dict[str, float]]] = dataclasses.field(default_factory=dict)

    @property
    def metrics(self) -> dict[str, Any]:
        """The part of `metrics.json` that describes the test."""
        answers = self.answers
        metrics: dict[str, Any] = {
            "accuracy": answers.accuracy,
            "accuracy_interval": answers.interval,
            "test_views": len(answers.rows),
        }
        if answers.views.pixels.shape[-1] == 4:
            metrics["reconstruction_mse"] = self.reconstructions and float(self.reconstructions.errors.mean())
        if answers.views.rendered[answers.rows].any():
            metrics["measured_on_renders"] = True
        if self.baseline:
            metrics["baseline_accuracy"] = self.baseline.accuracy
        return metrics


def accuracy_sentence(metrics: Mapping[str, Any]) -> str:
    if metrics["accuracy"] is None:
        return "No views were held out, so the accuracy is not measured."
    (low, high), count = metrics["accuracy_interval"], metrics["test_views"]
    right = f"{round(metrics['accuracy'] * count):,} of {count:,} held-out views"
    what = "Accuracy on renders" if metrics.get("measured_on_renders") else "Accuracy"
    return f"{what} {metrics['accuracy']:.2%}: {right} (95% interval {low:.1%} to {high:.1%})."


def means_by_angle(angles: np.ndarray, values: np.ndarray, most: int = 72) -> tuple[np.ndarray, np.ndarray]:
    """The mean at each known angle; in bins of 10° where there are more than `most`."""
    known = ~np.isnan(angles)
    angles, values = np.round(angles[known], 1), values[known]
    if len(np.unique(angles)) > most:
        angles = np.round(angles, -1)
    groups = rows_by_value(angles) if len(angles) else []
    return np.unique(angles), np.array([values[rows].mean() for rows in groups])
