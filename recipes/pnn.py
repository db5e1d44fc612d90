"""The Pose Normalization Network: recognize objects from a few views by learning to turn them.

    viewgen train pnn --data views --split few-view --full-objects 500 --known-views 3,13,23 --out run

A copy of this file, edited as you like, runs with the same options and gives the same kind of run:

    python my_pnn.py --data views --split few-view --full-objects 500 --known-views 3,13,23 --out run
"""

import dataclasses
import functools
import math
from typing import Annotated, Literal

import keras
import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from viewgen import cli, training
from viewgen.configs import Seed
from viewgen.data.augment import Jitter
from viewgen.data.coverage import full_rows, known_viewpoints, labels_are_objects
from viewgen.data.pose_pipelines import class_batches, identity_batches, turning_batches, with_abstract
from viewgen.data.prepare import WHOLE_FRAME, Preparation
from viewgen.data.scenes import Clutter
from viewgen.data.shapes import random_stretches
from viewgen.data.training_data import TrainingData, abstract_data
from viewgen.enrolment import enrolled
from viewgen.errors import ViewgenError
from viewgen.experiment import Fitted, Recipe
from viewgen.models import backbones, pose

Size = Annotated[int, Field(gt=0, multiple_of=pose.SIZE_STEP)]


@dataclasses.dataclass(frozen=True)
class Config:
    """The defaults are preset `fast`.

    Attributes:
        network: `fast` compares embeddings with a gallery; `best` does so on a pretrained backbone, and learns
            to find objects in scenes; `paper` is the published network and training.
        size: The side of the network's input.
        crop: Whether each image is cropped to its object. Without, its size in the frame is a cue.
        region: The part of the frame to use: left, top, right and bottom, as fractions.
        epochs: Of the first stage. None means `usual_epochs`, or as near as the range of `steps` allows.
        precision: `auto` is bfloat16 where the hardware has it.
        baseline: Also train the paper's CNN baseline, for as many steps as the PNN gets in all.
        classifier_steps: `paper` only: the length of the second stage.
        classifier_learning_rate: `paper` only: the rate of the second stage.
        backbone: `best` only: what `viewgen.models.pretrained` takes.
        freeze_early_layers: `best` only: whether the backbone's first stage stays as it is.
        clutter: `best` only: how training images become scenes.
        abstract_objects: `best` only: how many objects of no kind are made and rendered, to train on beside
            `enough_full_objects`. They keep the embedding useful for other kinds.
        abstract_batch_size: `best` only: how many of their views join each batch.
        width: `fast` only: the encoder's first filters.
        embedding: Not for `paper`, nor are those below: the length of the embedding.
        ridge: The gallery's. A larger one keeps objects with many views from drawing the others' queries.
        whiten: Whether the gallery discounts the ways in which the views of `enough_full_objects` vary.
        cosine_scale: The logit of a perfect match, in training; less among few identities.
        turning_weight: The weight of the turning loss beside the identity loss. With 0 there is no decoder.
        drawn_size: The side of the decoder's drawings. None means `size`.
        targets: How many other views are drawn from each encoded image.
        enough_full_objects: With this many objects seen from all round, only they train the network.
            With fewer, all objects do, and `jitter` stands in for the viewpoints that they lack.
        shapes: How many identities to make of each full object, by stretching and recolouring it.
        stretch: The natural logarithm of the largest stretch.
    """

    network: Literal["fast", "best", "paper"] = "fast"
    size: Size = 64
    crop: bool = True
    region: tuple[float, ...] = WHOLE_FRAME
    batch_size: PositiveInt = 64
    epochs: PositiveInt | None = None
    usual_epochs: PositiveInt = 10
    steps: tuple[PositiveInt, PositiveInt] = (600, 3000)
    learning_rate: PositiveFloat = 6e-3
    weight_decay: NonNegativeFloat = 0.05
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: Seed = 0
    baseline: bool = False
    classifier_steps: PositiveInt = 20_000
    classifier_learning_rate: PositiveFloat = 1e-5
    backbone: str = backbones.DEFAULT_BACKBONE
    freeze_early_layers: bool = True
    clutter: Clutter = Clutter()
    abstract_objects: NonNegativeInt = 800
    abstract_batch_size: PositiveInt = 24
    width: PositiveInt = 32
    embedding: PositiveInt = 256
    ridge: PositiveFloat = 0.01
    whiten: bool = False
    cosine_scale: PositiveFloat = 20.0
    turning_weight: NonNegativeFloat = 50.0
    drawn_size: Size | None = None
    targets: PositiveInt = 1
    enough_full_objects: PositiveInt = 24
    shapes: PositiveInt = 3
    stretch: NonNegativeFloat = 0.3
    jitter: Jitter = Jitter(rotation=5, zoom=0.08, width=0.35, shear=0.3, shift=0.03, brightness=0.15)

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.size, 4, self.crop, self.region, keep_background=self.network == "best")


