"""The ablation study of CNN² by Samiei, Sherkati and Feizi: every variant in their Tables 1 to 6.

viewgen ablate --data SMALLNORB --split cnn2 --out study
"""

import csv
import dataclasses
import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras

from viewgen import run_folder
from viewgen.configs import as_json
from viewgen.data.checks import identity
from viewgen.data.split_rule import NO_RULE, SplitRule
from viewgen.data.training_data import Source, TrainingData, as_views, load_for_training
from viewgen.errors import ViewgenError
from viewgen.files import replacing, write_json
from viewgen.inference import answer
from viewgen.recipes import cnn2
from viewgen.reporting.plots import MOST_CLASSES
from viewgen.reporting.study import write_study
from viewgen.training import Stages
from viewgen.training.devices import refuse_workers

RESULTS = "results.csv"
COLUMNS = ("variant", "seed", "accuracy", "parameters", "train_seconds", "published")
# Which of a variant's published figures belongs to a split.
PUBLISHED_COLUMNS: dict[str | None, str] = {"cnn2": "smallnorb", "modelnet2d": "modelnet2d"}


class Variant(NamedTuple):
    """A row of the study, with its published accuracies in percent."""

    smallnorb: float | None
    modelnet2d: float
    arguments: dict[str, Any] = {}
    network: str = "cnn2"
    batch_size: int = 32


def _blocks(*filters: int) -> dict[str, Any]:
    """The original's first blocks with these filters. A fourth block repeats the third's shape."""
    shapes = {"kernels": (5, 5, 3, 3), "strides": (2, 1, 1, 1), "augmentations": ("parallax", *["concatenate"] * 3)}
    return {"filters": filters} | {name: values[: len(filters)] for name, values in shapes.items()}


