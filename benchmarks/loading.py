"""Time loading and predicting on photos that it makes: beside Keras' loader, and at ten times the number.

    python benchmarks/loading.py RUN

RUN is any PNN's run folder.
"""

import argparse
import tempfile
import time
from pathlib import Path

import keras
import numpy as np
from PIL import Image

from viewgen import using
from viewgen.data import read
from viewgen.data.loading import prepare_views
from viewgen.runs import open_run

REPEATS = 3


def write_photos(folder, count, size, grain=4):
    """Smooth colour. With the default grain, it compresses about as a phone's photo does."""
    random = np.random.default_rng(0)
    smooth = Image.fromarray(random.integers(0, 256, (30, 40, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    photo = np.clip(np.asarray(smooth) + random.normal(0, grain, (size[1], size[0], 1)), 0, 255).astype(np.uint8)
    folder.mkdir()
    Image.fromarray(photo).save(folder / "photo", "JPEG", quality=90)
    for number in range(count):
        (label := folder / str(number % 2)).mkdir(exist_ok=True)
        (label / f"{number}.jpg").hardlink_to(folder / "photo")
    return folder


def best_seconds(function, folder):
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        function(folder)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run")
    run = open_run(parser.parse_args().run)

    def load(folder):
        return prepare_views(read(folder), run.preparation)

    def predict(folder):
        return list(using.predict(run, read(folder)))

    def load_with_keras(folder):
        size = (run.preparation.size,) * 2
        return list(keras.utils.image_dataset_from_directory(folder, image_size=size, shuffle=False, verbose=False))

    with tempfile.TemporaryDirectory() as scratch:
        for grain in (4, 0):
            large = write_photos(Path(scratch, f"grain {grain}"), 48, (4000, 3000), grain)
            ours, theirs = (48 / best_seconds(function, large) for function in (load, load_with_keras))
            megabytes = (large / "photo").stat().st_size / 1e6
            print(f"12-megapixel JPEGs of {megabytes:.1f} MB: {ours:.1f}/s, Keras {theirs:.1f}/s, {ours / theirs:.2f}×")
        folders = [write_photos(Path(scratch, str(count)), count, (128, 96)) for count in (400, 4000)]
        for function in (load, predict):
            few, many = (best_seconds(function, folder) for folder in folders)
            print(f"{function.__name__}: 400 images {few:.2f} s, 4,000 images {many:.2f} s, {many / few:.1f}×")


if __name__ == "__main__":
    main()
