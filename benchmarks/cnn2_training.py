"""Time CNN²'s presets and its input pipeline beside the literal network, in one run.

    python benchmarks/cnn2_training.py SMALLNORB

The literal network trains until it passes the published accuracy. Every time includes tracing the model,
and none includes scoring it.
"""

import argparse
import dataclasses
import statistics
import time

import keras
import numpy as np
from literal import literal_cnn2

from viewgen.data import SplitRule, read
from viewgen.data.pipelines import training_batches
from viewgen.data.training_data import load_for_training
from viewgen.inference import answer
from viewgen.recipes import cnn2
from viewgen.training import Stages

PUBLISHED = 0.895
MOST_LITERAL_EPOCHS = 12


def accuracy(model, data):
    return answer(model, data.classes, data.views, data.split.test).accuracy


def time_literal(data):
    """Returns the seconds of each epoch."""
    images = data.views.images[data.split.train] / np.float32(255)
    numbers = np.searchsorted(data.classes, data.views.labels[data.split.train])
    keras.utils.set_random_seed(0)
    model, seconds = literal_cnn2(), []
    model.compile(keras.optimizers.Adam(1e-4), "sparse_categorical_crossentropy")
    while len(seconds) < MOST_LITERAL_EPOCHS:
        start = time.perf_counter()
        model.fit([images[:, 0], images[:, 1]], numbers, batch_size=32, verbose=0)
        seconds.append(time.perf_counter() - start)
        if len(seconds) >= 4:
            reached = accuracy(model, data)
            print(f"literal, {len(seconds)} epochs: {reached:.2%} after {sum(seconds):.0f} s", flush=True)
            if reached >= PUBLISHED:
                break
    return seconds


def time_preset(name, data, **changes):
    start = time.perf_counter()
    model = cnn2.fit(dataclasses.replace(cnn2.PRESETS[name], **changes), data, Stages()).model
    return model, time.perf_counter() - start


def pipeline_rate(data, batches=200, batch_size=256):
    options = {"batch_size": batch_size, "jitter": cnn2.PRESETS["fast"].jitter, "mirror": True}
    iterator = iter(training_batches(data.views, data.split.train, data.classes, **options))
    start = time.perf_counter()
    for _ in range(batches):
        next(iterator)
    return batches * batch_size / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("smallnorb")
    data = load_for_training(read(parser.parse_args().smallnorb), SplitRule("cnn2"), cnn2.Config().preparation, 2)
    pairs = len(data.split.train)
    print(f"input pipeline alone: {pipeline_rate(data):,.0f} pairs/s")

    literal = time_literal(data)
    print(f"literal: {pairs / literal[0]:.0f} pairs/s in its first epoch; four epochs take {sum(literal[:4]):.0f} s")
    for precision in ("float32", "auto"):
        seconds = time_preset("paper", data, epochs=1, precision=precision)[1]
        print(f"paper, precision {precision}: {pairs / seconds:.0f} pairs/s, {literal[0] / seconds:.2f}× the literal")

    for epochs in (1, 2, 3):
        model, seconds = time_preset("fast", data, epochs=epochs)
        reached = accuracy(model, data)
        print(
            f"fast, {epochs} epochs: {reached:.2%} after {seconds:.0f} s, 1/{sum(literal) / seconds:.1f} of the literal"
        )
        if reached >= PUBLISHED:
            break
    accuracies = []
    for seed in range(3):
        model, seconds = time_preset("fast", data, seed=seed)
        accuracies.append(accuracy(model, data))
        print(f"fast, seed {seed}: {accuracies[-1]:.2%} after {seconds:.0f} s", flush=True)
    print(f"fast: mean {statistics.mean(accuracies):.2%}")


if __name__ == "__main__":
    main()