def _augmented(*blocks: int) -> dict[str, Any]:
    """Augmentation before these blocks only. Any other block gets half the channels, so half the filters."""
    original = enumerate(zip(("parallax", "concatenate", "concatenate"), (6, 12, 32), strict=True), start=1)
    rows = [(kind, width) if block in blocks else ("none", width // 2) for block, (kind, width) in original]
    return dict(zip(("augmentations", "filters"), zip(*rows, strict=True), strict=True))


VARIANTS = {
    "original": Variant(89.50, 99.57),
    "max-pooling": Variant(86.60, 99.38, {"scales": (5,)}),
    "reverse-pooling": Variant(88.97, 99.74, {"pool_first": False}),
    "vanilla": Variant(88.25, 99.66, network="vanilla_cnn"),
    "no-head": Variant(91.09, 99.46, {"head": ()}),
    "vanilla-no-head": Variant(88.71, 99.45, {"head": ()}, network="vanilla_cnn"),
    "scales-1-3": Variant(91.47, 99.60, {"scales": (1, 3)}),
    "scales-3-5": Variant(None, 99.01, {"scales": (3, 5)}),
    "scales-1-3-5-7": Variant(89.36, 99.44, {"scales": (1, 3, 5, 7)}),
    "batch-16": Variant(None, 99.42, batch_size=16),
    "batch-8": Variant(None, 99.59, batch_size=8),
    "blocks-2": Variant(87.01, 99.39, _blocks(6, 12)),
    "blocks-4": Variant(83.51, 98.31, _blocks(6, 12, 32, 32)),
    "augment-none": Variant(77.77, 98.31, _augmented()),
    "augment-1": Variant(85.65, 98.95, _augmented(1)),
    "augment-2": Variant(79.44, 98.31, _augmented(2)),
    "augment-3": Variant(78.55, 98.67, _augmented(3)),
    "augment-1-2": Variant(86.67, 99.28, _augmented(1, 2)),
    "augment-1-3": Variant(87.66, 99.50, _augmented(1, 3)),
    "augment-2-3": Variant(80.43, 99.39, _augmented(2, 3)),
    "filters-6-18-40": Variant(89.41, 99.72, _blocks(6, 18, 40)),
    "filters-6-24-40": Variant(88.69, 99.62, _blocks(6, 24, 40)),
    "filters-6-18": Variant(87.37, 99.58, _blocks(6, 18)),
    "filters-6-24": Variant(86.81, 99.59, _blocks(6, 24)),
}
TABLES = {
    "Table 1: pooling": ["max-pooling", "reverse-pooling"],
    "Table 2: the vanilla CNN, and the three convolutions of the head": ["vanilla", "no-head", "vanilla-no-head"],
    "Table 3: scales and batch size": [name for name in VARIANTS if name.startswith(("scales", "batch"))],
    "Table 4: the number of blocks": ["blocks-2", "blocks-4"],
    "Table 5: which blocks are augmented": [name for name in VARIANTS if name.startswith("augment")],
    "Table 6: filters": ["filters-6-18-40", "filters-6-24-40", "blocks-2", "filters-6-18", "filters-6-24"],
}


def config_of(name: str, seed: int = 0, epochs: int | None = None) -> cnn2.Config:
    fields = {field: getattr(VARIANTS[name], field) for field in ("arguments", "network", "batch_size")}
    return dataclasses.replace(cnn2.PRESETS["paper"], seed=seed, epochs=epochs, **fields)


def ablate(
    data: Source,
    out: str | Path,
    split: SplitRule = NO_RULE,
    only: Sequence[str] | None = None,
    seeds: int = 1,
    epochs: int = 8,
) -> None:
    """Train the rows that `out` does not hold yet, and write `results.csv` after each. Then write the report."""
    refuse_workers("ablate")
    if unknown := [name for name in only or () if name not in VARIANTS]:
        raise ViewgenError(f"There is no variant {unknown[0]!r}; the variants are {', '.join(VARIANTS)}.")
    out, views = Path(out), as_views(data)
    prepared = load_for_training(views, split, cnn2.PRESETS["paper"].preparation, eyes=2)
    if not len(prepared.split.test):
        raise ViewgenError("The study needs test views, and the data holds none out; give a split.")
    plan = {"epochs": epochs, "split": as_json(split), "data": identity(views)}
    run_folder.claim_for_study(out, plan)
    column = PUBLISHED_COLUMNS.get(split.name)
    del views
    for seed in range(seeds):
        for name in only or VARIANTS:
            if not (path := out / "rows" / f"{name}-seed-{seed}.json").exists():
                print(f"Variant {name}, seed {seed}", file=sys.stderr)
                published = column and getattr(VARIANTS[name], column)
                row = {"variant": name, "seed": seed, "published": published and round(published / 100, 4)}
                write_json(path, row | _measure(config_of(name, seed, epochs), prepared))
                _write_results(out)
    tables = {title: ["original", *names] for title, names in TABLES.items()}
    write_study(out, _write_results(out), tables, epochs, prepared.split.description)


def _measure(config: cnn2.Config, data: TrainingData) -> dict[str, Any]:
    keras.backend.clear_session()
    stages = Stages()
    # Validation views would only slow each epoch down.
    unvalidated = dataclasses.replace(data.split, validation=data.split.validation[:0])
    model = cnn2.fit(config, dataclasses.replace(data, split=unvalidated), stages).model
    answers = answer(model, data.classes, data.views, data.split.test)
    classes, counts = answers.confusion(MOST_CLASSES)
    return {
        "accuracy": round(answers.correct.mean(), 6),
        "parameters": model.count_params(),
        "train_seconds": round(stages.seconds_of("training"), 1),
        "classes": classes,
        "confusion": counts.tolist(),
    }


def _write_results(out: Path) -> list[dict[str, Any]]:
    rows = [json.loads(path.read_bytes()) for path in (out / "rows").glob("*.json")]
    rows.sort(key=lambda row: (list(VARIANTS).index(row["variant"]), row["seed"]))
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    with replacing(out / RESULTS) as file:
        file.write(text.getvalue().encode())
    return rows
