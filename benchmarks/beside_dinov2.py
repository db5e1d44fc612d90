"""Score finished runs beside frozen DINOv2-small, on the same training and test views.

    python benchmarks/beside_dinov2.py DATA RUN... [--scenes] [--test-data DATA] [--size PIXELS]

Each run was trained on DATA, or has enrolled it, and its own split is used. Large splits are sampled. DINOv2 sees
the left eye, cropped to the object where the run crops. Each network of CNN² `best` is also scored alone.
"""

import argparse
import dataclasses

import dinov2
import keras
import numpy as np
from clutter import in_scenes

from viewgen import using
from viewgen.configs import with_changes
from viewgen.data import SplitRule, Views, read, split_views
from viewgen.data.checks import fingerprint
from viewgen.data.loading import prepare_views
from viewgen.data.prepare import Preparation
from viewgen.runs import Run, open_run

MOST_TRAINING_VIEWS, MOST_TEST_VIEWS = 3000, 1500
HIDDEN_SHARE = 0.2


def sampled_split(run: Run, views: Views, digest: str) -> tuple[np.ndarray, np.ndarray]:
    uses = [run.record["data"] | {"split": run.record["split"]}, *run.record.get("enrolled", [])]
    rule = with_changes(SplitRule(), next(use["split"] for use in uses if use["fingerprint"] == digest))
    split = split_views(views, rule)
    train = split.train
    if rule.name == "few-view":
        # Objects with many views would draw the others' queries, so all keep only the known azimuths.
        limited = np.isin(views.instances[train], views.instances[split.test])
        train = train[np.isin(views.azimuths[train], views.azimuths[train[limited]])]
    # One order for all splits lets them share embeddings.
    order = np.random.default_rng(0).permutation(len(views))
    return order[np.isin(order, train)][:MOST_TRAINING_VIEWS], order[np.isin(order, split.test)][:MOST_TEST_VIEWS]


def accuracies(run: Run, views: Views) -> str:
    def accuracy(model: keras.Model) -> str:
        preparation = dataclasses.replace(run.preparation, size=model.inputs[0].shape[1])
        predictions = using.predict(dataclasses.replace(run, model=model, preparation=preparation), views)
        return f"{np.mean([prediction.labels[0] for prediction in predictions] == views.labels):.1%}"

    layers = run.model.layers if run.model.name == "in_agreement" else []
    alone = (f"{layer.name} alone {accuracy(layer)}" for layer in layers if isinstance(layer, keras.Model))
    return ", ".join([accuracy(run.model), *alone])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("runs", nargs="+", metavar="run")
    parser.add_argument("--scenes", action="store_true", help="also paste the test views on photographs")
    parser.add_argument("--test-data", help="test on this instead of the split's test views")
    parser.add_argument("--size", type=int, default=dinov2.SIZE, help="DINOv2's input, a multiple of 14")
    options = parser.parse_args()
    views, runs = read(options.data), {name: open_run(name) for name in options.runs}
    digest, module, seen = fingerprint(views), dinov2.embedder(options.size), {}
    first = runs[options.runs[0]].preparation
    preparation = Preparation(options.size, 4, first.crop, first.region, keep_background=True)

    def embedded(name: str, source: Views, rows: np.ndarray) -> np.ndarray:
        if new := [row for row in rows.tolist() if (name, row) not in seen]:
            images = prepare_views(source[np.array(new)].first_eyes(1), preparation).pixels[:, 0, ..., :3]
            seen.update(zip([(name, row) for row in new], dinov2.embeddings(module, images), strict=True))
        return np.array([seen[name, row] for row in rows.tolist()])

    for folder, run in runs.items():
        train, test = sampled_split(run, views, digest)
        name, source = "views", views
        if options.test_data:
            name, source = options.test_data, read(options.test_data)
            test = np.random.default_rng(0).permutation(len(source))[:MOST_TEST_VIEWS]
        tests = {name: (source, test)}
        for hidden in (0, HIDDEN_SHARE) if options.scenes else ():
            scenes = in_scenes(source[test], hidden=hidden)
            tests[f"scenes, {hidden:.0%} hidden"] = scenes, np.arange(len(test))
        for name, (source, rows) in tests.items():
            ours, truths = accuracies(run, source[rows]), source.labels[rows]
            known, queries = embedded("views", views, train), embedded(name, source, rows)
            scores = dinov2.accuracies(known, views.labels[train], queries, truths)
            theirs = ", ".join(f"{method} {accuracy:.1%}" for method, accuracy in scores.items())
            print(f"{folder}, {len(rows):,} {name}: {ours}; DINOv2-small: {theirs}", flush=True)


if __name__ == "__main__":
    main()
