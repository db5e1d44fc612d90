"""The Pose Normalization Network's parts, and the models that are made of them.

An image is colour on white with a mask, `(size, size, 4)` in [0, 1]. A viewpoint is an azimuth in degrees,
followed by an elevation if there are two `angles`.
"""

from collections.abc import Callable, Sequence

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from viewgen.data import BACKGROUND
from viewgen.layers import CosineClassifier, ObjectPooling, ViewpointEncoder
from viewgen.models.backbones import IMAGENET_DEVIATION, IMAGENET_MEAN, feature_map
from viewgen.models.blocks import NORMALIZATION, normalized_convolution

# The paper's slope of 0.2 is Keras' default.
LEAKY = "leaky_relu"
PAPER_SIZE = 64
# Sizes must be a multiple of this, the factor between an image and the smallest feature map.
SIZE_STEP = 16
# The parts of `fast_encoder`'s embedding. Each learns to tell the objects apart on its own.
HEADS = 2
# Enough to show a black object.
FAINT_MASK_BRIGHTNESS = 0.1


def pnn(angles: int = 1, size: int = PAPER_SIZE) -> keras.Model:
    """The published network without its classifier: 6,779,908 parameters for one angle.

    It takes `image` and `viewpoint`, and draws the object from that viewpoint. Its parts are the layers
    `image_encoder`, `transformation_encoder`, `fusion` and `decoder`.
    """
    encoder = _paper_encoder(size)
    side = size // SIZE_STEP
    transformation = _transformation_encoder(angles, depth=3, activation=LEAKY)
    parts = [keras.Input(part.output.shape[1:]) for part in (encoder, transformation)]
    x = _dense(layers.Concatenate()(parts), (1024, 1024, side * side * 128), LEAKY)
    fusion = keras.Model(parts, x, name="fusion")
    fused = keras.Input(fusion.output.shape[1:])
    x = layers.Reshape((side, side, 128))(fused)
    for filters, kernel in ((128, 2), (64, 2), (32, 4), (4, 4)):
        x = layers.Conv2DTranspose(filters, kernel, strides=2, padding="same", activation=LEAKY)(x)
    return _turning_model(encoder, transformation, fusion, keras.Model(fused, x, name="decoder"))


def pnn_classifier(turning: keras.Model, classes: int) -> keras.Model:
    """The paper's second stage: `image` and `viewpoint` to probabilities, through `turning`'s parts."""
    image, viewpoint = turning.input["image"], turning.input["viewpoint"]
    fused = _fused(turning, turning.get_layer("image_encoder")(image), viewpoint)
    return keras.Model(turning.input, _paper_classifier(fused.shape[-1], classes)(fused), name="pnn_classifier")


def pnn_baseline(classes: int, size: int = PAPER_SIZE) -> keras.Model:
    """The paper's CNN baseline: the image encoder, the fusion net and the classifier, with no viewpoint."""
    image = keras.Input((size, size, 4), name="image")
    fused = _dense(_paper_encoder(size)(image), (1024, 1024, 2048), LEAKY)
    return keras.Model({"image": image}, _paper_classifier(2048, classes)(fused), name="pnn_baseline")


def fast_encoder(size: int = 64, width: int = 32, embedding: int = 256, *, faint_mask: bool = False) -> keras.Model:
    """A batch-normalized image encoder. Its embedding has unit length, and two halves.

    One half averages its features over the image, and so knows which parts an object has from any side. The
    other keeps their places, and so knows its proportions. Together they make far fewer mistakes than either.

    A part that has the background's colour leaves a hole in the mask, which flickers from view to view. Few
    views are not enough to learn that, so with `faint_mask` the network sees only the object on black,
    slightly brightened.
    """
    image = keras.Input((size, size, 4))
    # Either way an empty background becomes zero, like the convolutions' padding.
    if faint_mask:
        x = image[..., :3] - 1 + (1 + FAINT_MASK_BRIGHTNESS) * image[..., 3:]
    else:
        x = layers.Rescaling(1, [-value for value in BACKGROUND])(image)
    x = normalized_convolution(x, width, kernel=4, strides=2)
    for factor, strides in ((1.5, 2), (2, 1), (3, 2), (4, 1)):
        x = normalized_convolution(x, round(factor * width), strides=strides)
    parts = layers.GlobalAveragePooling2D()(normalized_convolution(x, 8 * width, kernel=1))
    layout = layers.Flatten()(normalized_convolution(x, 4 * width, strides=2))
    return keras.Model(image, _embedded((parts, layout), embedding), name="image_encoder")


