"""What `speed.py` works on. All of it is made in code, in the working folder, at two sizes."""

import dataclasses
import shutil
from pathlib import Path

import dinov2
import numpy as np
import tensorflow as tf
import trimesh
from PIL import Image

from viewgen.data import SplitRule, read
from viewgen.data.pipelines import named_eyes
from viewgen.data.render import render
from viewgen.data.render.rigs import RIGS
from viewgen.data.render.toys import write_toys
from viewgen.experiment import train
from viewgen.recipes import cnn2, pnn

SCALES = (1, 10)


def write_inputs() -> None:
    single = dataclasses.replace(RIGS["chairs"], azimuths=40)
    stereo = dataclasses.replace(RIGS["modelnet2d"], azimuths=40, elevations=(30.0,), train_azimuths=())
    for scale in SCALES:
        toys = write_toys(Path(f"toys{scale}"), instances=scale)
        render(Path(f"toys{scale}"), Path(f"images{scale}"), single, label_from="file")
        render(Path(f"toys{scale}"), Path(f"pairs{scale}"), stereo)
        Path(f"meshes{scale}").mkdir()
        for toy in toys:
            # Scanned and designed objects have far more faces than the toys.
            mesh = trimesh.load_mesh(toy).subdivide().subdivide()
            trimesh.Trimesh(mesh.vertices, mesh.faces).export(f"meshes{scale}/{toy.stem}.stl")
        for data in ("images", "pairs"):
            views = read(f"{data}{scale}")
            pixels = np.stack(list(views.images.decode(single.size)))
            np.savez(f"{data}{scale}", **named_eyes(list(pixels.swapaxes(0, 1))))
        _write_photos(Path(f"photos{scale}/label"), 4 * scale)
    shutil.copyfile(min(Path("images1/images").rglob("*.png")), "one.png")
    shipped = Path(__file__).parents[1] / "saved_models"
    for recipe, data, run in ((cnn2.RECIPE, "pairs1", "cnn2-smallnorb"), (pnn.RECIPE, "images1", "pnn-chairs")):
        Path(f"{recipe.model}-fast").symlink_to(shipped / run)
        # A network's speed does not depend on how well it is trained.
        config = dataclasses.replace(recipe.presets["best"], epochs=1)
        train(recipe, data, f"{recipe.model}-best", config, SplitRule(train_azimuth=(0, 90)), mirror=True)
    tf.saved_model.save(dinov2.embedder(), "dinov2")


def _write_photos(folder: Path, count: int) -> None:
    """12 megapixels of smooth colour and grain, which compress about as a phone's photo does."""
    random = np.random.default_rng(0)
    smooth = Image.fromarray(random.integers(0, 256, (30, 40, 3), np.uint8)).resize((4000, 3000))
    photo = np.clip(np.asarray(smooth) + random.normal(0, 4, (3000, 4000, 1)), 0, 255).astype(np.uint8)
    folder.mkdir(parents=True)
    Image.fromarray(photo).save(folder / "0.jpg", quality=90)
    for number in range(1, count):
        (folder / f"{number}.jpg").hardlink_to(folder / "0.jpg")


if __name__ == "__main__":
    write_inputs()
