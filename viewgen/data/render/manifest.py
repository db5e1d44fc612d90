"""The names of a mesh's images, and their rows in `views.csv`."""

import csv
import io

from viewgen.data.render.rigs import Rig
from viewgen.data.render.shots import shots
from viewgen.data.render.sources import Source
from viewgen.spreadsheet import as_text


def view_files(source: Source, rig: Rig) -> list[dict[str, str]]:
    """For each of the rig's viewpoints, the path within the output folder for each eye and for the mask."""
    views = []
    for index, shot in enumerate(shots(rig, source.name)):
        stem = f"{source.name}/{index:03}_az{shot.azimuth:.0f}_el{shot.elevation:.0f}"
        images = {eye: f"images/{stem}{f'_{eye}' if rig.baseline else ''}.png" for eye in rig.eyes}
        views.append({**images, "mask": f"masks/{stem}.png"})
    return views


def manifest(sources: list[Source], rig: Rig) -> bytes:
    """The content of `views.csv`."""
    text = io.StringIO()
    columns = [*rig.eyes, "label", "instance", "azimuth", "elevation", "mask"]
    columns += ["split"] * bool(rig.split(0)) + ["roll"] * bool(rig.roll) + ["source"]
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for source in sources:
        names = {"label": as_text(source.label), "instance": as_text(source.instance), "source": "render"}
        for number, (shot, files) in enumerate(zip(shots(rig, source.name), view_files(source, rig), strict=True)):
            angles = {name: f"{getattr(shot, name):.7g}" for name in ("azimuth", "elevation", "roll")}
            writer.writerow(files | names | angles | {"split": rig.split(shot.azimuth, number)})
    return text.getvalue().encode()
