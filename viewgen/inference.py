"""Running a finished model on prepared views."""

import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from viewgen.data.pipelines import named_eyes
from viewgen.data.pose_pipelines import Groups
from viewgen.data.prepare import as_drawn, as_input
from viewgen.data.splits import angle_between
from viewgen.data.training_data import TrainingData
from viewgen.data.views import Views
from viewgen.evaluation import Answers, Reconstructions, Results
from viewgen.models.pose import drawn, image_encoder, turning_angles

BATCH_SIZE = 128
# Enough for the mean error to two digits.
MOST_RECONSTRUCTIONS = 4096
SAMPLE_RECONSTRUCTIONS = 10
_GRAPHS: weakref.WeakKeyDictionary[keras.Model, dict[tuple, Any]] = weakref.WeakKeyDictionary()


def recognizer(model: keras.Model) -> keras.Model:
    """The part of a model that needs only images. Its inputs and outputs are dictionaries."""
    inputs = {tensor.name: tensor for tensor in model.inputs if tensor.name != "viewpoint"}
    if len(inputs) == 2:
        # A copied recipe may name its eyes as it likes.
        inputs = inputs if set(inputs) == {"left", "right"} else named_eyes(list(inputs.values()))
    outputs = model.output if isinstance(model.output, dict) else {"probabilities": model.outputs[0]}
    return keras.Model(inputs, {name: tensor for name, tensor in outputs.items() if name != "turned"})


def outputs_by_batch(model: keras.Model, views: Views, rows: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
    """`recognizer`'s outputs for each batch of `rows`, in order."""

    def function() -> Callable:
        network = recognizer(model)
        return lambda images: network(named_eyes(tf.unstack(as_input(images), axis=1)))

    run = _compiled(model, function, len(rows), views.pixels)
    for batch in _in_batches(rows):
        outputs = run(_two_or_more(views.pixels[batch]))
        yield {name: tensor.numpy()[: len(batch)] for name, tensor in outputs.items()}


def answer(model: keras.Model, classes: Sequence[str], views: Views, rows: np.ndarray) -> Answers:
    numbers, probabilities = [np.array([], int)], [np.array([], np.float32)]
    for outputs in outputs_by_batch(model, views, rows):
        numbers.append(outputs["probabilities"].argmax(axis=1))
        probabilities.append(outputs["probabilities"].max(axis=1))
    return Answers(views, rows, np.array(classes)[np.concatenate(numbers)], np.concatenate(probabilities))


def score(model: keras.Model, classes: Sequence[str], data: TrainingData) -> Results:
    """How `model` does on the data's test views."""
    return Results(data.split, answer(model, classes, data.views, data.split.test), reconstruct(model, data))


def turned_images(model: keras.Model, images: np.ndarray, viewpoints: np.ndarray) -> Iterator[np.ndarray]:
    """Each prepared image drawn from its viewpoint, or a single one from all: float `(size, size, 4)` in [0, 1]."""

    def function() -> Callable:
        # The graph is kept as long as `model` lives, so it must not keep `model` alive.
        network = keras.Model(model.input, model.output["turned"])

        def turn(image: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
            embedding = image_encoder(network)(as_input(image))
            # A lone image comes twice, so it cannot simply be broadcast to the angles.
            repeated = tf.gather(embedding, tf.range(tf.shape(angles)[0]) % tf.shape(embedding)[0])
            return drawn(network, repeated, tf.identity(angles))

        return turn

    angles = viewpoints[:, : turning_angles(model)].astype(np.float32)
    run = _compiled(model, function, len(viewpoints), images, angles)
    for batch in zip(itertools.cycle(_in_batches(images)), _in_batches(angles)):
        yield from run(*map(_two_or_more, batch)).numpy()[: len(batch[1])]


def reconstruct(model: keras.Model, data: TrainingData) -> Reconstructions | None:
    """Turn test views to random viewpoints of their objects, or None if the model or the data cannot."""
    views, angles = data.views, turning_angles(model)
    # The decoder draws objects upright.
    posed = np.flatnonzero(~np.isnan(views.viewpoints[:, :angles]).any(axis=1) & (views.rolls == 0))
    tested = np.flatnonzero(np.isin(posed, data.split.test))
    if not angles or not len(tested):
        return None
    random, objects = np.random.default_rng(0), Groups(views.instances[posed])
    tested = random.permutation(tested)[:MOST_RECONSTRUCTIONS]
    inputs, targets = posed[tested], posed[objects.draw(objects.numbers[tested], random)]
    images, size = views.pixels[inputs, 0], model.output["turned"].shape[1]
    true_batches = (data.targets[batch, 0] for batch in _in_batches(targets))
    keeps = data.preparation.keep_background
    truths = (truth for batch in true_batches for truth in as_drawn(batch, size, has_background=keeps).numpy())
    errors = []
    samples: list[np.ndarray] = []
    for image, turned, truth in zip(
        images, turned_images(model, images, views.viewpoints[targets]), truths, strict=True
    ):
        errors.append(np.mean(np.square(turned - truth)))
        if len(samples) < SAMPLE_RECONSTRUCTIONS:
            samples.append(np.array([as_drawn(image[None], size, has_background=False)[0], turned, truth]))
    changes = angle_between(views.azimuths[inputs], views.azimuths[targets])
    shown = np.round(255 * np.stack(samples, axis=1)).astype(np.uint8)
    return Reconstructions(np.array(errors), changes, shown)


def _in_batches(array: np.ndarray) -> Iterator[np.ndarray]:
    return (array[start : start + BATCH_SIZE] for start in range(0, len(array), BATCH_SIZE))


def _two_or_more(batch: np.ndarray) -> np.ndarray:
    """With only AVX2, oneDNN takes a hundred times as long for a batch of one as for two."""
    return batch.repeat(2, axis=0) if len(batch) == 1 else batch


def _compiled(model: keras.Model, make_function: Callable[[], Callable], count: int, *arrays: np.ndarray) -> Callable:
    """A function of `model` as one graph for batches of `arrays` of any length, kept for later calls.

    Tracing costs more than running one batch without it, so a first call with so little gets the plain function.
    """
    batches = [tf.TensorSpec((None, *array.shape[1:]), array.dtype) for array in arrays]
    graphs, key = _GRAPHS.setdefault(model, {}), (make_function.__qualname__, *batches)
    if key not in graphs:
        graphs[key] = tf.function(make_function(), input_signature=batches, autograph=False)
        if count <= BATCH_SIZE:
            return graphs[key].python_function
    return graphs[key]
