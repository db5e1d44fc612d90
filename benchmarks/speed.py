"""Time every feature through every interface, at two sizes and beside its yardstick, and print one table.

    make benchmark
    python benchmarks/speed.py [WORD...]    # only the rows whose feature has one of these words

It makes its own inputs, and downloads ResNet-18 and DINOv2-small. Each measurement has a new process. "First" is
from the launch to the first small result, "small" is that work again, and "large" is ten times as much work. A
command pays its start-up every time, so for its rows the yardstick does too.
"""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from speed_jobs import EPOCHS, TURNS

from viewgen.startup import prefer_onednn

JOBS = Path(__file__).with_name("speed_jobs.py").absolute()
VIEWGEN = ("-m", "viewgen")
COMMAND_REPEATS = 3


class Times(NamedTuple):
    first: float
    small: float
    large: float


def rows():
    """Each feature with its small size, its yardstick, and what does it in each interface."""
    dinov2 = "DINOv2-small", ("dinov2", 200)
    command = "render meshes{} --rig chairs --out out"
    yield "Render 5 meshes", ("trimesh loop", ("plain_renderer",)), {"CLI": command, "Python": ("render",)}
    for what, folder in (("200 PNG files", "images{}/images"), ("four 12 MP JPEGs", "photos{}")):
        yield f"Load {what}", ("Keras' loader", ("keras_loader", folder)), {"Python": ("load", folder)}
    models = (("cnn2", "CNN²", "pairs"), ("pnn", "PNN", "images"))
    for model, name, data in models:
        command = f"train {model} --data {data}{{}} --train-azimuth 0:280 --epochs {EPOCHS} --out out"
        yardstick = f"literal {name}", ("literal_training", model)
        yield f"Train {name} on 200 {data}", yardstick, {"CLI": command, "Python": ("train", model, data)}
    yield (
        "Enrol 200 images",
        dinov2,
        {
            "CLI": "enroll pnn-fast --data images{} --out out",
            "Python": ("use", "enrol", "pnn-fast", "images"),
            "SavedModel": ("serve", "embed", "pnn-fast", "images", 200),
        },
    )
    for preset in ("fast", "best"):
        for model, name, data in models:
            run = f"{model}-{preset}"
            served = "serve", "serving_default", run, data, 200
            ways = {"CLI": f"predict {run} {data}{{}}", "Python": ("use", "predict", run, data), "SavedModel": served}
            yield f"Predict 200 {data}, {name} `{preset}`", dinov2, ways
    served = "serve", "serving_default", "cnn2-fast", "pairs", 1
    yield "Predict one pair, CNN² `fast`", ("DINOv2-small", ("dinov2", 1)), {"SavedModel": served}
    yield (
        f"Turn to {TURNS} angles",
        ("literal PNN", ("literal_turning",)),
        {
            "CLI": "turn pnn-fast one.png --out out/turned.png --azimuth {angles}",
            "Python": ("use", "turn", "pnn-fast"),
            "SavedModel": ("serve", "turn", "pnn-fast", "images", TURNS),
        },
    )
    yield "Report on 2,000 views", ("pyplot", ("plain_report",)), {"Python": ("report",)}


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def seconds(*arguments):
    shutil.rmtree("out", ignore_errors=True)
    start = time.perf_counter()
    python(*arguments)
    return time.perf_counter() - start


def time_command(command):
    lines = (command.format(scale, angles=" ".join(map(str, range(TURNS * scale)))) for scale in (1, 10))
    small, large = (seconds(*VIEWGEN, *line.split()) for line in lines)
    return Times(small, small, large)


@functools.cache
def time_job(job):
    return Times(*json.loads(python(JOBS, json.dumps([time.time(), *job])).splitlines()[-1]))


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main(words):
    line(
        "Feature, at the small size",
        "Interface",
        "First",
        "Small",
        "Large",
        "Growth",
        "Yardstick",
        "Speed: first",
        "large",
    )
    line(*["---"] * 9)
    for feature, (name, yardstick), ways in rows():
        if words and not any(word.lower() in feature.lower() for word in words):
            continue
        for interface, way in ways.items():
            ours, theirs = time_command(way) if interface == "CLI" else time_job(way), time_job(yardstick)
            large = theirs.large + (theirs.first - theirs.small) * (interface == "CLI")
            times = [f"{each:.3g} s" if each >= 0.1 else f"{1000 * each:.2g} ms" for each in ours]
            ratios = [
                f"{ratio:.1f}×" for ratio in (ours.large / ours.small, theirs.first / ours.first, large / ours.large)
            ]
            line(feature, interface, *times, ratios[0], name, *ratios[1:])
    single, rate = time_job(("dinov2", 1)).small, 2000 / time_job(("dinov2", 200)).large
    pair = time_job(("serve", "serving_default", "cnn2-fast", "pairs", 1)).small
    print(
        f"\nDINOv2-small: {rate:.0f} images/s; {1000 * single:.1f} ms for one, {single / pair:.0f}× CNN² for one pair"
    )
    commands = [(*VIEWGEN, "--help"), (*VIEWGEN, "predict", "pnn-fast", "one.png"), ("-c", "import tensorflow, keras")]
    helping, one, importing = (min(seconds(*command) for _ in range(COMMAND_REPEATS)) for command in commands)
    print(f"viewgen --help: {helping:.2f} s")
    print(f"viewgen predict on one image: {one:.2f} s, {one / importing:.2f}× importing TensorFlow and Keras")


if __name__ == "__main__":
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # The yardsticks get the same kernels as the commands.
    prefer_onednn()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print("Making the inputs.", file=sys.stderr)
        python(JOBS.with_name("speed_inputs.py"))
        main(sys.argv[1:])
