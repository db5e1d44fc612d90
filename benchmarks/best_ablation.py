"""What each part adds to `best`'s pretrained network, after one epoch on `cnn2-narrow`.

python benchmarks/best_ablation.py SMALLNORB [SEED...]
"""

import dataclasses
import sys

import numpy as np

from viewgen.data import SplitRule, read
from viewgen.data.clouds import Tumble
from viewgen.data.splits import NO_ROWS
from viewgen.data.training_data import load_for_training
from viewgen.data.turned_pairs import PairTurn
from viewgen.inference import answer
from viewgen.measuring import measure_clouds
from viewgen.recipes import cnn2
from viewgen.training import Stages

TEST_VIEWS = 2000
VARIANTS = {
    "as it is": {},
    "without concentric pooling": {"arguments": {"scales": (1,)}},
    "the right eye in place of the parallax": {"arguments": {"second_eye": "concatenate"}},
    "the left eye alone": {"arguments": {"second_eye": "none"}},
    "flat warps in place of turns in space": {"tumble": Tumble(), "jitter": cnn2.Config.fast_jitter},
}


def main(smallnorb, *seeds):
    # The first layers learn too, so that they can adapt to each kind of input.
    best = dataclasses.replace(
        cnn2.PRESETS["best"], epochs=1, freeze_early_layers=False, batch_size=32, learning_rate=8e-4
    )
    data = load_for_training(read(smallnorb), SplitRule("cnn2-narrow"), best.preparation, 2)
    data = dataclasses.replace(data, split=dataclasses.replace(data.split, validation=NO_ROWS))
    rows = np.random.default_rng(0).permutation(data.split.test)[:TEST_VIEWS]
    _, clouds = measure_clouds(data.views, data.split.train)
    for seed in map(int, seeds or [0]):
        for name, changes in VARIANTS.items():
            config = dataclasses.replace(best, seed=seed, **changes)
            model = cnn2.fit_network(config, data, Stages(), PairTurn(clouds, config.tumble))
            print(f"seed {seed}, {name}: {answer(model, data.classes, data.views, rows).accuracy:.1%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
