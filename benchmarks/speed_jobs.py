"""What `speed.py` times through Python and the SavedModel, and the yardsticks. Each runs in a process of its own.

A job imports and opens what it needs, and returns a function that does the work at a scale of 1 or 10.
"""

import dataclasses
import importlib
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

EPOCHS = 4
BATCH_SIZE = 100
TURNS = 12
# Quick jobs are repeated for this long, and their median time counts.
LEAST_SECONDS = 1.0


def scratch():
    return Path(tempfile.mkdtemp(dir="."))


def render():
    from viewgen.data.render import render
    from viewgen.data.render.rigs import RIGS

    return lambda scale: render(Path(f"meshes{scale}"), scratch(), RIGS["chairs"])


def plain_renderer():
    from plain_renderer import plain_loop

    from viewgen.data.render.sources import find_sources

    return lambda scale: plain_loop(find_sources(Path(f"meshes{scale}"), None, None), scratch())


def load(folder):
    from viewgen.data import read
    from viewgen.data.loading import prepare_views
    from viewgen.data.prepare import Preparation

    return lambda scale: prepare_views(read(folder.format(scale)), Preparation(64, 4, crop=True))


def keras_loader(folder):
    import keras

    options = {"labels": None, "image_size": (64, 64), "shuffle": False, "verbose": False}
    return lambda scale: list(keras.utils.image_dataset_from_directory(folder.format(scale), **options))


def train(model, data):
    from viewgen import experiment
    from viewgen.data import SplitRule

    recipe = importlib.import_module(f"viewgen.recipes.{model}").RECIPE
    config = dataclasses.replace(recipe.presets["fast"], epochs=EPOCHS)
    return lambda scale: experiment.train(
        recipe, f"{data}{scale}", scratch(), config, SplitRule(train_azimuth=(0, 280))
    )


def literal_training(model):
    """As many epochs on as many views, then the answers for the others and a SavedModel, but no report."""
    import keras
    import literal

    def work(scale):
        count = 200 * scale
        if model == "cnn2":
            network, loss = literal.literal_cnn2(), "sparse_categorical_crossentropy"
            eyes = np.load(f"pairs{scale}.npz").values()
            inputs, targets = (
                [keras.ops.image.resize(eye / np.float32(255), (48, 48)) for eye in eyes],
                np.arange(count) % 5,
            )
        else:
            network, loss = literal.literal_pnn(), "mse"
            targets = keras.ops.image.resize(
                np.load(f"images{scale}.npz")["image"][..., [0, 1, 2, 0]] / np.float32(255), (64, 64)
            )
            inputs = {"image": targets, "viewpoint": np.arange(count, dtype=np.float32)[:, None]}
        network.compile(keras.optimizers.Adam(1e-4), loss)
        network.fit(inputs, targets, epochs=EPOCHS, validation_split=0.2, validation_freq=EPOCHS, verbose=0)
        network.export(scratch(), verbose=False)

    return work


def use(feature, folder, data=None):
    from viewgen import using
    from viewgen.data.readers import read_inputs
    from viewgen.runs import open_run

    run = open_run(folder)
    return {
        "predict": lambda scale: list(using.predict(run, read_inputs([f"{data}{scale}"], run.eyes))),
        "enrol": lambda scale: using.enroll(run, f"{data}{scale}", scratch()),
        "turn": lambda scale: using.turn(run, read_inputs(["one.png"], 1), range(TURNS * scale)),
    }[feature]


def in_batches(function, data, count, **more):
    """Calls `function` on the first `count` images at a scale of 1, which are in memory."""
    arrays = {scale: dict(np.load(f"{data}{scale}.npz")) for scale in (1, 10)}

    def work(scale):
        for start in range(0, count * scale, BATCH_SIZE):
            batch = {
                name: images[: count * scale][start : start + BATCH_SIZE] for name, images in arrays[scale].items()
            }
            size = len(next(iter(batch.values())))
            function(**batch, **{name: np.full((size, 1), value, np.float32) for name, value in more.items()})

    return work


def serve(signature, folder, data, count):
    import tensorflow as tf

    model = tf.saved_model.load(f"{folder}/saved_model")
    more = {"viewpoint": 90} if signature == "turn" else {}
    return in_batches(lambda **batch: model.signatures[signature](**batch), data, count, **more)


def dinov2(count):
    """From a SavedModel, its quickest form, on images that are already decoded."""
    import tensorflow as tf
    from dinov2 import embeddings

    model = tf.saved_model.load("dinov2")
    return in_batches(lambda image: embeddings(model, image), "images", count)


def literal_turning():
    import keras
    from literal import literal_pnn

    network = literal_pnn()

    def turn(image, viewpoint):
        resized = keras.ops.image.resize(image[..., [0, 1, 2, 0]] / np.float32(255), (64, 64))
        network({"image": resized, "viewpoint": keras.ops.convert_to_tensor(viewpoint)})

    return in_batches(turn, "images", TURNS, viewpoint=90)


def _answers(scale):
    random, count = np.random.default_rng(0), 2000 * scale
    truths = random.integers(10, size=count)
    labels = np.where(random.random(count) < 0.9, truths, random.integers(10, size=count))
    images = np.broadcast_to(random.integers(0, 256, (48, 48), np.uint8), (count, 48, 48))
    return images, truths, labels, random.integers(18, size=count) * 20, random.random(count)


def report():
    from viewgen.data import Views
    from viewgen.data.splits import Split
    from viewgen.evaluation import Answers, Results
    from viewgen.reporting.page import write_report
    from viewgen.runs import open_run

    run = open_run("cnn2-fast")

    def work(scale):
        images, truths, labels, azimuths, probabilities = _answers(scale)
        views, rows = Views.from_arrays(images, truths, azimuths=azimuths), np.arange(len(images))
        answers = Answers(views, rows, labels.astype(str), probabilities)
        histories = {"training": [{"loss": loss} for loss in probabilities[:12]]}
        write_report(run, Results(Split(rows[:3], rows[:0], rows, ""), answers, histories=histories), scratch())

    return work


def plain_report():
    """The same four plots, from pyplot and scikit-learn, in a script that has trained a Keras model."""
    import keras  # noqa: F401
    import matplotlib.pyplot as plt
    from sklearn.metrics import ConfusionMatrixDisplay

    def save():
        plt.tight_layout()
        plt.savefig(scratch() / "plot.png")
        plt.close()

    def work(scale):
        images, truths, labels, azimuths, probabilities = _answers(scale)
        for values in (probabilities[:12], [np.mean((labels == truths)[azimuths == a]) for a in np.unique(azimuths)]):
            plt.plot(values, ".-", label="values")
            plt.legend()
            save()
        ConfusionMatrixDisplay.from_predictions(truths, labels)
        save()
        for axes, row in zip(plt.subplots(3, 4)[1].flat, np.argsort(-probabilities * (labels != truths)), strict=False):
            axes.imshow(images[row])
            axes.set(title=f"{truths[row]} taken for {labels[row]}", xticks=[], yticks=[])
        save()

    return work


def usual_seconds(work, scale):
    seconds = []
    while sum(seconds) < LEAST_SECONDS:
        start = time.perf_counter()
        work(scale)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


if __name__ == "__main__":
    launched, name, *arguments = json.loads(sys.argv[1])
    work = globals()[name](*arguments)
    work(1)
    first = time.time() - launched
    print(json.dumps([first, usual_seconds(work, 1), usual_seconds(work, 10)]))
