"""CNN²: classify stereo pairs from viewpoints that were not in training.

    viewgen train cnn2 --data SMALLNORB --split cnn2 --out run

A copy of this file, edited as you like, runs with the same options and gives the same kind of run:

    python my_cnn2.py --data SMALLNORB --split cnn2 --out run
"""

import dataclasses
from typing import Annotated, Any, Literal

import keras
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from viewgen import cli, models, training
from viewgen.configs import Seed, Share
from viewgen.data.augment import Jitter
from viewgen.data.clouds import Clouds, Tumble, cloud_batches
from viewgen.data.coverage import is_surrounded
from viewgen.data.loading import prepare_views
from viewgen.data.pipelines import ordered_batches, training_batches
from viewgen.data.prepare import WHOLE_FRAME, Preparation
from viewgen.data.training_data import TrainingData
from viewgen.data.turned_pairs import PairTurn
from viewgen.errors import ViewgenError
from viewgen.experiment import Fitted, Recipe
from viewgen.measuring import measure_clouds
from viewgen.models.backbones import DEFAULT_BACKBONE

# Beside the first network's 1. The last settles the other two's disputes, and cannot overrule them.
SAY_OF_SHAPE, SAY_OF_FAST = 0.7, 0.3
# Enough for a learning curve. All validation views are scored once, after training.
VALIDATED_PER_EPOCH = 512


@dataclasses.dataclass(frozen=True)
class Shape:
    """How the network is trained that sees only the eyes' cloud of points. Its fields are as `Config`'s."""

    batch_size: PositiveInt = 64
    usual_epochs: PositiveInt = 24
    steps: tuple[PositiveInt, PositiveInt] = (500, 3000)
    learning_rate: PositiveFloat = 4e-3
    tumble: Tumble = Tumble(azimuth=45, elevation=30, roll=5, zoom=0.1, stretch=0.1, shift=0.04, ripple=0.04)


@dataclasses.dataclass(frozen=True)
class Config:
    """The defaults are preset `fast`.

    Attributes:
        network: The builder in `viewgen.models`.
        arguments: That builder's keyword arguments.
        backbone: For `best_cnn2`: what `viewgen.models.pretrained` takes.
        freeze_early_layers: Whether that backbone's first stage stays as it is.
        with_shape: Whether the network that `shape` describes is trained too, and has a say in the answer.
        with_fast: Whether preset `fast` is trained too, with `fast_jitter` on reduced images, and has a small say.
        size: The side of the network's input.
        colour: Whether to use colour, if the training views have any.
        region: The part of the frame to use: left, top, right and bottom, as fractions.
        epochs: None means `usual_epochs`, or as near as the range of `steps` allows on this data.
        strict_steps: Whether the most `steps` hold even if that is under three epochs. Every view is still seen.
        cosine_schedule: Whether the learning rate warms up and then falls to zero.
        tumble: How each training pair is turned in space, by the depth that its eyes show, before the `jitter`.
        sharpness: How far the training images' sharpness varies about that of new ones; see `training_batches`.
        turning_if_surrounded: A factor on the parts of the jitters and tumbles that imitate other viewpoints,
            if the training views already show every class from all sides, low and high.
        mirror: Whether to mirror half of the pairs, and to average each answer with the mirrored pair's
            (of several networks, all but the first's). It applies only to data that is `mirror_invariant`.
        fold_normalization: Whether the finished model has its batch normalization worked into its convolutions. It
            then predicts sooner, but is harder to train further.
        precision: `auto` is bfloat16 where the hardware has it.
    """

    network: Literal["fast_cnn2", "best_cnn2", "cnn2", "vanilla_cnn"] = "fast_cnn2"
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)
    backbone: str = DEFAULT_BACKBONE
    freeze_early_layers: bool = False
    with_fast: bool = False
    fast_jitter: Jitter = Jitter(
        rotation=10, ground_rotation=50, zoom=0.15, width=0.3, height=0.3, shear=0.2, shift=0.06
    )
    with_shape: bool = False
    shape: Shape = Shape()
    size: PositiveInt = 48
    colour: bool = True
    region: tuple[float, ...] = WHOLE_FRAME
    batch_size: PositiveInt = 64
    epochs: PositiveInt | None = None
    usual_epochs: PositiveInt = 12
    steps: tuple[PositiveInt, PositiveInt] = (400, 2000)
    strict_steps: bool = False
    learning_rate: PositiveFloat = 4e-3
    cosine_schedule: bool = True
    weight_decay: NonNegativeFloat = 0.05
    label_smoothing: Share = 0.1
    jitter: Jitter = Jitter(rotation=5, ground_rotation=60, zoom=0.1, width=0.25, height=0.15, shear=0.15, shift=0.06)
    tumble: Tumble = Tumble()
    sharpness: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    turning_if_surrounded: NonNegativeFloat = 1.0
    mirror: bool = True
    fold_normalization: bool = False
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: Seed = 0

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.size, channels=3 if self.colour else 1, region=self.region)


PRESETS = {
    "fast": Config(),
    "best": Config(
        network="best_cnn2",
        freeze_early_layers=True,
        with_fast=True,
        with_shape=True,
        size=144,
        batch_size=16,
        usual_epochs=6,
        steps=(800, 1600),
        strict_steps=True,
        learning_rate=6e-4,
        jitter=Jitter(rotation=10, zoom=0.1, width=0.1, height=0.1, shift=0.06),
        sharpness=0.5,
        tumble=Tumble(azimuth=35, elevation=20),
        turning_if_surrounded=0.25,
        fold_normalization=True,
    ),
    "paper": Config(
        network="cnn2",
        batch_size=32,
        usual_epochs=12,
        steps=(500, 20_000),
        learning_rate=1e-4,
        cosine_schedule=False,
        weight_decay=0,
        label_smoothing=0,
        jitter=Jitter(),
        mirror=False,
    ),
}


