"""What surrounds a recipe's `fit`: the data before it, and the scores and the run folder after it."""

import dataclasses
import hashlib
import inspect
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras

from viewgen import __version__, run_folder
from viewgen.configs import as_json
from viewgen.data.checks import identity
from viewgen.data.split_rule import NO_RULE, SplitRule
from viewgen.data.splits import Split
from viewgen.data.training_data import Source, TrainingData, as_views, load_for_training
from viewgen.enrolment import enrolled, gallery_of
from viewgen.errors import ViewgenError
from viewgen.evaluation import Results
from viewgen.inference import answer, score
from viewgen.runs import EYES, Run
from viewgen.saving import save_run
from viewgen.training import Stages
from viewgen.training.devices import is_chief


@dataclasses.dataclass(frozen=True)
class Fitted:
    """What a recipe's `fit` returns: float32 models that give probabilities of the data's `classes`."""

    model: keras.Model
    baseline: keras.Model | None = None


@dataclasses.dataclass(frozen=True)
class Recipe:
    """One experiment.

    Attributes:
        model: `"cnn2"`, which takes two eyes, or `"pnn"`, which takes one.
        presets: Configs by name. A config is a frozen dataclass with a `preparation` property.
        fit: Trains on a config, the data and `Stages`.
    """

    model: str
    presets: Mapping[str, Any]
    fit: Callable[[Any, TrainingData, Stages], Fitted]

    @property
    def eyes(self) -> int:
        return EYES[self.model]

    @property
    def digest(self) -> str:
        """Of the recipe's file, so that an edited copy does not resume from the old one's weights."""
        path = Path(inspect.getfile(self.fit))
        # A notebook's cell has no file.
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def train(
    recipe: Recipe,
    data: Source,
    out: str | Path,
    config: Any = None,
    split: SplitRule = NO_RULE,
    *,
    mirror: bool = False,
    overwrite: bool = False,
    tensorboard: bool = False,
) -> Run | None:
    """Train, score and save a run in `out`, or resume the unfinished one there.

    Args:
        recipe: Such as `viewgen.recipes.cnn2.RECIPE`.
        data: `Views`, or what `viewgen.data.read` takes.
        out: The run's folder.
        config: By default, the recipe's preset `fast`.
        split: What to hold out.
        mirror: Declares that a mirror image keeps its label.
        overwrite: Replace another run in `out`.
        tensorboard: Write TensorBoard's logs to `out/tensorboard`.

    Returns:
        The run; None on all of several workers but the chief.
    """
    out, config = Path(out), config or recipe.presets["fast"]
    chief = is_chief()
    run_folder.check_free(out, overwrite)
    views = as_views(data, mirror)
    prepared = load_for_training(views, split, config.preparation, recipe.eyes)
    plan: dict[str, Any] = {"model": recipe.model, "config": as_json(config), "split": as_json(split)}
    plan |= {"data": identity(views), "recipe": recipe.digest, "viewgen": __version__}
    # The raw pixels can be larger than all that training needs.
    del views
    resuming = run_folder.resumes(out, plan, overwrite)
    if chief and not resuming:
        run_folder.start(out, plan)
    logs = out / run_folder.TENSORBOARD if tensorboard else None
    stages = Stages(out / run_folder.UNFINISHED if chief or resuming else None, logs)
    use_all = prepared.split.automatic and len(prepared.split.test) > 0

    started = time.perf_counter()
    try:
        fitted = recipe.fit(config, prepared, stages)
    except ViewgenError:
        if chief:
            run_folder.abandon_if_unstarted(out)
        raise
    model, final = fitted.model, Stages(stages.checkpoints, logs, prefix="final ")
    if use_all and gallery_of(model):
        model, _ = enrolled(model, prepared.classes, prepared.views, prepared.split.test)
    elif use_all:
        print("Training again on all views, for the saved model.", file=sys.stderr)
        model = recipe.fit(config, dataclasses.replace(prepared, split=Split.all_training(prepared.views)), final).model
    earlier = stages.seconds_before_resuming + final.seconds_before_resuming
    seconds = time.perf_counter() - started + earlier - stages.seconds_of("baseline")
    if not chief:
        return None

    results = dataclasses.replace(
        score(fitted.model, prepared.classes, prepared),
        histories={name: stage.history for name, stage in stages.begun.items()},
        baseline=fitted.baseline and answer(fitted.baseline, prepared.classes, prepared.views, prepared.split.test),
    )
    metrics = _metrics(results, model, seconds)
    if len(validation := prepared.split.validation):
        metrics["validation_accuracy"] = answer(model, prepared.classes, prepared.views, validation).accuracy
    source = {"source": str(data)} if isinstance(data, str | Path) else {}
    record = plan | {"data": plan["data"] | source | {"holds_test_views": use_all}}
    if recipe.model == "pnn":
        record |= {"usual_elevation": prepared.usual_elevation, "enrolled": []}
    run = Run(model, prepared.classes, prepared.preparation, record, metrics)
    save_run(run, results, out)
    return run


def _metrics(results: Results, model: keras.Model, seconds: float) -> dict[str, Any]:
    # A gallery's weights are data that grows with each object, and no part of the network.
    gallery = gallery_of(model)
    parameters = model.count_params() - (gallery.count_params() if gallery else 0)
    training = {"train_views": len(results.split.train), "train_seconds": seconds, "parameters": parameters}
    return results.metrics | training
