"""The report's figures. Each function returns None where it has nothing to show."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageOps

from viewgen.evaluation import Answers, Reconstructions, Results, means_by_angle

MOST_CLASSES = 20
MISTAKES = 12
MISTAKE_PIXELS = (260, 180)
DPI = 100
TRAINED_COLOUR = "#d9ead3"


def learning_curve(histories: Mapping[str, list[dict[str, float]]]) -> Figure | None:
    panels = [
        (stage, name, history)
        for stage, history in histories.items()
        for name in sorted(history[0], reverse=True)
        # A total says less than its parts.
        if not name.startswith("val_") and not (name == "loss" and "turned_loss" in history[0])
    ]
    if not panels:
        return None
    figure, grid = _figure(len(panels), columns=min(3, len(panels)), size=(4, 3))
    for axes, (stage, name, history) in zip(grid, panels, strict=True):
        for key, label in ((name, "training views"), (f"val_{name}", "validation views")):
            if key in history[0]:
                marker = "." if len(history) < 40 else None
                axes.plot(range(1, len(history) + 1), [logs[key] for logs in history], marker=marker, label=label)
        axes.set(title=stage.capitalize(), xlabel="epoch", ylabel=name.replace("_", " "))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(frameon=False)
    return figure


def confusion(answers: Answers) -> Figure | None:
    return confusion_matrix(*answers.confusion(MOST_CLASSES)) if len(answers.rows) else None


def confusion_matrix(classes: Sequence[str], counts: np.ndarray) -> Figure:
    side = 3 + 0.3 * len(classes)
    figure, (axes,) = _figure(1, columns=1, size=(side, side))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(counts), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=8)
    names = [_short(name) for name in classes]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="answer", ylabel="true class")
    return figure


def accuracy_by_angle(results: Results) -> Figure | None:
    views, answers = results.answers.views, results.answers
    shown = [axis for axis in (0, 1) if len(answers.accuracy_by_angle(axis)[0]) > axis]
    if not shown:
        return None
    # Where some objects are tested and others are not, it is the tested ones' training views that matter.
    trained = results.split.train
    same_objects = np.isin(views.instances[trained], views.instances[answers.rows])
    trained = trained[same_objects] if same_objects.any() else trained
    figure, grid = _figure(len(shown), columns=len(shown), size=(6, 3.5))
    for axes, axis in zip(grid, shown, strict=True):
        stops = means_by_angle(views.viewpoints[:, axis], np.zeros(len(views)))[0]
        half_step = np.median(np.diff(stops)) / 2 if len(stops) > 1 else 1
        for number, angle in enumerate(means_by_angle(views.viewpoints[trained, axis], trained)[0]):
            label = None if number else "in training"
            axes.axvspan(angle - half_step, angle + half_step, color=TRAINED_COLOUR, linewidth=0, label=label)
        for name, each in (("this model", answers), ("CNN baseline", results.baseline)):
            if each:
                angles, accuracies = each.accuracy_by_angle(axis)
                # The line breaks where angles were not tested.
                gaps = np.flatnonzero(np.diff(angles) > 3 * half_step) + 1
                axes.plot(np.insert(angles, gaps, np.nan), np.insert(100 * accuracies, gaps, np.nan), ".-", label=name)
        axes.set(xlabel=("azimuth (°)", "elevation (°)")[axis], ylabel="accuracy (%)")
        axes.set_ylim(min(axes.get_ylim()[0], 90), 101)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return figure


def mistakes(answers: Answers) -> Figure | None:
    if not len(places := answers.confident_mistakes(MISTAKES)):
        return None
    # Axes for each picture would take as long as all the other plots.
    columns, (width, height) = min(len(places), 4), MISTAKE_PIXELS
    rows = -(-len(places) // columns)
    figure = Figure((columns * width / DPI, rows * height / DPI), dpi=DPI)
    for number, place in enumerate(places):
        row, (down, across) = answers.rows[place], divmod(number, columns)
        image = Image.fromarray(np.hstack(answers.views.pixels[row])[..., :3].squeeze()).convert("RGB")
        image = ImageOps.expand(ImageOps.contain(image, (width - 20, height - 56)), 1)
        middle, bottom = (across + 0.5) * width, (rows - 1 - down) * height + 8
        figure.figimage(np.asarray(image), round(middle - image.width / 2), bottom)
        angles = ", ".join(f"{angle:.0f}°" for angle in answers.views.viewpoints[row] if not np.isnan(angle))
        truth = _short(answers.views.labels[row]) + (f" at {angles}" if angles else "")
        title = f"{truth}\ntaken for {_short(answers.labels[place])} ({answers.probabilities[place]:.0%})"
        figure.text(middle, bottom + image.height + 8, title, transform=None, ha="center", size=9, parse_math=False)
    return figure


def turned(reconstructions: Reconstructions | None) -> Figure | None:
    if not reconstructions:
        return None
    figure, grid = _figure(3, columns=1, size=(1 + 1.1 * reconstructions.samples.shape[1], 1.2))
    for axes, name, images in zip(grid, ("input", "turned", "true"), reconstructions.samples, strict=True):
        axes.imshow(np.hstack(images)[..., :3])
        axes.set(xticks=[], yticks=[], ylabel=name)
    return figure


def error_by_turn(reconstructions: Reconstructions | None) -> Figure | None:
    if not reconstructions:
        return None
    figure, (axes,) = _figure(1, columns=1, size=(6, 3.5))
    axes.plot(*means_by_angle(reconstructions.azimuth_changes, reconstructions.errors, most=20), ".-")
    axes.set(xlabel="difference in azimuth (°)", ylabel="mean squared error", ylim=(0, None))
    axes.set_ylim(0, 1.1 * axes.dataLim.ymax)
    return figure


def _figure(panels: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    rows = -(-panels // columns)
    figure = Figure((columns * size[0], rows * size[1]), dpi=DPI, layout="tight")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]


def _short(label: str, width: int = 22) -> str:
    return textwrap.wrap(label, width)[0] + "…" if len(label.strip()) > width else label
