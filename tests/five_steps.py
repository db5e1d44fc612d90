"""The first five float32 steps of each recipe, on two replicas: five_steps.py LOCAL_DEVICES STEREO TOYS OUT"""

import sys
from pathlib import Path
from unittest import mock

import keras
from helpers import FEW_VIEW, SECTOR, tiny_cnn2, tiny_pnn

from viewgen.data import read
from viewgen.data.clouds import Tumble
from viewgen.data.training_data import load_for_training
from viewgen.recipes import cnn2, pnn
from viewgen.training import Stages

# At these rates a doubled gradient moves some weight by more than the tolerance, and a tipped ReLU does not.
RATES = {"cnn2": 1e-3, "fast": 1e-5, "paper": 1e-3}


class StopAtFive(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        self.model.stop_training = int(self.model.optimizer.iterations.numpy()) == 5


class FiveSteps(Stages):
    def begin(self, name, model, schedule):
        stage = super().begin(name, model, schedule)
        stage.callbacks.append(StopAtFive())
        return stage


def weights_after_five_steps(stereo, toys):
    usual = {"epochs": 5, "precision": "float32"}
    paper = {"network": "paper", "size": 16}
    jobs = {
        "cnn2": (cnn2.RECIPE, tiny_cnn2(with_shape=True, tumble=Tumble(azimuth=30), **usual), stereo, SECTOR),
        "fast": (pnn.RECIPE, tiny_pnn(**usual), toys, FEW_VIEW),
        "paper": (pnn.RECIPE, tiny_pnn(**usual | paper), toys, FEW_VIEW),
    }
    weights = {}
    for name, (recipe, config, source, rule) in jobs.items():
        data = load_for_training(read(source), rule, config.preparation, recipe.eyes)
        # Adam ignores a gradient's size. It would hide a sum in place of a mean over the replicas, and take a full
        # step where rounding has tipped a ReLU over zero.
        with mock.patch.object(keras.optimizers, "Adam", lambda *_, rate=RATES[name], **__: keras.optimizers.SGD(rate)):
            model = recipe.fit(config, data, FiveSteps()).model
        # A gallery's directions are fixed only up to their sign.
        weights[name] = [weight.numpy() for weight in model.weights if "gallery" not in weight.path]
    return weights


if __name__ == "__main__":
    import numpy as np
    import tensorflow as tf

    devices, stereo, toys, out = sys.argv[1:]
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_visible_devices([], "GPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * int(devices))

    from viewgen import cli
    from viewgen.training.devices import strategy

    assert strategy().num_replicas_in_sync == 2
    for name, weights in weights_after_five_steps(stereo, toys).items():
        np.savez(Path(out, name), *weights)
    # Split cnn2-narrow has validation views, whose last batch is smaller.
    options = ["--data", stereo, "--split", "cnn2-narrow", "--epochs", "2", "--set", "size=16", "arguments.width=4"]
    cli.main(["train", "cnn2", *options, "--out", f"{out}/run"])
    if devices == "2":
        cli.main(["tune", "cnn2", *options, "--out", f"{out}/search", "--trials", "1"])
