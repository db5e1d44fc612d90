"""Five float32 steps of each recipe, on as many devices as the process has: five_steps.py DEVICES STEREO TOYS OUT"""

import sys
from pathlib import Path

from helpers import FEW_VIEW, SECTOR, fitted, tiny_cnn2, tiny_pnn


def weights_after_five_steps(stereo, toys):
    from viewgen.data import read
    from viewgen.recipes import cnn2, pnn

    five = {"epochs": 1, "precision": "float32", "learning_rate": 1e-3}
    paper = {"network": "paper", "size": 16, "classifier_steps": 5, "learning_rate": 1e-4}
    jobs = {
        "cnn2": (cnn2.RECIPE, tiny_cnn2(**five | {"batch_size": 8}), read(stereo)[:66], SECTOR),
        "fast": (pnn.RECIPE, tiny_pnn(**five), read(toys), FEW_VIEW),
        "paper": (pnn.RECIPE, tiny_pnn(**five | paper), read(toys), FEW_VIEW),
    }
    return {name: fitted(*job).model.get_weights() for name, job in jobs.items()}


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
