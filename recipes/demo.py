"""Both models, on objects that are built in code: nothing to download.

viewgen demo --out demo
"""

import dataclasses
import shutil
import sys
from pathlib import Path

from viewgen import run_folder
from viewgen.data.render import render
from viewgen.data.render.rigs import RIGS
from viewgen.data.render.toys import write_toys
from viewgen.data.split_rule import SplitRule
from viewgen.evaluation import accuracy_sentence
from viewgen.experiment import train
from viewgen.recipes import cnn2, pnn
from viewgen.runs import open_run

STEREO_RIG = dataclasses.replace(RIGS["modelnet2d"], azimuths=24, elevations=(20.0, 35.0), size=64, train_azimuths=())
TURNTABLE_RIG = dataclasses.replace(RIGS["chairs"], azimuths=24, size=96)


def run_demo(out: Path, overwrite: bool = False) -> str:
    """Build, render and train in `out`, keeping what an earlier call finished. Returns what it found."""
    print("Building and rendering airplanes, cars, chairs, mugs and tables.", file=sys.stderr)
    meshes, pairs, singles = out / "meshes", out / "stereo-views", out / "views"
    toys = write_toys(meshes)
    render(meshes, pairs, STEREO_RIG)
    # With the number first, the last objects in name order, which get few views, are of every kind.
    (numbered := out / "numbered-meshes").mkdir(exist_ok=True)
    for toy in toys:
        shutil.copyfile(toy, numbered / f"{toy.stem.split('_')[-1]}-{toy.parent.name}{toy.suffix}")
    render(numbered, singles, TURNTABLE_RIG)
    experiments = [
        (
            "CNN² saw each object from azimuths 0° to 105°, and named its kind from the other side",
            cnn2.RECIPE,
            pairs,
            dataclasses.replace(cnn2.PRESETS["fast"], steps=(500, 500)),
            SplitRule(train_azimuth=(0, 105)),
        ),
        (
            f"The PNN saw 10 of {len(toys)} objects from four sides only, and told which was which from 20 other sides",
            pnn.RECIPE,
            singles,
            dataclasses.replace(pnn.PRESETS["fast"], steps=(1200, 1200)),
            SplitRule("few-view", len(toys) - 10, (2, 8, 14, 20)),
        ),
    ]
    findings = []
    for task, recipe, views, config, split in experiments:
        folder = out / recipe.model
        if overwrite or not (folder / run_folder.CONFIG).exists():
            train(recipe, views, folder, config, split, mirror=recipe.model == "cnn2", overwrite=overwrite)
        accuracy = accuracy_sentence(open_run(folder).metrics)
        findings.append(f"{task}.\n  {accuracy}\n  Report: {folder / run_folder.REPORT}")
    return "\n".join(findings)
