"""The PNN's tf.data pipelines. As in `pipelines`, a batch is a function of `(seed, step)` alone.

Every image in a batch, a target too, comes from the given `rows`.
"""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from viewgen.data import BACKGROUND
from viewgen.data.augment import Jitter, warp
from viewgen.data.pipelines import NO_JITTER, Arrays, class_numbers, from_steps, shuffled_batch, step_random
from viewgen.data.prepare import as_drawn, as_input
from viewgen.data.scenes import Clutter, Scenes, composite
from viewgen.data.shapes import cropping_maps, random_recolourings, rolling, stretched_views
from viewgen.data.views import Views

Batch = dict[str, tf.Tensor]
SAMPLE_OBJECTS = 256


class Groups:
    """Draws a random member of a group, such as another view of the same object."""

    def __init__(self, values: np.ndarray) -> None:
        _, self.numbers, self._counts = np.unique(values, return_inverse=True, return_counts=True)
        self._members = np.argsort(self.numbers, kind="stable")
        self._starts = np.cumsum(self._counts) - self._counts

    def draw(self, groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return self._members[self._starts[groups] + random.integers(self._counts[groups])]


def turning_batches(
    views: Views, targets: np.ndarray, rows: np.ndarray, angles: int, batch_size: int, seed: int, first_step: int
) -> tf.data.Dataset:
    """The paper's first stage: `({image, viewpoint}, the same object from that viewpoint)`."""
    objects = Groups(views.instances[rows])

    def draw(step: int) -> Arrays:
        chosen = shuffled_batch(len(rows), batch_size, seed, step)
        others = rows[objects.draw(objects.numbers[chosen], step_random(seed, step))]
        viewpoints = views.viewpoints[others, :angles]
        return {"image": views.pixels[rows[chosen], 0], "viewpoint": viewpoints, "target": targets[others, 0]}

    def finish(batch: Batch) -> tuple[Batch, tf.Tensor]:
        return {"image": as_input(batch["image"]), "viewpoint": batch["viewpoint"]}, as_input(batch["target"])

    return from_steps(draw, finish, first_step)


def class_batches(
    views: Views, rows: np.ndarray, viewpoints: np.ndarray | None, batch_size: int, seed: int, first_step: int
) -> tf.data.Dataset:
    """The paper's second stage: random classes, each by a random view, and with one of `viewpoints` if given.

    Classes are drawn evenly, however few views they have.
    """
    classes = Groups(views.labels[rows])
    count = int(classes.numbers.max()) + 1

    def draw(step: int) -> Arrays:
        random = step_random(seed, step)
        numbers = random.choice(count, batch_size, replace=batch_size > count)
        batch = {"image": views.pixels[rows[classes.draw(numbers, random)], 0], "class": numbers}
        return batch if viewpoints is None else batch | {"viewpoint": random.choice(viewpoints, batch_size)}

    def finish(batch: Batch) -> tuple[Batch, tf.Tensor]:
        numbers = batch.pop("class")
        return batch | {"image": as_input(batch["image"])}, numbers

    return from_steps(draw, finish, first_step)


def identity_batches(
    views: Views,
    targets: np.ndarray,
    rows: np.ndarray,
    classes: Sequence[str],
    *,
    stretches: np.ndarray,
    heads: int,
    crop: bool,
    batch_size: int,
    angles: int = 0,
    targets_per_image: int = 1,
    jitter: Jitter = NO_JITTER,
    clutter: Clutter | None = None,
    map_side: int = 0,
    drawn_size: int | None = None,
    seed: int = 0,
    first_step: int = 0,
) -> tf.data.Dataset:
    """Batches for `fast_trainer`: `({image, viewpoints}, {identity, turned, object})`.

    Args:
        views: Prepared views with masks.
        targets: The images to draw, laid out as `views.images`.
        rows: The rows to use.
        classes: The labels of `rows`.
        stretches: `(classes, shapes, 3)` factors. Each shape of each class is an identity, with its own colours.
        heads: How many times to repeat each identity.
        crop: Whether the views are cropped to their objects, and so must be again after a warp.
        batch_size: The number of images.
        angles: How many angles a viewpoint has. With 0, there are no `viewpoints` and no `turned`.
        targets_per_image: How many views to draw from each encoded image.
        jitter: Applies to the images, and not to the targets.
        clutter: For views that were prepared with `keep_background`: how they become scenes.
        map_side: With `clutter`, the side of `object`: how much of each cell of the image shows the object.
        drawn_size: The side of `turned`, if it is not that of the images.
        seed: With the step, it decides the batch.
        first_step: Where to start.
    """
    numbers, objects = class_numbers(views.labels[rows], classes), Groups(views.instances[rows])
    shapes = stretches.shape[1]
    size, rolled = drawn_size or views.pixels.shape[2], views.rolls[rows].any()
    recolourings = random_recolourings(len(classes), shapes, seed).reshape(-1, 4, 4)
    # The targets have the data's own masks, if it has any.
    sources = targets if clutter else views.pixels
    scenes = clutter and Scenes(clutter, sources[rows[:: math.ceil(len(rows) / SAMPLE_OBJECTS)], 0], seed)

    def stretched(chosen: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        forward, seen_from = stretched_views(views.viewpoints[chosen], factors)
        return forward @ rolling(-views.rolls[chosen]), seen_from

    def framed(forward: np.ndarray, images: np.ndarray) -> np.ndarray:
        maps = np.pad(np.linalg.inv(forward), [(0, 0), (0, 0), (0, 1)])
        if crop:
            changed = ~np.isclose(forward, np.eye(2)).all(axis=(1, 2))
            maps[changed] = cropping_maps(forward[changed], images[changed, ..., 3])
        return maps.astype(np.float32)

    def draw(step: int) -> Arrays:
        chosen, random = shuffled_batch(len(rows), batch_size, seed, step), step_random(seed, step)
        shape = random.integers(shapes, size=batch_size)
        factors = stretches[numbers[chosen], shape]
        images = sources[rows[chosen], 0]
        if views.mirror_invariant:
            # The object is mirrored, and not the camera, so that its targets can be mirrored to match.
            factors[random.random(batch_size) < 0.5, 0] *= -1
        forward = stretched(rows[chosen], factors)[0]
        if rolled:
            # A view can be given any roll that another has.
            forward = rolling(views.rolls[random.choice(rows, batch_size)]) @ forward
        jitters, gains = jitter.draw(random, batch_size)
        maps = framed(np.linalg.inv(jitters[..., :2]) @ forward, images)
        maps[..., 2] += jitters[..., 2]
        if crop:
            # Cropping has undone the zoom.
            maps[..., :2] *= np.exp(random.uniform(-jitter.zoom, jitter.zoom, (batch_size, 1, 1)))
        batch = {"image": images, "maps": maps, "gains": gains, "identity": numbers[chosen] * shapes + shape}
        if scenes:
            batch |= scenes.draw(random, maps, gains)
        if angles:
            others = rows[objects.draw(objects.numbers[chosen].repeat(targets_per_image), random)]
            forward, seen_from = stretched(others, factors.repeat(targets_per_image, 0))
            batch["turned"] = targets[others, 0]
            batch["turned_maps"] = framed(forward, batch["turned"])
            batch["viewpoints"] = seen_from[:, :angles].reshape(batch_size, -1, angles).astype(np.float32)
        return batch

    def finish(batch: Batch) -> tuple[Batch, Batch]:
        colours, image = tf.gather(recolourings, batch["identity"]), as_input(batch["image"])
        # A corner has the colour of a plain background.
        outside = image[:, :1, :1] * (1, 1, 1, 0) if clutter else tf.constant(BACKGROUND)
        image = warp(image - outside, batch["maps"], "CONSTANT") + outside
        if jitter.brightness or clutter:
            colour, mask = tf.split(image, (3, 1), axis=-1)
            behind = (1 - mask) * outside[..., :3]
            image = tf.concat([(colour - behind) * batch["gains"][:, None, None, None] + behind, mask], axis=-1)
        image = tf.einsum("nhwc,ncd->nhwd", image, colours)
        outputs = {"identity": tf.repeat(batch["identity"][:, None], heads, axis=1)}
        if clutter:
            image = composite(image, batch)
            outputs["object"] = tf.image.resize(image[..., 3:], (map_side, map_side), "area")
        inputs = {"image": image}
        if angles:
            inputs["viewpoints"] = batch["viewpoints"]
            turned = as_drawn(batch["turned"], size, has_background=clutter is not None)
            turned = warp(turned - BACKGROUND, batch["turned_maps"], "CONSTANT") + BACKGROUND
            turned = tf.reshape(turned, (-1, targets_per_image, size, size, 4))
            outputs["turned"] = tf.einsum("nthwc,ncd->nthwd", turned, colours)
        return inputs, outputs

    return from_steps(draw, finish, first_step)


def with_abstract(own: tf.data.Dataset, abstract: tf.data.Dataset, own_identities: int) -> tf.data.Dataset:
    """Joins two `identity_batches` batch by batch, and adds sample weights.

    The `abstract` objects' identities come after the others. They have no viewpoints, and their drawings do not count.
    """

    def joined(ours: tuple[Batch, Batch], theirs: tuple[Batch, Batch]) -> tuple[Batch, Batch, Batch]:
        added = theirs[0] | theirs[1] | {"identity": theirs[1]["identity"] + own_identities}
        count = tf.shape(added["image"])[0]

        def extended(name: str, tensor: tf.Tensor) -> tf.Tensor:
            return tf.concat([tensor, added[name] if name in added else tf.zeros((count, *tensor.shape[1:]))], axis=0)

        inputs, outputs = ({name: extended(name, tensor) for name, tensor in part.items()} for part in ours)
        is_own = tf.pad(tf.ones(tf.shape(ours[0]["image"])[:1]), [(0, count)])
        every = tf.ones_like(is_own)
        # Each has the rank of its loss.
        weights = {"identity": every[:, None], "object": every[:, None, None], "turned": is_own[:, None, None, None]}
        return inputs, outputs, {name: weights[name] for name in outputs}

    return tf.data.Dataset.zip(own, abstract).map(tf.autograph.experimental.do_not_convert(joined))
