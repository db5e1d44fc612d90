"""Putting objects with masks into scenes: off centre, smaller, partly hidden and before clutter."""

import dataclasses
from typing import Annotated

import numpy as np
import tensorflow as tf
from pydantic import Field

from viewgen.data.augment import Jitter
from viewgen.data.backgrounds import random_background
from viewgen.data.pipelines import Arrays
from viewgen.data.prepare import as_input

Fraction = Annotated[float, Field(ge=0, le=1)]
# There are this many backgrounds, each twice as wide as an image.
BACKGROUNDS = 384
# Of the pasted objects, this share has a plain background, and so stays cropped as `prepare` would crop it.
PLAIN_SHARE = 0.15
# `prepare` pads a photo that is not square.
PADDED_SHARE = 0.2
LARGEST = 1.1
# How far an object's square may reach over the frame's edge, as a fraction of the frame.
OVERHANG = 0.08


@dataclasses.dataclass(frozen=True)
class Clutter:
    """How training images become scenes.

    Attributes:
        share: Of the images, those that get a new background.
        smallest: The least size of an object in its scene, as a fraction of its size in the image.
        hidden: Of the scenes, those with something in front of the object.
        jitter: How else an object changes in a scene.
    """

    share: Fraction = 0.6
    smallest: Annotated[float, Field(gt=0, le=1)] = 0.45
    hidden: Fraction = 0.35
    jitter: Jitter = Jitter(rotation=10, brightness=0.25)


class Scenes:
    """Draws what `composite` needs. `objects` is a sample of the uint8 RGBA training images."""

    def __init__(self, clutter: Clutter, objects: np.ndarray, seed: int) -> None:
        self._clutter, self._size = clutter, objects.shape[1]
        random = np.random.default_rng([seed, 0, 2])
        self._backgrounds = [random_background(random, 2 * self._size, objects) for _ in range(BACKGROUNDS)]

    def draw(self, random: np.random.Generator, maps: np.ndarray, gains: np.ndarray) -> Arrays:
        """Scenes for a batch. The result holds its `maps` and brightness `gains`, changed to suit them."""
        count, size = len(maps), self._size
        pasted = random.random(count) < self._clutter.share
        moved = pasted & (random.random(count) >= PLAIN_SHARE)
        scales = np.where(moved, random.uniform(self._clutter.smallest, LARGEST, count), 1)[:, None]
        centres = moved[:, None] * random.uniform(-1, 1, (count, 2)) * (np.abs(1 - scales) / 2 + OVERHANG)
        jitters, light = self._clutter.jitter.draw(random, count)
        linear = maps[..., :2] @ np.where(moved[:, None, None], jitters[..., :2], np.eye(2)) / scales[..., None]
        backgrounds, visible = np.empty((count, size, size, 3), np.uint8), np.ones((count, size, size, 1), np.uint8)
        for row in range(count):
            backgrounds[row] = self._patch(random) if moved[row] else self._patch(random)[0, 0]
            if moved[row] and random.random() < PADDED_SHARE:
                _pad(backgrounds[row] if random.random() < 0.5 else backgrounds[row].swapaxes(0, 1), random)
            if moved[row] and random.random() < self._clutter.hidden:
                covered = self._cover(random, centres[row], scales[row])
                backgrounds[row, covered], visible[row, covered] = self._patch(random)[covered], 0
        return {
            "maps": np.concatenate([linear, maps[..., 2:] - linear @ centres[..., None]], axis=2, dtype=np.float32),
            "gains": np.where(moved, gains * light, gains),
            "backgrounds": backgrounds,
            "visible": visible,
            "pasted": pasted,
            # Edges carry a rim of the old background. Masks of varied tightness keep it from becoming a cue.
            "tightness": np.exp(random.uniform(-0.3, 1, count)).astype(np.float32),
        }

    def _patch(self, random: np.random.Generator) -> np.ndarray:
        picture = np.rot90(self._backgrounds[random.integers(BACKGROUNDS)], int(random.integers(4)))
        top, left = random.integers(self._size, size=2)
        patch = picture[top : top + self._size, left : left + self._size]
        if random.random() < 0.3:
            patch = picture[::2, ::2]
        # Grey scenes keep a grey object from standing out by its lack of colour.
        return patch[..., [1, 1, 1] if random.random() < 0.4 else random.permutation(3)]

    def _cover(self, random: np.random.Generator, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """An ellipse or a rectangle over up to about a third of the object."""
        places = (np.arange(self._size) + 0.5) / self._size - 0.5
        middle, radii = centre + random.uniform(-0.4, 0.4, 2) * scale, random.uniform(0.1, 0.3, 2) * scale
        across, down = np.abs((places - middle[:, None]) / radii[:, None]) ** random.choice((2, 16))
        return down[:, None] + across < 1


def _pad(background: np.ndarray, random: np.random.Generator) -> None:
    bar = 1 + random.integers(len(background) // 4)
    background[:bar] = background[-bar:] = background[[bar, -bar]].mean(axis=(0, 1))


def composite(images: tf.Tensor, scenes: dict[str, tf.Tensor]) -> tf.Tensor:
    """Warped RGBA `images` in [0, 1], in their scenes. The new mask is the visible part of the object."""
    colour, mask = tf.split(images, (3, 1), axis=-1)
    mask = tf.nn.relu(mask) * tf.cast(scenes["visible"], tf.float32)
    opacity = tf.where(scenes["pasted"][:, None, None, None], mask ** scenes["tightness"][:, None, None, None], 1.0)
    return tf.concat([opacity * colour + (1 - opacity) * as_input(scenes["backgrounds"]), mask], axis=-1)