def best_encoder(backbone: keras.Model, size: int = 128, embedding: int = 512) -> keras.Model:
    """An image encoder on any Keras `backbone` that takes ImageNet-normalized RGB. It ignores the mask.

    Its layer `object` estimates where the object is, and both halves of the embedding, which are as in
    `fast_encoder`, are pooled over that. So they ignore the background, and the object's place and size.
    """
    image = keras.Input((size, size, 4))
    x = layers.Rescaling(1 / IMAGENET_DEVIATION, -IMAGENET_MEAN / IMAGENET_DEVIATION)(image[..., :3])
    x = feature_map(backbone, x)
    parts = normalized_convolution(x, 512, kernel=1)
    logits = layers.Conv2D(1, 3, padding="same", name="object")(x)
    layout = ObjectPooling(cells=3)([normalized_convolution(x, 128, kernel=1), logits])
    halves = [layers.Flatten()(half) for half in (ObjectPooling()([parts, logits]), layout)]
    return keras.Model(image, _embedded(halves, embedding), name="image_encoder")


def fast_pnn(encoder: keras.Model, angles: int = 1, drawn_size: int | None = None) -> keras.Model:
    """A light decoder on `fast_encoder` or `best_encoder`, with the inputs, output and part names of `pnn`.

    It draws at `drawn_size`, or else at the size of the encoder's input.
    """
    side, embedding = (drawn_size or encoder.input.shape[1]) // 8, encoder.output.shape[-1]
    transformation = _transformation_encoder(angles, depth=1, activation="relu")
    parts = [keras.Input(part.output.shape[1:]) for part in (encoder, transformation)]
    # The embedding has unit length, so its numbers are too small for the usual initial weights.
    x = layers.Concatenate()([layers.Rescaling(embedding**0.5)(parts[0]), parts[1]])
    fusion = keras.Model(parts, _dense(x, (256, 256), "relu"), name="fusion")
    fused = keras.Input(fusion.output.shape[1:])
    x = layers.Reshape((side, side, 32))(layers.Dense(side * side * 32, activation="relu")(fused))
    x = normalized_convolution(x, 64)
    x = ops.depth_to_space(normalized_convolution(x, 96), 2)
    # Each place draws a patch of 4×4 pixels, which costs far less than convolutions at the full size.
    x = ops.depth_to_space(layers.Conv2D(4 * 4 * 4, 3, padding="same")(x), 4)
    x = layers.Rescaling(0.25, BACKGROUND, dtype="float32")(x)
    return _turning_model(encoder, transformation, fusion, keras.Model(fused, x, name="decoder"))


