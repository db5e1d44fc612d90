"""Classifiers of stereo pairs. Each takes `left` and `right` images in [0, 1] and gives probabilities."""

from collections.abc import Sequence
from typing import Literal

import keras
import numpy as np
from keras import KerasTensor, layers

from viewgen.layers import ConcentricMultiscalePooling, DualParallaxAugment, Standardize
from viewgen.models.backbones import feature_map
from viewgen.models.blocks import eye_inputs, small_trunk

HEAD = ((256, 3), (256, 1), (64, 1))


def cnn2(
    classes: int = 5,
    input_shape: Sequence[int] = (48, 48, 1),
    *,
    filters: Sequence[int] = (6, 12, 32),
    kernels: Sequence[int] = (5, 5, 3),
    strides: Sequence[int] = (2, 1, 1),
    augmentations: Sequence[str] = ("parallax", "concatenate", "concatenate"),
    scales: Sequence[int] = (1, 3, 5),
    pool_padding: str = "valid",
    pool_mode: str = "max",
    pool_first: bool = True,
    merge: str = "concatenate",
    head: Sequence[Sequence[int]] = HEAD,
    dropout: float = 0.0,
) -> keras.Model:
    """CNN². The defaults give the network that its authors released, with 341,009 parameters.

    Args:
        classes: The number of outputs.
        input_shape: One eye's height, width and channels.
        filters: Each block's filters in one pathway.
        kernels: Each block's kernel size.
        strides: Each block's pooling stride.
        augmentations: What a pathway gets from the other before each block: the difference
            (`"parallax"`), the other's features (`"concatenate"`) or nothing (`"none"`).
        scales: The pooling windows. A single one is plain pooling.
        pool_padding: `"valid"` or `"same"`.
        pool_mode: `"max"` or `"average"`.
        pool_first: Whether a block pools before its convolution, or after.
        merge: How the pathways join: `"concatenate"` or `"add"`.
        head: `(filters, kernel)` of each convolution after the merge.
        dropout: The rate before the last layer.
    """
    if not len(filters) == len(kernels) == len(strides) == len(augmentations):
        raise ValueError(
            "`filters`, `kernels`, `strides` and `augmentations` need one entry for each block. "
            f"Received: {filters}, {kernels}, {strides}, {augmentations}"
        )
    if not set(augmentations) <= {"parallax", "concatenate", "none"}:
        raise ValueError(f"`augmentations` are 'parallax', 'concatenate' or 'none'. Received: {augmentations}")
    if merge not in ("concatenate", "add"):
        raise ValueError(f"`merge` must be 'concatenate' or 'add'. Received: {merge!r}")

    def block(x: KerasTensor, convolution: layers.Conv2D, stride: int) -> KerasTensor:
        pooling = ConcentricMultiscalePooling(scales, stride, pool_padding, pool_mode)
        return convolution(pooling(x)) if pool_first else pooling(convolution(x))

    inputs = eye_inputs(input_shape)
    # Either the two pathways, or one tensor that holds the left pathway's channels and then the right's.
    pathways = list(inputs)
    blocks = zip(filters, kernels, strides, augmentations, strict=True)
    for number, (width, kernel, stride, augmentation) in enumerate(blocks, start=1):
        if augmentation == "concatenate" and pool_first:
            # Both pathways see the same channels here, in another order, and pooling treats each channel
            # alone. So one pooling and one convolution with both pathways' filters do the same, faster.
            both = _joined(pathways)
            initializer = _glorot_for_each_half(both.shape[-1] * len(scales), width)
            convolution = _convolution(2 * width, kernel, f"block{number}", kernel_initializer=initializer)
            pathways = [block(both, convolution, stride)]
            continue
        eyes = _separated(pathways)
        if augmentation != "none":
            eyes = DualParallaxAugment(subtract=augmentation == "parallax")(eyes)
        pathways = [
            block(eye, _convolution(width, kernel, f"block{number}_{side}"), stride)
            for side, eye in zip(("left", "right"), eyes, strict=True)
        ]
    merged = layers.Add()(_separated(pathways)) if merge == "add" else _joined(pathways)
    return keras.Model(inputs, _classify(merged, head, dropout, classes), name="cnn2")


def vanilla_cnn(
    classes: int = 5,
    input_shape: Sequence[int] = (48, 48, 1),
    *,
    filters: Sequence[int] = (6, 12, 32),
    kernels: Sequence[int] = (5, 5, 3),
    strides: Sequence[int] = (2, 1, 1),
    window: int = 2,
    head: Sequence[Sequence[int]] = HEAD,
    dropout: float = 0.0,
) -> keras.Model:
    """CNN²'s baseline: one pathway on both eyes stacked as channels, with plain max pooling of `window`.

    The other arguments are `cnn2`'s.
    """
    inputs = eye_inputs(input_shape)
    x = layers.Concatenate()(inputs)
    for number, (width, kernel, stride) in enumerate(zip(filters, kernels, strides, strict=True), start=1):
        x = _convolution(width, kernel, f"block{number}")(layers.MaxPooling2D(window, stride)(x))
    return keras.Model(inputs, _classify(x, head, dropout, classes), name="vanilla_cnn")


