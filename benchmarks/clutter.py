"""Test views in scenes that training never saw: each object is pasted, shifted and rescaled, on a photograph.

The code shares nothing with the scenes that viewgen trains on. The photographs are those that come with scikit-image.
"""

import dataclasses
from importlib import resources
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from viewgen.data import Views
from viewgen.data.images import ImageFiles

PHOTOGRAPHS = ["astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "coins.png", "grass.png"]
PHOTOGRAPHS += ["gravel.png", "ihc.png", "motorcycle_left.png", "rocket.jpg"]
SIDE = 160
# Of the scene's side, the share that the object's longer side takes.
SCALES = (0.5, 0.9)


def in_scenes(views: Views, hidden: float = 0.0, seed: int = 0) -> Views:
    """The same rows, as scenes. A patch of another photograph covers the share `hidden` of each object's box."""
    random = np.random.default_rng(seed)
    paths = [Path(str(resources.files("skimage.data") / name)) for name in PHOTOGRAPHS]
    photos = [Image.open(path).convert("RGB") for path in paths]

    def patch() -> Image.Image:
        photo = photos[random.integers(len(photos))]
        side = min(photo.size) * random.uniform(0.4, 1)
        left, top = random.uniform(0, np.array(photo.size) - side)
        return photo.resize((SIDE, SIDE), box=(left, top, left + side, top + side), reducing_gap=2)

    masks = [None] * len(views) if views.masks is None else pictures(views.masks)
    scenes = []
    for image, mask in zip(pictures(views.images), masks, strict=True):
        mask = silhouette(image) if mask is None else mask.convert("L")
        box = mask.getbbox()
        size = np.subtract(box[2:], box[:2])
        size = np.maximum(size * SIDE * random.uniform(*SCALES) / size.max(), 1).astype(int)
        place = random.integers(SIDE - size + 1)
        scene = patch()
        scene.paste(image.crop(box).resize(tuple(size)), tuple(place), mask.crop(box).resize(tuple(size)))
        if hidden:
            cover, sides = Image.new("L", scene.size), size * hidden**0.5
            corner = place + random.uniform(0, size - sides)
            ImageDraw.Draw(cover).rectangle((*corner, *(corner + sides)), 255)
            scene.paste(patch(), mask=cover)
        scenes.append(np.asarray(scene))
    return dataclasses.replace(views, images=np.array(scenes)[:, None], masks=None)


def pictures(images: np.ndarray | ImageFiles) -> list[Image.Image]:
    """The first eye of each row, in RGB."""
    rows = images.decode(SIDE) if isinstance(images, ImageFiles) else images
    return [Image.fromarray(row[0].squeeze()).convert("RGB") for row in rows]


def silhouette(image: Image.Image) -> Image.Image:
    """For a photograph on black, as in COIL: what is not black, with its holes filled."""
    solid = ndimage.binary_fill_holes(ndimage.binary_opening(np.asarray(image.convert("L")) > 10))
    return Image.fromarray(255 * solid.astype(np.uint8))
