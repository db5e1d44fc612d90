"""Pretrained image networks, made ready for fine-tuning."""

import contextlib
import importlib.util
import io
import math
from pathlib import Path

import keras
from keras import KerasTensor, layers

from viewgen.errors import ViewgenError, missing_extra
from viewgen.models.blocks import NORMALIZATION, FusedBatchNormalization

DEFAULT_BACKBONE = "hf://timm/resnet18.a1_in1k"
# Of pixel values in [0, 1], over all three colours.
IMAGENET_MEAN, IMAGENET_DEVIATION = 0.449, 0.226
# keras-hub's names for the features at a quarter and at a sixteenth of the image's side. The layers after the
# second know ImageNet's classes, and hold most of the parameters.
LAST_FROZEN_LEVEL, LAST_LEVEL = "P2", "P4"


def pretrained(name: str = DEFAULT_BACKBONE, size: int = 144, *, freeze_early_layers: bool = False) -> keras.Model:
    """A keras-hub backbone to fine-tune on images of this size. Call it in `viewgen.training.scope`.

    One with a feature pyramid is cut at a sixteenth of the image's side.

    Args:
        name: `hf://OWNER/MODEL` or `OWNER/MODEL` on Hugging Face, a keras-hub preset, or a folder that holds either.
        size: The side of the images.
        freeze_early_layers: Whether a pyramid stays as it is up to a quarter of the side, which saves a third of
            the training's time.
    """
    backbone = _load(name, size)
    levels = getattr(backbone, "pyramid_outputs", {})
    if not {LAST_FROZEN_LEVEL, LAST_LEVEL} <= set(levels):
        return backbone
    trunk = keras.models.clone_model(keras.Model(backbone.input, levels[LAST_LEVEL], name="backbone"), None, _fused)
    for layer in keras.Model(backbone.input, levels[LAST_FROZEN_LEVEL]).layers[1:]:
        trunk.get_layer(layer.name).trainable = not freeze_early_layers
    return trunk


def feature_map(backbone: keras.Model, images: KerasTensor) -> KerasTensor:
    """`(batch, height, width, channels)`, from a backbone that gives such a map, a vision transformer's tokens or
    one vector. The images are resized if it needs another size."""
    sides = backbone.inputs[0].shape[1:3]
    if None not in sides and sides != images.shape[1:3]:
        images = layers.Resizing(*sides)(images)
    features = backbone(keras.tree.pack_sequence_as(backbone.input, [images]))
    if len(features.shape) == 2:
        return layers.Reshape((1, 1, -1))(features)
    if len(features.shape) == 3:
        # The class token and any registers come before the patches.
        side = math.isqrt(features.shape[1])
        return layers.Reshape((side, side, -1))(features[:, -side * side :])
    return features


def _load(name: str, size: int) -> keras.Model:
    if not all(map(importlib.util.find_spec, ("keras_hub", "huggingface_hub", "safetensors"))):
        raise missing_extra("Preset best", "pretrained")
    from keras_hub.models import Backbone

    is_folder = Path(name).is_dir()
    address = f"hf://{name}" if not is_folder and name.count("/") == 1 else name
    try:
        # Some converters print a line for every weight, and stdout is for results.
        with contextlib.redirect_stdout(io.StringIO()):
            return Backbone.from_preset(address, image_shape=(size, size, 3), dtype=keras.config.dtype_policy().name)
    except Exception as error:  # Each hub and each converter has exceptions of its own.
        reason = " ".join(str(error).split()).split(". ")[0][:200]
        remedy = "give a folder with" if is_folder else "check the name and the network, or --set backbone=FOLDER with"
        raise ViewgenError(
            f"The backbone {name} cannot be loaded ({reason}); {remedy} a model's config.json and weights."
        ) from error


def _fused(layer: keras.Layer) -> keras.Layer:
    """Batch normalization as in viewgen's own networks. All other layers are kept."""
    if not isinstance(layer, layers.BatchNormalization):
        return layer
    fused = FusedBatchNormalization.from_config(layer.get_config() | NORMALIZATION)
    fused.build(layer.input.shape)
    fused.set_weights(layer.get_weights())
    return fused