def fast_trainer(network: keras.Model, identities: int, scale: float, targets: int = 1) -> keras.Model:
    """What presets `fast` and `best` fit. `network` is a `fast_encoder`, a `best_encoder` or a `fast_pnn`.

    It gives each head's logits of the `identity` and, with a decoder, `turned`: each image drawn from its `targets`
    `viewpoints`, for which it is encoded only once. With a `best_encoder` it also gives the logits of `object`.
    """
    encoder = image_encoder(network)
    inputs = {"image": keras.Input(encoder.input.shape[1:], name="image")}
    locating = {"object": encoder.get_layer("object").output} if object_map_side(encoder) else {}
    outputs = keras.Model(encoder.input, {"embedding": encoder.output} | locating)(inputs["image"])
    embedding = outputs.pop("embedding")
    heads = ops.reshape(embedding, (-1, HEADS, embedding.shape[-1] // HEADS))
    outputs["identity"] = CosineClassifier(identities, scale, name="identity")(heads)
    if angles := turning_angles(network):
        inputs["viewpoints"] = keras.Input((targets, angles), name="viewpoints")
        decoder = network.get_layer("decoder")
        turned = _at_viewpoints(network, embedding, inputs["viewpoints"], decoder)
        outputs["turned"] = layers.Identity(name="turned", dtype="float32")(turned)
    return keras.Model(inputs, outputs, name="fast_trainer")


def with_classifier(turning: keras.Model, classifier: keras.Model, viewpoints: np.ndarray) -> keras.Model:
    """The finished `paper` model. It turns an image to each of the known `viewpoints`, classifies each
    result, and answers with the highest probability among them all."""

    def decide(embedding: KerasTensor) -> dict[str, KerasTensor]:
        # Adding zeros gives the constant a batch axis.
        known = ops.zeros_like(embedding[:, :1, None]) + viewpoints.astype(np.float32)
        best = ops.max(_at_viewpoints(turning, embedding, known, classifier), axis=1)
        return {"probabilities": best / ops.sum(best, axis=-1, keepdims=True)}

    return finished(turning, decide)


def image_encoder(network: keras.Model) -> keras.Model:
    return network if network.name == "image_encoder" else network.get_layer("image_encoder")


def object_map_side(encoder: keras.Model) -> int:
    """The side of a `best_encoder`'s estimate of where the object is; 0 for other encoders."""
    return next((layer.output.shape[1] for layer in encoder.layers if layer.name == "object"), 0)


def embedder(network: keras.Model) -> keras.Model:
    """A model from `image` to `embedding`."""
    return finished(image_encoder(network), lambda embedding: {})


def turning_angles(network: keras.Model) -> int:
    """How many angles a model's viewpoint has: 0 if it cannot turn."""
    inputs = network.input if isinstance(network.input, dict) else {}
    return inputs["viewpoint"].shape[-1] if "viewpoint" in inputs else 0


def finished(network: keras.Model, decide: Callable[[KerasTensor], dict[str, KerasTensor]]) -> keras.Model:
    """The model that a run holds: `network`'s parts, with `decide`, such as a `Gallery`, on the embedding."""
    encoder = image_encoder(network)
    inputs = {"image": keras.Input(encoder.input.shape[1:], name="image")}
    embedding = encoder(inputs["image"])
    outputs = {"embedding": embedding, **decide(embedding)}
    if angles := turning_angles(network):
        inputs["viewpoint"] = keras.Input((angles,), name="viewpoint")
        outputs["turned"] = drawn(network, embedding, inputs["viewpoint"])
    return keras.Model(inputs, outputs, name="pnn")


def drawn(network: keras.Model, embedding: KerasTensor, viewpoint: KerasTensor) -> KerasTensor:
    """The object of each embedding, from its viewpoint."""
    return ops.clip(network.get_layer("decoder")(_fused(network, embedding, viewpoint)), 0.0, 1.0)


def _embedded(halves: Sequence[KerasTensor], embedding: int) -> KerasTensor:
    projected = []
    for features in halves:
        half = layers.Dense(embedding // HEADS, use_bias=False)(features)
        half = layers.BatchNormalization(**NORMALIZATION, dtype="float32")(half)
        projected.append(layers.UnitNormalization(dtype="float32")(half))
    return ops.concatenate(projected, axis=-1) / HEADS**0.5


def _turning_model(
    encoder: keras.Model, transformation: keras.Model, fusion: keras.Model, decoder: keras.Model
) -> keras.Model:
    image = keras.Input(encoder.input.shape[1:], name="image")
    viewpoint = keras.Input(transformation.input.shape[1:], name="viewpoint")
    turned = decoder(fusion([encoder(image), transformation(viewpoint)]))
    return keras.Model({"image": image, "viewpoint": viewpoint}, turned, name="pnn")


def _fused(network: keras.Model, embedding: KerasTensor, viewpoint: KerasTensor) -> KerasTensor:
    return network.get_layer("fusion")([embedding, network.get_layer("transformation_encoder")(viewpoint)])


def _at_viewpoints(
    network: keras.Model, embedding: KerasTensor, viewpoints: KerasTensor, head: keras.Model
) -> KerasTensor:
    """`head`'s output for each of an image's viewpoints: `(batch, viewpoints, ...)`."""
    _, count, angles = viewpoints.shape
    repeated = ops.reshape(layers.RepeatVector(count)(embedding), (-1, embedding.shape[-1]))
    outputs = head(_fused(network, repeated, ops.reshape(viewpoints, (-1, angles))))
    return ops.reshape(outputs, (-1, count, *outputs.shape[1:]))


def _paper_encoder(size: int) -> keras.Model:
    x = image = keras.Input((size, size, 4))
    for filters, kernel in ((32, 5), (64, 5), (128, 3), (128, 3)):
        # The activation rises monotonically, so it gives the same after the pooling, on a quarter of the values.
        x = layers.Activation(LEAKY)(layers.MaxPooling2D()(layers.Conv2D(filters, kernel, padding="same")(x)))
    return keras.Model(image, layers.Dense(1024, activation=LEAKY)(layers.Flatten()(x)), name="image_encoder")


def _transformation_encoder(angles: int, depth: int, activation: str) -> keras.Model:
    viewpoint = keras.Input((angles,))
    x = _dense(ViewpointEncoder()(viewpoint), [64 * angles] * depth, activation)
    return keras.Model(viewpoint, x, name="transformation_encoder")


def _paper_classifier(features: int, classes: int) -> keras.Model:
    fused = keras.Input((features,))
    probabilities = layers.Dense(classes, activation="softmax", dtype="float32")(_dense(fused, [1024], LEAKY))
    return keras.Model(fused, probabilities, name="classifier")


def _dense(x: KerasTensor, widths: Sequence[int], activation: str) -> KerasTensor:
    for width in widths:
        x = layers.Dense(width, activation=activation)(x)
    return x
