"""Pictures of meshes from many viewpoints, with masks and a manifest."""

# Without this, `inspect.signature` fails on the types that are imported only for checking.
from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

from viewgen.data.render.rigs import Rig
from viewgen.errors import ViewgenError

if TYPE_CHECKING:
    from viewgen.data.render.collection import Summary


def render(meshes: Path, out: Path, rig: Rig, up: str | None = None, label_from: str | None = None) -> Summary:
    """Render meshes into `out`, keeping the views there that are still up to date.

    Args:
        meshes: A mesh file, or a folder to search for them.
        out: The folder for the images, the masks, `views.csv` and `contact-sheet.png`.
        rig: The viewpoints and cameras.
        up: The meshes' upward axis, such as `"-z"`. By default `"y"` for glTF and `"z"` for the rest.
        label_from: `"file"` or `"folder"`. By default a mesh's label is its top subfolder, or else its stem.

    Raises:
        ViewgenError: Names each mesh that cannot be rendered, once all the others are in `views.csv`.
    """
    require_ray_caster("render on another machine")
    # Importing `rigs` runs this module too, and must not load the libraries that render.
    from viewgen.data.render.collection import render_collection

    return render_collection(Path(meshes), Path(out), rig, up, label_from)


def require_ray_caster(remedy: str) -> None:
    if not importlib.util.find_spec("embreex"):
        raise ViewgenError(f"Rendering needs embreex, which has no wheel for Linux on Arm; {remedy}.")