def build(config: Config, classes: int, input_shape: tuple[int, ...]) -> keras.Model:
    """Any functional model from `left` and `right` images in [0, 1] to probabilities will do."""
    backbone = []
    if config.network == "best_cnn2":
        backbone = [models.pretrained(config.backbone, config.size, freeze_early_layers=config.freeze_early_layers)]
    try:
        return getattr(models, config.network)(*backbone, classes, input_shape, **config.arguments)
    except (TypeError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise ViewgenError(f"{config.network} cannot take these arguments and this size: {reason}") from error


def fit(config: Config, data: TrainingData, stages: training.Stages) -> Fitted:
    config = dataclasses.replace(config, mirror=config.mirror and data.views.mirror_invariant)
    if config.turning_if_surrounded != 1 and is_surrounded(data.views, data.split.train):
        # Imitated viewpoints blur proportions, such as a car's beside a truck's, and these views need few.
        config = turning(config, config.turning_if_surrounded)
    turn = None
    if config.with_shape or config.tumble != Tumble():
        to_cloud, clouds = measure_clouds(data.views, data.split.train)
        turn = PairTurn(clouds, config.tumble) if config.tumble != Tumble() else None
    networks, says = [fit_network(config, data, stages, turn)], [1.0]
    if config.with_shape:
        networks, says = [*networks, fit_shape(config, data, stages, to_cloud, clouds)], [*says, SAY_OF_SHAPE]
    if config.with_fast:
        networks, says = [*networks, fit_fast(config, data, stages)], [*says, SAY_OF_FAST]
    if len(networks) > 1:
        model = models.in_agreement(networks, says)
    else:
        model = models.mirror_averaged(networks[0]) if config.mirror else networks[0]
    return Fitted(models.folded(model) if config.fold_normalization else model)


def turning(config: Config, factor: float) -> Config:
    """With `factor` times all that imitates another viewpoint."""
    changes = {name: getattr(config, name).turning(factor) for name in ("jitter", "fast_jitter", "tumble")}
    shape = dataclasses.replace(config.shape, tumble=config.shape.tumble.turning(factor))
    return dataclasses.replace(config, shape=shape, **changes)


def fit_network(
    config: Config, data: TrainingData, stages: training.Stages, turn: PairTurn | None = None, title: str = "training"
) -> keras.Model:
    views, split, classes = data.views, data.split, data.classes
    schedule = training.Schedule.fitted(
        len(split.train), config.batch_size, config.epochs, config.usual_epochs, config.steps
    )
    if config.strict_steps and config.epochs is None:
        schedule = schedule.cut_to(config.steps[1])
    with training.scope(config.seed, config.precision):
        network = build(config, len(classes), views.pixels.shape[2:])
        model = compiled(network, config, schedule, config.learning_rate)
        stage = stages.begin(title, model, schedule)
    batches = training_batches(
        views,
        split.train,
        classes,
        batch_size=schedule.batch_size,
        jitter=config.jitter,
        turn=turn,
        sharpness=config.sharpness,
        mirror=config.mirror,
        seed=config.seed,
        first_step=stage.first_step,
    )
    sample = np.random.default_rng(0).permutation(split.validation)[:VALIDATED_PER_EPOCH]
    validation = ordered_batches(views, sample, classes) if len(sample) else None
    model.fit(batches, validation_data=validation, **stage.fit_options)
    return training.portable(network)


def fit_shape(
    config: Config, data: TrainingData, stages: training.Stages, to_cloud: keras.Model, clouds: Clouds
) -> keras.Model:
    rows, classes, shape = data.split.train, data.classes, config.shape
    schedule = training.Schedule.fitted(len(rows), shape.batch_size, config.epochs, shape.usual_epochs, shape.steps)
    with training.scope(config.seed, config.precision):
        network = models.cloud_cnn(len(classes), clouds.points.shape[1])
        model = compiled(network, config, schedule, shape.learning_rate)
        stage = stages.begin("shape", model, schedule)
    batches = cloud_batches(
        clouds,
        data.views.labels[rows],
        classes,
        batch_size=schedule.batch_size,
        tumble=shape.tumble,
        mirror=config.mirror,
        seed=config.seed,
        first_step=stage.first_step,
    )
    model.fit(batches, **stage.fit_options)
    return models.by_shape(to_cloud, training.portable(network), clouds.depth_per_disparity, config.mirror)


def fit_fast(config: Config, data: TrainingData, stages: training.Stages) -> keras.Model:
    shared = ("epochs", "mirror", "precision", "seed")
    fast = dataclasses.replace(
        PRESETS["fast"], jitter=config.fast_jitter, **{name: getattr(config, name) for name in shared}
    )
    reduced = Preparation(config.size // max(1, config.size // fast.size), data.preparation.channels)
    data = dataclasses.replace(data, views=prepare_views(data.views, reduced))
    network = fit_network(fast, data, stages, title="fast network")
    return models.mirror_averaged(network) if config.mirror else network


def compiled(network: keras.Model, config: Config, schedule: training.Schedule, peak_rate: float) -> keras.Model:
    rate = schedule.warm_cosine(peak_rate) if config.cosine_schedule else peak_rate
    model = training.fittable(network)
    model.compile(
        optimizer=keras.optimizers.Adam(rate, weight_decay=config.weight_decay or None),
        loss=keras.losses.CategoricalCrossentropy(label_smoothing=config.label_smoothing),
        metrics=["accuracy"],
        jit_compile=False,
    )
    return model


RECIPE = Recipe("cnn2", PRESETS, fit)

if __name__ == "__main__":
    cli.train_recipe(RECIPE)
