"""Settings and small functions that several test files use."""

import csv
import dataclasses
import subprocess
import sys

import numpy as np
from PIL import Image

from viewgen.data import SplitRule

SECTOR = SplitRule(train_azimuth=(0, 210))
FEW_VIEW = SplitRule("few-view", 7, (1, 4, 7, 10))


def tiny_cnn2(**changes):
    from viewgen.recipes.cnn2 import PRESETS

    small = {"size": 24, "arguments": {"width": 8}, "batch_size": 16, "epochs": 2}
    return dataclasses.replace(PRESETS["fast"], **small | changes)


def tiny_pnn(**changes):
    from viewgen.recipes.pnn import PRESETS

    small = {"size": 32, "width": 8, "embedding": 32, "batch_size": 16, "epochs": 2, "enough_full_objects": 4}
    return dataclasses.replace(PRESETS["fast"], **small | changes)


def write_manifest(views, folder):
    eyes = ["left", "right"] if views.eyes == 2 else ["image"]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "views.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*eyes, "label", "azimuth", "elevation"])
        for row, images in enumerate(views.images):
            names = [f"{row:03}_{eye}.png" for eye in eyes]
            for name, image in zip(names, images, strict=True):
                Image.fromarray(image.squeeze()).save(folder / name)
            angles = ["" if np.isnan(angle) else angle for angle in views.viewpoints[row]]
            writer.writerow([*names, views.labels[row], *angles])
    return folder / "views.csv"


def erased(views, rows):
    images = views.images.copy()
    images[rows] = 0
    return dataclasses.replace(views, images=images)


def fitted(recipe, config, views, rule):
    """A recipe's model, without a run folder."""
    from viewgen.data.training_data import load_for_training
    from viewgen.training import Stages

    return recipe.fit(config, load_for_training(views, rule, config.preparation, recipe.eyes), Stages())


def largest_difference(first, second):
    return max(float(np.abs(a - b).max()) for a, b in zip(first, second, strict=True))


def python(*arguments, **options):
    """Runs a new interpreter, and returns its stdout."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout
