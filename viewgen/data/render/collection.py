"""Rendering many meshes into one folder."""

import zlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from viewgen.data.render.camera import Camera
from viewgen.data.render.contact_sheet import contact_sheet
from viewgen.data.render.manifest import manifest, view_files
from viewgen.data.render.meshes import load_mesh
from viewgen.data.render.records import MeshRecord, OverviewRecord
from viewgen.data.render.rigs import Rig
from viewgen.data.render.scene import Scene
from viewgen.data.render.shots import shots
from viewgen.data.render.sources import Source, find_sources
from viewgen.data.render.workers import run_all
from viewgen.errors import ViewgenError, raise_problems

MANIFEST, CONTACT_SHEET = "views.csv", "contact-sheet.png"


@dataclass(frozen=True)
class Summary:
    """The numbers of meshes that a call rendered and that it found up to date, and of rows in `views.csv`."""

    rendered: int
    kept: int
    views: int


def render_collection(meshes: Path, out: Path, rig: Rig, up: str | None, label_from: str | None) -> Summary:
    """The work of `viewgen.data.render.render`."""
    # Workers outlive a call, and do not follow the caller into another working directory.
    meshes, out = meshes.absolute(), out.absolute()
    sources = find_sources(meshes, up, label_from)
    overview = OverviewRecord(out)
    try:
        overview.clear([MANIFEST, CONTACT_SHEET])
        ended = run_all(partial(_update, out=out, rig=rig), sources)
        outcomes = dict(tqdm(ended, "Rendering", len(sources), unit="mesh"))
        finished = [source for source in sources if isinstance(outcomes[source], bool)]
        if finished:
            overview.write({CONTACT_SHEET: contact_sheet(finished, rig, out), MANIFEST: manifest(finished, rig)})
    except OSError as error:
        raise ViewgenError(f"Cannot write to {out} ({error}); make room or choose another folder.") from error
    raise_problems(
        [
            str(outcome or f"{source.path} crashed the renderer; repair, simplify or remove it.")
            for source in sources
            if not isinstance(outcome := outcomes[source], bool)
        ]
    )
    rendered = sum(outcome is True for outcome in outcomes.values())
    return Summary(rendered, len(finished) - rendered, len(finished) * len(rig.viewpoints))


def _update(source: Source, out: Path, rig: Rig) -> bool | ViewgenError:
    """Bring a mesh's images up to date. Return whether that took rendering, or why it cannot be done."""
    # The split changes no pixel.
    optics = replace(rig, train_azimuths=(), validation_margin=0.0, test_every=0)
    record = MeshRecord(out, source.name, settings=f"{optics}, up={source.up}")
    if record.is_current(source.path.parent):
        return False
    views = view_files(source, rig)
    names = [name for files in views for name in files.values()]
    try:
        parts, inputs = load_mesh(source.path, source.up)
        record.claim(names)
    except ViewgenError as problem:
        return problem

    for name in views[0].values():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
    scene = Scene(parts)
    for shot, files in zip(shots(rig, source.name), views, strict=True):
        pictures = {}
        for eye, offset in rig.eyes.items():
            camera = Camera(rig, shot.azimuth, shot.elevation, offset, shot.roll)
            pictures[eye], mask = scene.photograph(camera, shot.light, shot.paint)
            pictures.setdefault("mask", mask)
        for column, picture in pictures.items():
            # Run-length coding is zlib's fastest, and suits a plain background.
            picture.save(out / files[column], compress_type=zlib.Z_RLE)
    record.finish(names, inputs)
    return True