def fast_cnn2(
    classes: int = 5,
    input_shape: Sequence[int] = (48, 48, 1),
    *,
    width: int = 32,
    scales: Sequence[int] = (1, 3),
    dropout: float = 0.0,
) -> keras.Model:
    """A batch-normalized network around CNN²'s two layers that learns in about a minute.

    Args:
        classes: The number of outputs.
        input_shape: One eye's height, width and channels.
        width: The filters of the first convolution; later ones have two and four times as many.
        scales: The pooling windows.
        dropout: The rate before the last layer.
    """
    inputs = eye_inputs(input_shape)
    x = layers.Concatenate()(DualParallaxAugment()([Standardize()(eye) for eye in inputs]))
    return keras.Model(inputs, _classify(small_trunk(x, width, scales), (), dropout, classes), name="fast_cnn2")


def best_cnn2(
    backbone: keras.Model,
    classes: int = 5,
    input_shape: Sequence[int] = (144, 144, 1),
    *,
    second_eye: Literal["parallax", "concatenate", "none"] = "parallax",
    scales: Sequence[int] = (1, 3, 5),
    dropout: float = 0.0,
) -> keras.Model:
    """CNN²'s two layers round a pretrained network, which sees the left pathway with its parallax as colour.

    Args:
        backbone: Any Keras model that takes standardized RGB images.
        classes: The number of outputs.
        input_shape: One eye's height, width and channels.
        second_eye: What tints the left image: the `"parallax"`, the right image (`"concatenate"`) or `"none"`.
        scales: The pooling windows, on the backbone's features.
        dropout: The rate before the last layer.
    """
    if second_eye not in ("parallax", "concatenate", "none"):
        raise ValueError(f"`second_eye` is 'parallax', 'concatenate' or 'none'. Received: {second_eye!r}")
    inputs, channels = eye_inputs(input_shape), input_shape[-1]
    pathway, _ = DualParallaxAugment(subtract=second_eye == "parallax")([Standardize()(eye) for eye in inputs])
    # Red is then the left eye, green the mean and blue the right eye. A pretrained network has filters for the
    # edges between red and blue, which now lie where depth changes.
    own = np.broadcast_to(np.eye(channels), (channels, 3))
    tint = np.tile((0, 0.5, 1), (channels, 1)) / channels * (second_eye != "none")
    as_colour = layers.Conv2D(3, 1, use_bias=False, trainable=False, name="as_colour")
    x = as_colour(pathway)
    as_colour.set_weights([np.concatenate([own, tint])[None, None]])
    x = layers.GlobalAveragePooling2D()(ConcentricMultiscalePooling(scales)(feature_map(backbone, x)))
    # Random weights here would send noise into the backbone in the first steps.
    return keras.Model(inputs, _classify(x, (), dropout, classes, kernel_initializer="zeros"), name="best_cnn2")


def mirror_averaged(network: keras.Model) -> keras.Model:
    """The mean of `network`'s answers to a pair and to its mirror image, in which the eyes change places."""
    inputs = eye_inputs(network.inputs[0].shape[1:])
    mirrored = [keras.ops.flip(eye, axis=2) for eye in reversed(inputs)]
    return keras.Model(inputs, layers.Average()([network(inputs), network(mirrored)]), name="mirror_averaged")


def in_agreement(networks: Sequence[keras.Model], says: Sequence[float]) -> keras.Model:
    """The mean of the networks' probabilities, weighted by their `says`.

    A network with a smaller input than the first's gets the images reduced by a whole factor.
    """
    inputs, answers = eye_inputs(networks[0].inputs[0].shape[1:]), []
    for number, (network, say) in enumerate(zip(networks, says, strict=True)):
        factor = inputs[0].shape[1] // network.inputs[0].shape[1]
        reduced = [layers.AveragePooling2D(factor)(eye) for eye in inputs] if factor > 1 else inputs
        if network.name in (earlier.name for earlier in networks[:number]):
            # The layers of one model need different names.
            network = keras.Model(network.inputs, network.outputs[0], name=f"{network.name}_{number}")
        answers.append(layers.Rescaling(say / sum(says))(network(reduced)))
    return keras.Model(inputs, layers.Add()(answers), name="in_agreement")


def _convolution(filters: int, kernel: int, name: str, **options: object) -> layers.Conv2D:
    return layers.Conv2D(filters, kernel, padding="same", activation="relu", name=name, **options)


def _glorot_for_each_half(channels: int, filters: int) -> keras.Initializer:
    """Starts a convolution of twice `filters` as Glorot's rule starts two of `filters`."""
    scale = (channels + 2 * filters) / (channels + filters)
    return keras.initializers.VarianceScaling(scale, mode="fan_avg", distribution="uniform")


def _joined(pathways: list[KerasTensor]) -> KerasTensor:
    return layers.Concatenate()(pathways) if len(pathways) == 2 else pathways[0]


def _separated(pathways: list[KerasTensor]) -> list[KerasTensor]:
    return pathways if len(pathways) == 2 else list(keras.ops.split(pathways[0], 2, axis=-1))


def _classify(
    x: KerasTensor, head: Sequence[Sequence[int]], dropout: float, classes: int, **options: object
) -> KerasTensor:
    for number, (filters, kernel) in enumerate(head, start=1):
        x = layers.Conv2D(filters, kernel, activation="relu", name=f"head{number}")(x)
    x = layers.Flatten()(x)
    if dropout:
        x = layers.Dropout(dropout)(x)
    return layers.Dense(classes, activation="softmax", dtype="float32", name="probabilities", **options)(x)
