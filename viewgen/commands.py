"""One function for each command. Each imports only what it needs."""

import csv
import importlib
import json
import sys
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from viewgen.data.split_rule import SplitRule
from viewgen.errors import ViewgenError
from viewgen.spreadsheet import as_text
from viewgen.startup import import_tensorflow_quietly

if TYPE_CHECKING:
    from viewgen.experiment import Recipe
    from viewgen.runs import Run

UNKNOWN = "unknown"
GIF_FRAME_MILLISECONDS = 120


def demo(options: Namespace) -> None:
    import_tensorflow_quietly()
    from viewgen.recipes.demo import run_demo

    print(run_demo(options.out, overwrite=options.overwrite))


def render(options: Namespace) -> None:
    from viewgen.configs import with_changes, with_settings
    from viewgen.data.render import render as render_meshes
    from viewgen.data.render.rigs import RIGS

    rig = with_changes(RIGS[options.rig], _given(options, "azimuths", "elevations", "size"))
    summary = render_meshes(
        options.meshes, options.out, with_settings(rig, options.set), options.up, options.label_from
    )
    print(f"Rendered {summary.rendered} meshes and kept {summary.kept}: {summary.views:,} views in {options.out}")


def train(options: Namespace) -> None:
    recipe = _recipe(options)
    from viewgen import experiment
    from viewgen.evaluation import accuracy_sentence

    switches = {name: getattr(options, name) for name in ("mirror", "overwrite", "tensorboard")}
    run = experiment.train(recipe, options.data, options.out, _config(recipe, options), _rule(options), **switches)
    if run:
        print(f"{accuracy_sentence(run.metrics)}\nReport: {options.out / 'report.html'}")


def evaluate(options: Namespace) -> None:
    run = _open_run(options)
    from viewgen import using

    print(json.dumps(using.evaluate(run, options.data, _rule(options)), indent=2))


def predict(options: Namespace) -> None:
    run = _open_run(options)
    from viewgen import using
    from viewgen.data.readers import read_inputs
    from viewgen.enrolment import gallery_of

    if options.reject and not gallery_of(run.model):
        raise ViewgenError("--reject needs a gallery, which this run lacks; train a pnn with preset fast or best.")
    rows = []
    for prediction in using.predict(run, read_inputs(options.paths, run.eyes), options.top):
        row: dict[str, Any] = {"path": prediction.name}
        for rank, pair in enumerate(zip(prediction.labels, prediction.probabilities, strict=True), start=1):
            suffix = f"_{rank}" if rank > 1 else ""
            row |= {f"label{suffix}": pair[0], f"probability{suffix}": round(pair[1], 6)}
        if options.reject and not prediction.known:
            row["label"] = UNKNOWN
        rows.append(row | {"known": prediction.known} if options.reject and options.json else row)
    if options.json:
        print(json.dumps(rows, indent=2))
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows)


def enroll(options: Namespace) -> None:
    if options.out.resolve() == options.run.resolve():
        raise ViewgenError(f"{options.out} is the run itself, which a crash could then lose; choose another folder.")
    run = _open_run(options)
    from viewgen import using
    from viewgen.evaluation import accuracy_sentence

    larger = using.enroll(run, options.data, options.out, _rule(options), overwrite=options.overwrite)
    print(f"{options.out} knows {len(larger.classes)} classes, {len(larger.classes) - len(run.classes)} of them new.")
    if larger.metrics["test_views"]:
        print(accuracy_sentence(larger.metrics))


def turn(options: Namespace) -> None:
    run = _open_run(options)
    import numpy as np
    from PIL import Image

    from viewgen import using
    from viewgen.data.readers import read_inputs

    out, views = options.out, read_inputs([options.image], eyes=1)
    if out.suffix.lower() not in (".gif", ".png", ".jpg", ".jpeg", ".webp"):
        raise ViewgenError(f"{out} names no picture format; end it in .png, .jpg, .webp or .gif.")
    if out.exists() and out.samefile(options.image):
        raise ViewgenError(f"{out} is the image to turn; give --out another name.")
    frames = using.turn(run, views, options.azimuth, options.elevation)
    out.parent.mkdir(parents=True, exist_ok=True)
    if out.suffix.lower() == ".gif":
        frames[0].save(out, save_all=True, append_images=frames[1:], duration=GIF_FRAME_MILLISECONDS, loop=0)
    else:
        Image.fromarray(np.hstack([np.asarray(frame) for frame in frames])).save(out)
    print(out)


def ablate(options: Namespace) -> None:
    import_tensorflow_quietly()
    from viewgen.recipes import ablation

    ablation.ablate(options.data, options.out, _rule(options), options.only, options.seeds, options.epochs)
    print(f"Results: {options.out / ablation.RESULTS}\nReport: {options.out / 'report.html'}")


def tune(options: Namespace) -> None:
    recipe = _recipe(options)
    from viewgen.recipes import tuning

    arguments = (options.data, options.out, _config(recipe, options), _rule(options), options.trials)
    best, first = tuning.tune(recipe.model, *arguments, mirror=options.mirror)
    print(f"Validation accuracy: {best.accuracy:.2%} with the best settings, {first.accuracy:.2%} with the given ones.")
    print(f"Train with: viewgen train {recipe.model} --config {options.out / tuning.BEST_CONFIG}, on the same data")


def export(options: Namespace) -> None:
    run = _open_run(options)
    from viewgen.export import export as export_run

    print(export_run(run, options.format, options.out, overwrite=options.overwrite))


def _recipe(options: Namespace) -> Recipe:
    import_tensorflow_quietly()
    return getattr(options, "recipe", None) or importlib.import_module(f"viewgen.recipes.{options.model}").RECIPE


def _config(recipe: Recipe, options: Namespace) -> Any:
    from viewgen.configs import read_config, with_changes, with_settings

    if options.preset not in recipe.presets:
        raise ViewgenError(f"There is no preset {options.preset!r}; use one of {', '.join(recipe.presets)}.")
    config = recipe.presets[options.preset]
    config = read_config(options.config, config) if options.config else config
    return with_settings(with_changes(config, _given(options, "seed", "epochs")), options.set)


def _rule(options: Namespace) -> SplitRule:
    fields = _given(options, "full_objects", "known_views", "train_azimuth", "train_elevation", "validate")
    return SplitRule(options.split, **fields)


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def _open_run(options: Namespace) -> Run:
    import_tensorflow_quietly()
    from viewgen.runs import open_run

    return open_run(options.run)
