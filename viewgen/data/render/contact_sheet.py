"""One picture that shows whether the meshes stand upright and face the front."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from viewgen.data.render.manifest import view_files
from viewgen.data.render.rigs import Rig
from viewgen.data.render.sources import Source

MAX_MESHES, MAX_VIEWS = 40, 8
TILE, CAPTION = 128, 14


def contact_sheet(sources: list[Source], rig: Rig, out: Path) -> bytes:
    """A PNG with a row for each mesh, in which the camera goes once round and through the elevations."""
    shown = _spread(sources, MAX_MESHES)
    steps = _spread(list(range(rig.azimuths)), MAX_VIEWS)
    views = [place * len(rig.elevations) // len(steps) * rig.azimuths + step for place, step in enumerate(steps)]
    sheet = Image.new("RGB", (len(views) * TILE, len(shown) * (CAPTION + TILE)), "white")
    for row, source in enumerate(shown):
        top = row * (CAPTION + TILE)
        ImageDraw.Draw(sheet).text((4, top + 2), source.instance.replace("\n", " "), fill="black")
        files = view_files(source, rig)
        for column, view in enumerate(views):
            with Image.open(out / files[view][next(iter(rig.eyes))]) as image:
                sheet.paste(image.resize((TILE, TILE)), (column * TILE, top + CAPTION))
    content = io.BytesIO()
    sheet.save(content, "PNG", compress_level=1)
    return content.getvalue()


def _spread[T](items: list[T], limit: int) -> list[T]:
    places = np.linspace(0, len(items), min(limit, len(items)), endpoint=False, dtype=int)
    return [items[place] for place in places]
