"""Each picture that a rig takes of a mesh: its viewpoint, its light and the paint of a mesh that has none."""

import colorsys
import math
from dataclasses import dataclass, replace
from random import Random

from viewgen.data.render.parts import UNPAINTED
from viewgen.data.render.rigs import Rig

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Light:
    """Ambient light, a lamp at the camera, and a key light whose direction is right, up and back from the camera.

    The default has no sideways part, so that a mirrored object gives a mirrored picture.
    """

    ambient: float = 0.25
    headlight: float = 0.35
    key: float = 0.4
    direction: Triple = (0, 0.8, 0.6)
    tint: Triple | None = None


@dataclass(frozen=True)
class Shot:
    """Angles are in degrees. With a positive `roll`, the object leans clockwise."""

    azimuth: float
    elevation: float
    roll: float = 0.0
    light: Light = Light()
    paint: Triple | float = UNPAINTED


def shots(rig: Rig, name: str) -> list[Shot]:
    """One for each of the rig's viewpoints. What is random follows from the rig's seed and the mesh's name."""
    return [
        _varied(Shot(*viewpoint), rig, f"{rig.seed} {number} {name}") for number, viewpoint in enumerate(rig.viewpoints)
    ]


def _varied(shot: Shot, rig: Rig, seed: str) -> Shot:
    # Each has its own generator, so that turning one off leaves the others as they were.
    if rig.scatter:
        azimuth = shot.azimuth + Random(f"azimuth {seed}").random() * 360 / rig.azimuths
        shot = replace(shot, azimuth=round(azimuth, 2) % 360)
    if rig.roll:
        shot = replace(shot, roll=round(Random(f"roll {seed}").uniform(-rig.roll, rig.roll), 2))
    if rig.varied_light:
        shot = replace(shot, light=_random_light(Random(f"light {seed}")))
    if rig.varied_colour:
        red, green, blue = _random_colour(Random(f"paint {seed}"), saturation=0.9, darkest=0.3)
        shot = replace(shot, paint=(255 * red, 255 * green, 255 * blue))
    return shot


def _random_light(random: Random) -> Light:
    ambient, key_share = random.uniform(0.1, 0.5), random.uniform(0.2, 1)
    back, around = random.random(), random.uniform(0, math.tau)
    sideways = math.sqrt(1 - back**2)
    return Light(
        ambient,
        (1 - ambient) * (1 - key_share),
        (1 - ambient) * key_share,
        (sideways * math.cos(around), sideways * math.sin(around), back),
        _random_colour(random, saturation=0.2, darkest=0.85),
    )


def _random_colour(random: Random, saturation: float, darkest: float) -> Triple:
    return colorsys.hsv_to_rgb(random.random(), random.uniform(0, saturation), random.triangular(darkest, 1, 1))