PRESETS = {
    "fast": Config(),
    "best": Config(
        network="best",
        size=128,
        drawn_size=64,
        batch_size=48,
        steps=(800, 2000),
        learning_rate=4e-3,
        embedding=512,
        ridge=0.06,
        whiten=True,
    ),
    # The paper trained its first stage for about 10 million steps.
    "paper": Config(
        network="paper", batch_size=32, usual_epochs=40, steps=(2000, 20_000), learning_rate=1e-4, weight_decay=0
    ),
}


def build_encoder(config: Config, few_objects: bool = False) -> keras.Model:
    """Any functional model named `image_encoder`, from an image to an embedding of unit length, will do."""
    if config.network == "best":
        backbone = backbones.pretrained(config.backbone, config.size, freeze_early_layers=config.freeze_early_layers)
        return pose.best_encoder(backbone, config.size, config.embedding)
    return pose.fast_encoder(config.size, config.width, config.embedding, faint_mask=few_objects)


def fit(config: Config, data: TrainingData, stages: training.Stages) -> Fitted:
    model = (fit_paper if config.network == "paper" else fit_gallery)(config, data, stages)
    compare = config.baseline and len(data.split.test) > 0
    return Fitted(model, fit_baseline(config, data, stages) if compare else None)


def fit_gallery(config: Config, data: TrainingData, stages: training.Stages) -> keras.Model:
    """Learn to tell objects apart and to turn them, from one embedding. Then enrol all training views."""
    views, rows = data.views, full_rows(data.views, data.split.train)
    shapes, jitter = config.shapes, Jitter()
    few_objects = len(np.unique(views.instances[rows])) < config.enough_full_objects
    if few_objects:
        # In a fixed frame, an object's height is the cue to its size.
        jitter = config.jitter if config.crop else dataclasses.replace(config.jitter, zoom=0)
        rows, shapes = data.split.train, 1
    if len(np.unique(views.labels[rows])) < 2:
        rows = data.split.train
    classes = np.unique(views.labels[rows]).tolist()
    # A stretched chair is another chair, but still a chair.
    shapes = shapes if labels_are_objects(views, rows) else 1
    angles = data.angles if config.turning_weight else 0
    abstract_objects = config.abstract_objects if config.network == "best" and not few_objects else 0
    identities = len(classes) * shapes + abstract_objects * config.shapes
    # Among few identities, a large scale would satisfy the loss long before the views of each lie together.
    scale = min(config.cosine_scale, 3 * math.log(identities + 1))
    schedule = first_stage(config, rows)
    with training.scope(config.seed, config.precision):
        network = build_encoder(config, few_objects)
        losses = {"identity": keras.losses.SparseCategoricalCrossentropy(from_logits=True)}
        if map_side := pose.object_map_side(network):
            losses["object"] = keras.losses.BinaryCrossentropy(from_logits=True)
        if angles:
            network = pose.fast_pnn(network, angles, config.drawn_size)
            losses["turned"] = keras.losses.MeanSquaredError()
        model = training.fittable(pose.fast_trainer(network, identities, scale, config.targets))
        model.compile(
            keras.optimizers.Adam(schedule.warm_cosine(config.learning_rate), weight_decay=config.weight_decay or None),
            losses,
            loss_weights={name: config.turning_weight if name == "turned" else 1.0 for name in losses},
            jit_compile=False,
        )
        stage = stages.begin("training", model, schedule)
    batches_of = functools.partial(
        identity_batches,
        heads=pose.HEADS,
        crop=config.crop,
        map_side=map_side,
        seed=config.seed,
        first_step=stage.first_step,
    )
    batches = batches_of(
        views,
        data.targets,
        rows,
        classes,
        stretches=random_stretches(len(classes), shapes, config.stretch, config.seed),
        batch_size=schedule.batch_size,
        angles=angles,
        targets_per_image=config.targets,
        drawn_size=config.drawn_size,
        jitter=jitter,
        clutter=config.clutter if config.network == "best" else None,
    )
    if abstract_objects:
        abstract = abstract_data(abstract_objects, data.preparation, config.seed)
        abstract_batches = batches_of(
            abstract.views,
            abstract.targets,
            abstract.split.train,
            abstract.classes,
            stretches=random_stretches(abstract_objects, config.shapes, config.stretch, config.seed),
            batch_size=min(config.abstract_batch_size, len(abstract.views)),
            clutter=Clutter(share=0),
        )
        batches = with_abstract(batches, abstract_batches, len(classes) * shapes)
    model.fit(batches, **stage.fit_options)
    gallery = {"ridge": config.ridge, "whitened": config.whiten and not few_objects}
    return enrolled(training.portable(network), [], views, data.split.train, **gallery)[0]


