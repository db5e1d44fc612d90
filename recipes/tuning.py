"""Searching for better settings with KerasTuner, on validation views carved from the training views.

viewgen tune cnn2 --data photos --out search
viewgen train cnn2 --data photos --config search/best.json --out run
"""

import dataclasses
import json
import operator
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import keras
import keras_tuner
import numpy as np

from viewgen import run_folder
from viewgen.configs import as_json, with_changes
from viewgen.data.checks import identity, without_copies
from viewgen.data.split_rule import NO_RULE, SplitRule
from viewgen.data.splits import split_views
from viewgen.data.training_data import Source, TrainingData, as_views, load_for_training
from viewgen.experiment import Recipe
from viewgen.files import write_json
from viewgen.inference import answer
from viewgen.models import pose
from viewgen.recipes import cnn2, pnn
from viewgen.training import Stages
from viewgen.training.devices import refuse_workers

BEST_CONFIG = "best.json"
OBJECTIVE = keras_tuner.Objective("val_accuracy", "max")


class RecipeHyperModel(keras_tuner.HyperModel):
    """Varies a recipe's config. Every hyperparameter is a factor on one of its fields, and defaults to 1.

    Args:
        data: A trial trains on its training views and is scored on its test views, so its split should be
            one with `validate=True`.
        config: Where to start; by default, preset `fast`.
    """

    recipe: Recipe
    factors = {
        "learning_rate": [0.25, 0.5, 1.0, 2.0],
        "weight_decay": [0.2, 1.0, 4.0],
        "jitter.rotation": [0.0, 0.5, 1.0, 1.5],
        "jitter.width": [0.0, 0.5, 1.0, 1.5],
        "jitter.shear": [0.0, 0.5, 1.0, 1.5],
    }

    def __init__(self, data: TrainingData, config: Any = None) -> None:
        super().__init__()
        self.data, self.start = data, config or self.recipe.presets["fast"]

    def config(self, hp: keras_tuner.HyperParameters) -> Any:
        """The recipe's config for these hyperparameters."""
        starts = {name: operator.attrgetter(name)(self.start) for name in self.factors}
        # A factor on zero would only repeat trials.
        changes = {name: hp.Choice(name, self.factors[name], default=1.0) * at for name, at in starts.items() if at}
        return with_changes(self.start, changes)

    def fit(self, hp: keras_tuner.HyperParameters, model: Any = None, **options: Any) -> dict[str, float | None]:
        """Train and score. The recipe builds its own copy of the network, on all devices."""
        data = self.data
        trained = self.recipe.fit(self.config(hp), data, Stages()).model
        return {OBJECTIVE.name: answer(trained, data.classes, data.views, data.split.test).accuracy}


class CNN2HyperModel(RecipeHyperModel):
    recipe = cnn2.RECIPE
    factors = RecipeHyperModel.factors | {
        "jitter.zoom": [0.0, 1.0, 2.0],
        "jitter.ground_rotation": [0.0, 0.5, 1.0, 2.0],
        "tumble.azimuth": [0.25, 0.5, 1.0, 1.5],
    }

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        return cnn2.build(self.config(hp), len(self.data.classes), self.data.views.pixels.shape[2:])


class PNNHyperModel(RecipeHyperModel):
    recipe = pnn.RECIPE
    factors = RecipeHyperModel.factors | {
        "cosine_scale": [0.5, 1.0, 1.5],
        "turning_weight": [0.3, 1.0, 3.0],
        "stretch": [0.5, 1.0, 1.5],
    }

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        config = self.config(hp)
        if config.network == "paper":
            return pose.pnn(size=config.size)
        return pnn.build_encoder(config)


class Trial(NamedTuple):
    config: Any
    accuracy: float


def tune(
    model: str,
    data: Source,
    out: str | Path,
    config: Any = None,
    split: SplitRule = NO_RULE,
    trials: int = 10,
    *,
    mirror: bool = False,
) -> tuple[Trial, Trial]:
    """Tune `"cnn2"` or `"pnn"`, and write the best config to `out/best.json`. Finished trials are not repeated.

    Returns the best trial and the first, which is `config` itself.
    """
    refuse_workers("tune")
    hypermodel = {"cnn2": CNN2HyperModel, "pnn": PNNHyperModel}[model]
    out, views, config = Path(out), as_views(data, mirror), config or hypermodel.recipe.presets["fast"]
    chosen = without_copies(views, split_views(views, dataclasses.replace(split, validate=True)))
    # The test views are dropped here, before any is decoded.
    parts = np.repeat(["train", "test"], [len(chosen.train), len(chosen.test)])
    views = dataclasses.replace(views[np.concatenate([chosen.train, chosen.test])], parts=parts)
    print(f"The test views are set aside. In their place: {chosen.description}.", file=sys.stderr)
    prepared = load_for_training(views, NO_RULE, config.preparation, hypermodel.recipe.eyes)
    run_folder.claim_for_study(out, {"model": model, "config": as_json(config), "data": identity(views)})
    finished = _search(hypermodel(prepared, config), out / "trials", trials)
    # Of equal scores the first wins, so the given config stays unless another beats it.
    best = max(finished, key=lambda trial: trial.accuracy)
    write_json(out / BEST_CONFIG, as_json(best.config))
    return best, finished[0]


def _search(hypermodel: RecipeHyperModel, folder: Path, trials: int) -> list[Trial]:
    """A random search. Its proposals follow from the seed, so it resumes by replaying them against the saved
    scores: KerasTuner's own files are not replaced atomically, and a kill can leave them unreadable."""
    finished: list[Trial] = []

    def run(hp: keras_tuner.HyperParameters) -> float:
        config, path = hypermodel.config(hp), folder / f"{len(finished)}.json"
        if not path.exists():
            keras.backend.clear_session()
            write_json(path, hypermodel.fit(hp) | {"config": as_json(config)})
        finished.append(Trial(config, json.loads(path.read_bytes())[OBJECTIVE.name]))
        print(f"Trial {len(finished)} of {trials}: validation accuracy {finished[-1].accuracy:.2%}", file=sys.stderr)
        return finished[-1].accuracy

    run(space := keras_tuner.HyperParameters())
    with tempfile.TemporaryDirectory() as scratch:
        # KerasTuner takes a seed of 0 for none.
        options = {"hyperparameters": space, "seed": hypermodel.start.seed + 1, "directory": scratch}
        oracle = keras_tuner.RandomSearch(hypermodel, OBJECTIVE, trials, **options).oracle
        oracle.verbose = 0
        # A tuner's own loop would swallow a trial's error, such as a full disk.
        while len(finished) < trials and (trial := oracle.create_trial("viewgen")).status == "RUNNING":
            oracle.update_trial(trial.trial_id, {OBJECTIVE.name: run(trial.hyperparameters)})
            trial.status = "COMPLETED"
            oracle.end_trial(trial)
    return finished
