"""The names of a mesh's images, and their rows in `views.csv`."""

import csv
import io

from viewgen.data.render.rigs import Rig
from viewgen.data.render.sources import Source
from viewgen.spreadsheet import as_text


def view_files(source: Source, rig: Rig) -> list[dict[str, str]]:
    """For each of the rig's viewpoints, the path within the output folder for each eye and for the mask."""
    views = []
    for index, (azimuth, elevation) in enumerate(rig.viewpoints):
        stem = f"{source.name}/{index:03}_az{azimuth:.0f}_el{elevation:.0f}"
        images = {eye: f"images/{stem}{f'_{eye}' if rig.baseline else ''}.png" for eye in rig.eyes}
        views.append({**images, "mask": f"masks/{stem}.png"})
    return views


def manifest(sources: list[Source], rig: Rig) -> bytes:
    """The content of `views.csv`."""
    text = io.StringIO()
    columns = [*rig.eyes, "label", "instance", "azimuth", "elevation", "mask"]
    writer = csv.DictWriter(text, [*columns, "split"] if rig.train_azimuths else columns, lineterminator="\n")
    writer.writeheader()
    for source in sources:
        names = {"label": as_text(source.label), "instance": as_text(source.instance)}
        for (azimuth, elevation), files in zip(rig.viewpoints, view_files(source, rig), strict=True):
            split = {"split": rig.split(azimuth)} if rig.train_azimuths else {}
            angles = {"azimuth": f"{azimuth:.7g}", "elevation": f"{elevation:.7g}"}
            writer.writerow(files | names | angles | split)
    return text.getvalue().encode()
