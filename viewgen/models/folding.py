"""Making a trained network quicker without changing its answers."""

import collections
from typing import Any

import keras
import numpy as np
from keras import layers


def folded(model: keras.Model) -> keras.Model:
    """`model` with each batch normalization that follows a convolution worked into that convolution's weights.

    TensorFlow then runs the convolution and its activation as one kernel. Other layers are shared with `model`.
    """
    config = model.get_config()
    if "output_layers" not in config:
        # Its class builds it from arguments, as a whole keras-hub backbone's does, so it must keep its layers.
        return model
    pairs = _pairs(model, config)
    replacements = {convolution.name: _merged(convolution, normalization) for convolution, normalization in pairs}
    dropped = {normalization.name for _, normalization in pairs}
    for layer in model.layers:
        if isinstance(layer, keras.Model) and (inner := folded(layer)) is not layer:
            replacements[layer.name] = inner
    if not replacements:
        return model
    return keras.models.clone_model(
        model,
        clone_function=lambda layer: replacements.get(layer.name, layer),
        call_function=lambda layer, *args, **kwargs: args[0] if layer.name in dropped else layer(*args, **kwargs),
    )


def _pairs(model: keras.Model, config: dict[str, Any]) -> list[tuple[layers.Conv2D, layers.BatchNormalization]]:
    """The plain convolutions whose outputs go to one batch normalization over their filters, and nowhere else."""
    convolutions = {
        layer.name: layer
        for layer in model.layers
        if type(layer) is layers.Conv2D
        and layer.activation is keras.activations.linear
        and layer.data_format == "channels_last"
    }
    sources = {entry["name"]: _sources(entry["inbound_nodes"]) for entry in config["layers"]}
    uses = collections.Counter(keras.tree.flatten([list(sources.values()), config["output_layers"]]))
    return [
        (convolutions[source], layer)
        for layer in model.layers
        if isinstance(layer, layers.BatchNormalization) and layer.axis in (-1, 3) and len(sources[layer.name]) == 1
        if (source := sources[layer.name][0]) in convolutions and uses[source] == 1
    ]


def _sources(calls: Any) -> list[str]:
    """The layer behind each tensor in a config's calls."""
    return [name for path, name in keras.tree.flatten_with_path(calls) if path[-2:] == ("keras_history", 0)]


def _merged(convolution: layers.Conv2D, normalization: layers.BatchNormalization) -> layers.Conv2D:
    def value(weight: keras.Variable | None, default: float = 0.0) -> np.ndarray | float:
        return default if weight is None else weight.numpy()

    factors = value(normalization.gamma, 1) / np.sqrt(value(normalization.moving_variance) + normalization.epsilon)
    bias = (value(convolution.bias) - value(normalization.moving_mean)) * factors + value(normalization.beta)
    merged = layers.Conv2D.from_config(convolution.get_config() | {"use_bias": True})
    merged.build(convolution.get_build_config()["input_shape"])
    merged.set_weights([value(convolution.kernel) * factors, bias])
    return merged
