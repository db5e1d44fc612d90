"""The yardsticks: both papers' networks, written down as they read, in stock Keras layers and float32."""

import keras
import numpy as np
from keras import layers

SCALES = (1, 3, 5)
BLOCKS = ((2, 6, 5), (1, 12, 5), (1, 32, 3))


def literal_cnn2(classes=5, input_shape=(48, 48, 1)):
    inputs = left, right = [keras.Input(input_shape, name=side) for side in ("left", "right")]
    for number, (stride, filters, kernel) in enumerate(BLOCKS, start=1):
        for_left, for_right = right, left
        if number == 1:
            for_left, for_right = layers.Subtract()([right, left]), layers.Subtract()([left, right])
        outputs = []
        for side, own, other in (("left", left, for_left), ("right", right, for_right)):
            both = layers.Concatenate()([own, other])
            pooled = [layers.MaxPooling2D(size, stride)(layers.Cropping2D((5 - size) // 2)(both)) for size in SCALES]
            convolution = layers.Conv2D(
                filters, kernel, padding="same", activation="relu", name=f"block{number}_{side}"
            )
            outputs.append(convolution(layers.Concatenate()(pooled)))
        left, right = outputs
    x = layers.Concatenate()([left, right])
    for number, (filters, kernel) in enumerate(((256, 3), (256, 1), (64, 1)), start=1):
        x = layers.Conv2D(filters, kernel, activation="relu", name=f"head{number}")(x)
    return keras.Model(inputs, layers.Dense(classes, activation="softmax", name="probabilities")(layers.Flatten()(x)))


def copy_cnn2_weights(literal, model):
    """Give `viewgen.models.cnn2()` the literal network's weights.

    It holds both pathways of blocks 2 and 3 in one convolution, which sees [left, right] at each scale. The
    literal right pathway sees [right, left].
    """
    for layer in model.layers:
        if layer.name in ("block2", "block3"):
            (left, left_bias), (right, right_bias) = (
                literal.get_layer(f"{layer.name}_{side}").get_weights() for side in ("left", "right")
            )
            by_eye = right.reshape(*right.shape[:2], len(SCALES), 2, -1, right.shape[-1])
            swapped = by_eye[:, :, :, ::-1].reshape(right.shape)
            layer.set_weights([np.concatenate([left, swapped], axis=-1), np.concatenate([left_bias, right_bias])])
        elif layer.weights:
            layer.set_weights(literal.get_layer(layer.name).get_weights())


def literal_pnn():
    def stack(x, *stacked):
        for layer in stacked:
            x = layers.LeakyReLU(0.2)(layer(x))
        return x

    x = image = keras.Input((64, 64, 4), name="image")
    for filters, kernel in ((32, 5), (64, 5), (128, 3), (128, 3)):
        x = layers.MaxPooling2D()(stack(x, layers.Conv2D(filters, kernel, padding="same")))
    style = stack(layers.Flatten()(x), layers.Dense(1024))
    viewpoint = keras.Input((1,), name="viewpoint")
    radians = viewpoint * (np.pi / 180)
    angle = layers.Concatenate()([keras.ops.cos(radians), keras.ops.sin(radians)])
    x = layers.Concatenate()([style, stack(angle, *(layers.Dense(64) for _ in range(3)))])
    x = layers.Reshape((4, 4, 128))(stack(x, *map(layers.Dense, (1024, 1024, 2048))))
    shapes = ((128, 2), (64, 2), (32, 4), (4, 4))
    turned = stack(x, *(layers.Conv2DTranspose(filters, kernel, 2, padding="same") for filters, kernel in shapes))
    return keras.Model({"image": image, "viewpoint": viewpoint}, turned)
