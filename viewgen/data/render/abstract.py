"""Objects of no kind: random assemblies of simple solids, from which a PNN learns about shape in general."""

import dataclasses

import numpy as np
import trimesh
from numpy.random import Generator
from tqdm import tqdm

from viewgen.data.render.camera import Camera
from viewgen.data.render.meshes import normalized
from viewgen.data.render.parts import Part
from viewgen.data.render.rigs import Rig
from viewgen.data.render.scene import Scene
from viewgen.data.views import Views

VIEWS = 12
ELEVATIONS = (5, 55)
# Relatives share most of their pieces, as the objects of one kind do, and so differ only in details.
FAMILY = 12
SYMMETRIC_SHARE = 0.85
SOLIDS = [
    trimesh.creation.box((2, 2, 2)),
    trimesh.creation.icosphere(subdivisions=2),
    trimesh.creation.cylinder(radius=1, height=2, sections=16).apply_transform(np.eye(4)[[2, 0, 1, 3]]),
]


@dataclasses.dataclass(frozen=True)
class Piece:
    """A solid that starts on an earlier piece and grows along its own first axis.

    Attributes:
        solid: Its place in `SOLIDS`.
        parent: The number of the piece that holds it.
        place: Where along the parent it starts, from 0 to 1.
        radii: Half of its length, width and thickness.
        taper: Its far end's size, as a share of the near end's.
        axes: Its axes, as rows.
        slant: How far it leans towards its second and third axes.
    """

    solid: int
    parent: int
    place: float
    radii: np.ndarray
    taper: float
    axes: np.ndarray
    slant: np.ndarray


def abstract_views(objects: int, size: int, seed: int) -> Views:
    """`VIEWS` grey renders of each object, from random sides and with masks."""
    random, rig = np.random.default_rng([seed, 0, 3]), Rig(size=size, grey=True)
    azimuths = (np.arange(VIEWS) + random.random((objects, VIEWS))) * 360 / VIEWS
    elevations = random.uniform(*ELEVATIONS, (objects, VIEWS))
    pictures = np.empty((objects, VIEWS, 2, size, size), np.uint8)
    for number in tqdm(range(objects), "Making abstract objects", leave=False, delay=1, disable=None):
        if number % FAMILY == 0:
            ancestor = [_random_piece(random, place) for place in range(random.integers(5, 11))]
            symmetric = random.random() < SYMMETRIC_SHARE
        scene = Scene(_assembled([_mutated(piece, random, place) for place, piece in enumerate(ancestor)], symmetric))
        for view, (azimuth, elevation) in enumerate(zip(azimuths[number], elevations[number], strict=True)):
            pictures[number, view] = np.array(scene.photograph(Camera(rig, azimuth, elevation, offset=0)))
    images, masks = pictures.reshape(-1, 2, size, size).swapaxes(0, 1)
    labels = np.arange(objects).repeat(VIEWS)
    return Views.from_arrays(images, labels, azimuths=azimuths.ravel(), elevations=elevations.ravel(), masks=masks)


def _random_piece(random: Generator, number: int) -> Piece:
    length = random.uniform(0.5, 1) if number == 0 else random.uniform(0.2, 1) * 0.8**number
    # Rods, plates and blocks.
    width = length * np.exp(random.triangular(np.log(0.06), np.log(0.2 if number else 0.1), 0))
    thickness = width * random.choice((1, random.uniform(0.3, 1), 0.1))
    axes = np.eye(3)[random.permutation(3)] * random.choice((-1, 1), (3, 1))
    slant = random.normal(0, 0.4, 2) * (random.random(2) < 0.5) * (number > 0)
    parent = random.choice(number) if number and random.random() < 0.5 else 0
    place = np.clip(random.uniform(-0.2, 1.2), 0.05, 0.95)
    taper = random.choice((1, random.uniform(0.1, 1)))
    return Piece(random.choice(len(SOLIDS)), parent, place, np.array([length, width, thickness]), taper, axes, slant)


def _mutated(piece: Piece, random: Generator, number: int) -> Piece:
    if number and random.random() < 0.2:
        return _random_piece(random, number)
    return dataclasses.replace(
        piece,
        solid=piece.solid if random.random() < 0.7 else random.choice(len(SOLIDS)),
        place=np.clip(piece.place + random.normal(0, 0.08), 0, 1),
        radii=piece.radii * np.exp(random.normal(0, 0.18, 3)),
        taper=piece.taper * random.uniform(0.6, 1.1),
        slant=piece.slant * random.uniform(0, 1.7, 2),
    )


def _assembled(pieces: list[Piece], symmetric: bool) -> list[Part]:
    parts: list[Part] = []
    spines: list[tuple[np.ndarray, np.ndarray]] = []
    for piece in pieces:
        spine = 2 * piece.radii[0] * np.array([1, *piece.slant]) @ piece.axes
        start = spines[piece.parent][0] + piece.place * spines[piece.parent][1] if spines else -spine / 2
        spines.append((start, spine))
        solid = SOLIDS[piece.solid]
        along = (solid.vertices[:, :1] + 1) / 2
        across = solid.vertices[:, 1:] * piece.radii[1:] * (1 + (piece.taper - 1) * along)
        vertices = start + along * spine + across @ piece.axes[1:]
        parts += [Part(vertices * (side, 1, 1), solid.faces) for side in (1, -1)[: 1 + symmetric]]
    return normalized(parts, "z")