def fit_paper(config: Config, data: TrainingData, stages: training.Stages) -> keras.Model:
    """Learn to turn the full objects. Then freeze that, and learn to classify all objects once turned."""
    if not data.angles:
        raise ViewgenError("Preset paper needs varied azimuths for all training views; use preset fast.")
    views, train = data.views, data.split.train
    rows = full_rows(views, train)
    rows = rows if len(rows) else train
    schedule = first_stage(config, rows)
    with training.scope(config.seed, config.precision):
        turning = pose.pnn(data.angles, config.size)
        model = training.fittable(turning)
        model.compile(paper_adam(config.learning_rate), "mean_squared_error", jit_compile=False)
        stage = stages.begin("turning", model, schedule)
    batches = turning_batches(
        views, data.targets, rows, data.angles, schedule.batch_size, config.seed, stage.first_step
    )
    model.fit(batches, **stage.fit_options)

    known = known_viewpoints(views, train)[:, : data.angles]
    schedule = training.Schedule.of_steps(config.classifier_steps, config.batch_size)
    with training.scope(config.seed, config.precision):
        turning.trainable = False
        classifying = pose.pnn_classifier(turning, len(data.classes))
        model = training.fittable(classifying)
        optimizer = paper_adam(config.classifier_learning_rate)
        model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"], jit_compile=False)
        stage = stages.begin("classifier", model, schedule)
    model.fit(
        class_batches(views, train, known, schedule.batch_size, config.seed, stage.first_step), **stage.fit_options
    )
    turning.trainable = True
    return training.portable(pose.with_classifier(turning, classifying.get_layer("classifier"), known))


def fit_baseline(config: Config, data: TrainingData, stages: training.Stages) -> keras.Model:
    """The paper's CNN baseline, with the paper's batch and rate."""
    paper = PRESETS["paper"]
    steps = sum(stage.schedule.steps for stage in stages.begun.values())
    schedule = training.Schedule.of_steps(steps, paper.batch_size)
    with training.scope(config.seed, config.precision):
        network = pose.pnn_baseline(len(data.classes), config.size)
        model = training.fittable(network)
        optimizer = paper_adam(paper.learning_rate)
        model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"], jit_compile=False)
        stage = stages.begin("baseline", model, schedule)
    batches = class_batches(data.views, data.split.train, None, schedule.batch_size, config.seed, stage.first_step)
    model.fit(batches, **stage.fit_options)
    return training.portable(network)


def first_stage(config: Config, rows: np.ndarray) -> training.Schedule:
    return training.Schedule.fitted(len(rows), config.batch_size, config.epochs, config.usual_epochs, config.steps)


def paper_adam(learning_rate: float) -> keras.Optimizer:
    return keras.optimizers.Adam(learning_rate, epsilon=1e-8)


RECIPE = Recipe("pnn", PRESETS, fit)

if __name__ == "__main__":
    cli.train_recipe(RECIPE)
