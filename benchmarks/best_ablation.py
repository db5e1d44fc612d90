"""What CNN²'s layers and the second eye add to `best`'s pretrained network, after one epoch on `cnn2-narrow`.

python benchmarks/best_ablation.py SMALLNORB [SEED...]
"""

import dataclasses
import sys

import numpy as np

from viewgen.data import SplitRule, read
from viewgen.data.splits import NO_ROWS
from viewgen.data.training_data import load_for_training
from viewgen.inference import answer
from viewgen.recipes import cnn2
from viewgen.training import Stages

TEST_VIEWS = 2000
VARIANTS = {
    "as it is": {},
    "without concentric pooling": {"scales": (1,)},
    "the right eye in place of the parallax": {"second_eye": "concatenate"},
    "the left eye alone": {"second_eye": "none"},
}


def main(smallnorb, *seeds):
    best = dataclasses.replace(cnn2.PRESETS["best"], epochs=1)
    data = load_for_training(read(smallnorb), SplitRule("cnn2-narrow"), best.preparation, 2)
    data = dataclasses.replace(data, split=dataclasses.replace(data.split, validation=NO_ROWS))
    rows = np.random.default_rng(0).permutation(data.split.test)[:TEST_VIEWS]
    for seed in map(int, seeds or [0]):
        for name, arguments in VARIANTS.items():
            model = cnn2.fit_network(dataclasses.replace(best, arguments=arguments, seed=seed), data, Stages())
            print(f"seed {seed}, {name}: {answer(model, data.classes, data.views, rows).accuracy:.1%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
