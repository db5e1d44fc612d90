"""Time the first stage of the PNN's presets beside the literal network, in one run.

    python benchmarks/pnn_training.py VIEWS

VIEWS is a folder from `viewgen render --rig chairs`. A pair is an image and one view that is drawn from it.
"""

import argparse
import dataclasses
import time

import keras
from literal import literal_pnn

from viewgen.data import SplitRule, read
from viewgen.data.pose_pipelines import turning_batches
from viewgen.data.training_data import load_for_training
from viewgen.recipes import pnn
from viewgen.training import Stages

OBJECTS = 50
EPOCHS = 3


def rate(history_seconds, pairs):
    """Pairs per second after the first epoch, which also traces the model."""
    return pairs * (len(history_seconds) - 1) / (history_seconds[-1] - history_seconds[0])


class Clock(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.times = []

    def on_epoch_end(self, epoch, logs=None):
        self.times.append(time.perf_counter())


class ClockedStages(Stages):
    def begin(self, name, model, schedule):
        stage = super().begin(name, model, schedule)
        stage.callbacks.append(Clock())
        return stage


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("views")
    views = read(parser.parse_args().views)[: OBJECTS * 31]
    data = load_for_training(views, SplitRule("few-view", OBJECTS - 1, (3,)), pnn.Config().preparation, eyes=1)

    model, clock, steps = literal_pnn(), Clock(), len(data.split.train) // 32
    model.compile(keras.optimizers.Adam(1e-4), "mean_squared_error")
    batches = turning_batches(data.views, data.targets, data.split.train, 1, 32, 0, 0)
    model.fit(batches, epochs=EPOCHS, steps_per_epoch=steps, callbacks=[clock], shuffle=False, verbose=0)
    literal = rate(clock.times, 32 * steps)
    print(f"literal: {literal:.0f} pairs/s")
    for preset, targets in (("paper", 1), ("fast", 1), ("fast", 4)):
        stages = ClockedStages()
        config = dataclasses.replace(pnn.PRESETS[preset], epochs=EPOCHS, targets=targets, classifier_steps=1)
        pnn.fit(config, data, stages)
        first = next(iter(stages.begun.values()))
        pairs = rate(first.callbacks[-1].times, targets * first.schedule.batch_size * first.schedule.steps_per_epoch)
        print(f"{preset}, targets={targets}: {pairs:.0f} pairs/s, {pairs / literal:.1f}× the literal", flush=True)


if __name__ == "__main__":
    main()
