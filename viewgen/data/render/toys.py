"""Recognizable objects built in code, for trying viewgen without a download.

Each stands with Z up, faces -Y, and is its own mirror image from left to right.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import trimesh
from numpy.random import Generator
from numpy.typing import ArrayLike
from trimesh import Trimesh

PALETTE = [
    (205, 115, 100),
    (110, 150, 205),
    (125, 180, 125),
    (220, 185, 105),
    (165, 130, 190),
    (105, 185, 185),
    (190, 150, 120),
    (170, 175, 185),
]
SIDES = (-1, 1)

# Each piece comes with whether it takes the object's second colour.
Pieces = Iterator[tuple[Trimesh, bool]]


def write_toys(folder: Path, instances: int = 8, seed: int = 0) -> list[Path]:
    """Write `instances` objects of each category as `folder/<category>/<category>_<n>.ply`, and list them."""
    paths = []
    for place, (category, build) in enumerate(CATEGORIES.items()):
        (folder / category).mkdir(parents=True, exist_ok=True)
        # Every category goes through the same pairs of colours, so that they say nothing about it.
        schemes = np.random.default_rng([seed, place]).permutation(len(PALETTE))
        for number in range(instances):
            # Three choices of parts follow the bits of the number, so that any eight objects in a row differ.
            choices = (bool(number >> bit & 1) for bit in range(3))
            pieces = list(build(np.random.default_rng([seed, place, number + 1]), *choices))
            for piece, is_trim in pieces:
                colour = PALETTE[(schemes[number % len(PALETTE)] + 3 * is_trim) % len(PALETTE)]
                piece.visual = trimesh.visual.ColorVisuals(piece, face_colors=colour)
            paths.append(folder / category / f"{category}_{number}.ply")
            trimesh.util.concatenate([piece for piece, _ in pieces]).export(paths[-1])
    return paths


def _chair(random: Generator, has_arms: bool, has_slats: bool, swivels: bool) -> Pieces:
    width, depth, seat, back, leg = random.uniform([0.4, 0.4, 0.7, 0.8, 0.04], [0.6, 0.55, 1.0, 1.3, 0.07])
    yield _box((0, 0, seat), (width, depth, random.uniform(0.05, 0.1))), False
    if has_slats:
        for x in np.linspace(leg - width, width - leg, random.integers(3, 6)):
            yield _rod((x, depth - leg, seat), (x, depth - leg, seat + back), leg), True
        yield _box((0, depth - leg, seat + back), (width, leg + 0.01, 0.12)), False
    else:
        yield _box((0, depth - leg, seat + back / 2), (width, leg + 0.01, back / 2)), False
    if swivels:
        yield _rod((0, 0, 0.1), (0, 0, seat), 0.08), True
        for angle in np.arange(5) * 2 * np.pi / 5:
            yield _rod((0, 0, 0.15), (0.6 * np.sin(angle), 0.6 * np.cos(angle), 0), leg), True
    else:
        yield from _legs(width - leg, depth - leg, seat, leg, splay=random.uniform(1, 1.25))
    if has_arms:
        for x in (-width, width):
            yield _box((x, 0, seat + 0.42), (0.07, depth, 0.04)), True
            yield _rod((x, 0.1 - depth, seat), (x, 0.1 - depth, seat + 0.42), leg), True


def _table(random: Generator, is_round: bool, has_shelf: bool, has_pedestal: bool) -> Pieces:
    width, depth, height, leg = random.uniform([0.8, 0.5, 0.7, 0.05], [1.2, 0.7, 1.2, 0.09])

    def board(level: float, scale: float) -> Trimesh:
        if is_round:
            return _rod((0, 0, level - 0.05), (0, 0, level + 0.05), width * scale)
        return _box((0, 0, level), (width * scale, depth * scale, 0.05))

    yield board(height, 1), False
    if has_shelf:
        yield board(height * 0.45, 0.6 if has_pedestal else 0.87), False
    if has_pedestal:
        yield _rod((0, 0, 0), (0, 0, height), 2 * leg), True
        yield board(0, 0.5), True
    else:
        reach = (0.6 * width, 0.6 * width) if is_round else (0.8 * width, 0.8 * depth)
        yield from _legs(*reach, height, leg, splay=1)


def _mug(random: Generator, is_tall: bool, has_square_handle: bool, is_tapered: bool) -> Pieces:
    height = random.uniform(1.5, 1.9) if is_tall else random.uniform(0.9, 1.15)
    rim, wall = random.uniform([0.5, 0.05], [0.62, 0.08])
    foot = rim * (random.uniform(0.55, 0.7) if is_tapered else 1)
    profile = [(0, 0), (foot, 0), (rim, height), (rim - wall, height), (foot - wall, wall), (0, wall)]
    yield trimesh.creation.revolve(profile, sections=32), False
    angles = np.radians([0, 45, 135, 180] if has_square_handle else np.linspace(0, 180, 9))
    outward, upward = np.sin(angles), np.cos(angles)
    if has_square_handle:
        outward, upward = np.round(outward), np.round(upward)
    levels = 0.53 + 0.3 * upward
    reach = foot + (rim - foot) * levels - wall / 4 + random.uniform(0.38, 0.52) * outward
    points = np.column_stack([np.zeros_like(reach), -reach, levels * height])
    for start, end in pairwise(points):
        yield _rod(start, end, 0.07), True
    for joint in points[1:-1]:
        yield _ellipsoid(joint, (0.07, 0.07, 0.07)), True


def _airplane(random: Generator, is_swept: bool, has_engines: bool, has_twin_tail: bool) -> Pieces:
    girth, span, chord, fin = random.uniform([0.12, 0.75, 0.14, 0.28], [0.19, 1.15, 0.24, 0.42])
    sweep = random.uniform(0.4, 0.65) if is_swept else 0
    yield _ellipsoid((0, 0, 0), (girth, 1, girth)), False
    yield _ellipsoid((0, -0.55, girth * 0.7), (girth * 0.55, 0.2, girth * 0.55)), True
    for side in SIDES:
        yield (_blade((0, -0.15, 0), (side * span, sweep - 0.15, 0.06), chord * (1 + sweep), chord * 0.55), True)
        yield _blade((0, 0.8, 0), (side * 0.38, 0.85 + sweep / 4, 0), 0.13, 0.08), True
        if has_engines:
            x, y = side * span * 0.42, sweep * 0.42 - 0.2
            yield _rod((x, y - 0.3, -0.06), (x, y + 0.1, -0.06), 0.08), False
    for x in (-0.36, 0.36) if has_twin_tail else (0,):
        yield _blade((x, 0.82 + abs(x) * sweep / 2, 0), (x, 0.95 + sweep / 4, fin), 0.15, 0.07), False


def _car(random: Generator, is_pickup: bool, is_tall: bool, has_spoiler: bool) -> Pieces:
    width, wheel, cabin = random.uniform([0.38, 0.18, 0.25], [0.5, 0.25, 0.36])
    body = random.uniform(0.2, 0.25) if is_tall else random.uniform(0.11, 0.15)
    deck = wheel + 2 * body
    middle, length = (-0.25, 0.32) if is_pickup else (random.uniform(0.05, 0.25), random.uniform(0.5, 0.68))
    yield _box((0, 0, wheel + body), (width, 1, body)), False
    yield _box((0, middle, deck + cabin / 2), (width * 0.92, length, cabin / 2), top=(0.85, 0.65)), True
    yield _box((0, middle, deck + cabin), (width * 0.8, length * 0.67, 0.02)), False
    for side in SIDES:
        for y in (-0.62, 0.62):
            yield _rod((side * (width - 0.1), y, wheel), (side * (width + 0.06), y, wheel), wheel), True
        yield _ellipsoid((side * width * 0.65, -1, deck - 0.09), (0.08, 0.04, 0.06)), True
        if is_pickup:
            yield _box((side * (width - 0.03), 0.55, deck + 0.06), (0.03, 0.45, 0.06)), False
        if has_spoiler:
            yield _box((side * width * 0.6, 0.92, deck + 0.11), (0.03, 0.04, 0.11)), True
    if has_spoiler:
        yield _box((0, 0.93, deck + 0.23), (width, 0.11, 0.02)), True


def _legs(x: float, y: float, height: float, radius: float, splay: float) -> Pieces:
    for across, along in product((-x, x), (-y, y)):
        yield _rod((across * splay, along * splay, 0), (across, along, height), radius), True


def _box(centre: ArrayLike, half_sides: ArrayLike, top: ArrayLike = (1, 1)) -> Trimesh:
    """A box whose upper face is scaled by `top`."""
    box = trimesh.creation.box((2, 2, 2))
    box.vertices[box.vertices[:, 2] > 0, :2] *= top
    return box.apply_scale(half_sides).apply_translation(centre)


def _blade(root: ArrayLike, tip: ArrayLike, root_half_chord: float, tip_half_chord: float) -> Trimesh:
    """A thin wing or fin, with its chord along Y."""
    blade = trimesh.creation.box((2, 2, 2))
    is_tip = blade.vertices[:, :1] > 0
    chord = np.where(is_tip, tip_half_chord, root_half_chord) * [0, 1, 0]
    normal = trimesh.unitize(np.cross(np.subtract(tip, root), [0, 1, 0]))
    _, along, through = blade.vertices.T[..., None]
    blade.vertices = np.where(is_tip, tip, root) + along * chord + through * 0.02 * normal
    return blade


def _rod(start: ArrayLike, end: ArrayLike, radius: float) -> Trimesh:
    return trimesh.creation.cylinder(radius, segment=np.array([start, end]), sections=24)


def _ellipsoid(centre: ArrayLike, radii: ArrayLike) -> Trimesh:
    return trimesh.creation.icosphere(2).apply_scale(radii).apply_translation(centre)


CATEGORIES: dict[str, Callable[[Generator, bool, bool, bool], Pieces]] = {
    "airplane": _airplane,
    "car": _car,
    "chair": _chair,
    "mug": _mug,
    "table": _table,
}
