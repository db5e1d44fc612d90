"""Backgrounds made in code, so that training needs no photographs.

They follow the dead-leaves model of natural images: opaque shapes of all sizes that hide one another.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

MOST_SHAPES = 300
MOST_FRAGMENTS = 12


def random_background(random: np.random.Generator, side: int, objects: np.ndarray) -> np.ndarray:
    """A uint8 `(side, side, 3)` picture.

    It holds fragments of the uint8 RGBA `objects`, so that a network cannot find an object by its material alone.
    """
    leaves = np.asarray(_leaves(random, side))
    # Bending the shapes makes things that grew out of things that were built.
    bent = np.indices((side, side)) + _noise(random, side, 2, slope=2) * random.uniform(-4, 8, 1).clip(0)
    pixels = leaves[tuple(bent.astype(int).clip(0, side - 1))].astype(np.float32)
    for slope, strength in ((random.uniform(0.3, 1.2), 35), (2, 35)):
        pixels += _noise(random, side, 1, slope)[0, ..., None] * strength * random.random() ** 2
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    for _ in range(random.integers(-MOST_FRAGMENTS, MOST_FRAGMENTS) + 1):
        whole = Image.fromarray(objects[random.integers(len(objects))])
        corner = random.uniform(0.15, 0.55, 2)
        fragment = whole.crop(tuple(whole.width * np.concatenate([corner, corner + random.uniform(0.15, 0.35, 2)])))
        fragment = fragment.rotate(random.uniform(0, 360), Image.Resampling.BILINEAR, expand=True)
        picture.paste(fragment, tuple(random.integers(side, size=2).tolist()), fragment)
    return np.asarray(picture.filter(ImageFilter.GaussianBlur(0.3 + 1.5 * random.random() ** 4)))


def _leaves(random: np.random.Generator, side: int) -> Image.Image:
    count = int(MOST_SHAPES ** random.random() ** 0.5)
    # A scene has a few hues, at many levels of light.
    hues = random.normal(0, random.uniform(5, 60), (4, 3))[random.integers(4, size=count + 1)]
    levels = random.normal(random.uniform(20, 235), random.uniform(15, 90), (count + 1, 1))
    colours = [tuple(colour) for colour in (levels + hues).clip(0, 255).astype(int).tolist()]
    picture = Image.new("RGB", (side, side), colours.pop())
    draw = ImageDraw.Draw(picture)
    slant, disorder, thinness = random.uniform(0, np.pi), random.random() ** 2, random.uniform(0, 3)
    for number, colour in enumerate(colours, start=1):
        corners = random.choice((3, 4, 4, 16))
        angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
        length = side * random.uniform(0.3, 1) / number**0.5
        outline = length * (np.cos(angles) + 1j * np.sin(angles) * np.exp(-thinness * random.random()))
        outline = outline * np.exp(1j * (slant + disorder * random.uniform(0, np.pi))) + complex(
            *random.random(2) * side
        )
        draw.polygon([(point.real, point.imag) for point in outline.tolist()], colour)
    return picture


def _noise(random: np.random.Generator, side: int, count: int, slope: float) -> np.ndarray:
    """`(count, side, side)` fields of unit variance, whose amplitude falls with this power of the frequency."""
    grain = np.exp(random.normal(0, 0.7))
    frequencies = np.hypot(np.fft.fftfreq(side)[:, None] * grain, np.fft.rfftfreq(side) / grain) + 2 / side
    spectrum = np.fft.rfft2(random.standard_normal((count, side, side), np.float32)) / frequencies**slope
    fields = np.fft.irfft2(spectrum, (side, side))
    return (fields - fields.mean()) / fields.std()
