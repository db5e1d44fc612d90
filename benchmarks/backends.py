"""Check and time the layers and models on another Keras backend or device.

    python benchmarks/backends.py record FOLDER [--run RUN DATA]...
    KERAS_BACKEND=jax python benchmarks/backends.py check FOLDER

`record` saves what TensorFlow computes: for each layer and builder with seeded weights, and for each RUN on some of
its DATA. `check` needs only Keras and its backend. It prints how far its own results are from those, and its speed.
"""

import argparse
import shutil
import statistics
import timeit
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np

from viewgen import layers, models
from viewgen.models.pose import fast_trainer

RECORDED, PREDICTED, TRAINED = 64, 256, 64
REPEATS = 20


def wrapped(layer: keras.Layer, *shapes: tuple[int, ...]) -> keras.Model:
    inputs = [keras.Input(shape) for shape in shapes]
    return keras.Model(inputs, keras.tree.flatten(layer(inputs if len(inputs) > 1 else inputs[0])))


EYE, FEATURES = (48, 48, 1), (8, 8, 64)
LAYERS: dict[str, Callable[[], keras.Model]] = {
    "ConcentricMultiscalePooling": lambda: wrapped(layers.ConcentricMultiscalePooling(strides=2), (24, 24, 2)),
    "CosineClassifier": lambda: wrapped(layers.CosineClassifier(100), (2, 128)),
    "DualParallaxAugment": lambda: wrapped(layers.DualParallaxAugment(), (24, 24, 1), (24, 24, 1)),
    "ObjectPooling": lambda: wrapped(layers.ObjectPooling(3), FEATURES, (8, 8, 1)),
    "PointCloud": lambda: wrapped(layers.PointCloud(), (48, 48, 2)),
    "PointProjection": lambda: wrapped(layers.PointProjection(), (512, 4)),
    "Standardize": lambda: wrapped(layers.Standardize(), EYE),
    "StereoDisparity": lambda: wrapped(layers.StereoDisparity(), EYE, EYE),
    "ViewpointEncoder": lambda: wrapped(layers.ViewpointEncoder(), (2,)),
}
BUILDERS: dict[str, Callable[[], keras.Model]] = {
    "cnn2": models.cnn2,
    "vanilla_cnn": models.vanilla_cnn,
    "fast_cnn2": models.fast_cnn2,
    "cloud_cnn": models.cloud_cnn,
    "pnn": models.pnn,
    "fast_pnn": lambda: fast_trainer(models.fast_pnn(models.fast_encoder()), identities=100, scale=16),
}


def seeded(name: str) -> tuple[keras.Model, list[np.ndarray]]:
    """A model and its inputs. NumPy draws all, as each backend has a generator of its own."""
    model, random = (LAYERS | BUILDERS)[name](), np.random.default_rng(0)
    for weight in model.trainable_weights:
        if weight.ndim > 1:
            weight.assign(random.normal(0, (2 / np.prod(weight.shape[:-1])) ** 0.5, weight.shape))
    inputs = [random.random((RECORDED, *each.shape[1:]), np.float32) for each in model.inputs]
    if name == "StereoDisparity":
        # Unrelated images have no disparity to find.
        inputs[1] = np.roll(inputs[0], 1, axis=2)
    return model, inputs


def arranged(model: keras.Model, inputs: list[np.ndarray], count: int) -> object:
    """`count` of the `inputs` as `model` takes them, already on its device."""
    batches = [keras.ops.convert_to_tensor(np.resize(each, (count, *each.shape[1:]))) for each in inputs]
    return keras.tree.pack_sequence_as(model.input, batches)


def results(model: keras.Model, inputs: list[np.ndarray]) -> dict[str, np.ndarray]:
    outputs = model.predict_on_batch(arranged(model, inputs, RECORDED))
    named = outputs if isinstance(outputs, dict) else dict(zip("ab", keras.tree.flatten(outputs), strict=False))
    return {key: thinned(each) for key, each in named.items()}


def opened(folder: Path, name: str) -> tuple[keras.Model, list[np.ndarray]]:
    if name in LAYERS | BUILDERS:
        return seeded(name)
    model = keras.saving.load_model(folder / f"{name}.keras", compile=False)
    images = np.load(folder / f"{name}.npy") / np.float32(255)
    if isinstance(model.output, dict):
        model = keras.Model(model.input["image"], {key: model.output[key] for key in ("probabilities", "distance")})
    return model, list(images.swapaxes(0, 1))


def record(folder: Path, runs: list[list[str]]) -> None:
    from viewgen.data import read
    from viewgen.data.loading import prepare_views
    from viewgen.runs import open_run

    folder.mkdir(parents=True, exist_ok=True)
    for path, data in runs:
        run, views = open_run(path), read(data)
        if views.eyes < run.eyes:
            raise SystemExit(f"{path} takes stereo pairs, and {data} has single images.")
        sample = views[np.random.default_rng(0).choice(len(views), RECORDED)].first_eyes(run.eyes)
        np.save(folder / f"{Path(path).name}.npy", prepare_views(sample, run.preparation).pixels)
        shutil.copy(Path(path) / "model.keras", folder / f"{Path(path).name}.keras")
    for name in names(folder):
        np.savez(folder / name, **results(*opened(folder, name)))


def names(folder: Path) -> list[str]:
    return [*LAYERS, *BUILDERS, *sorted(path.stem for path in folder.glob("*.keras"))]


def thinned(outputs: np.ndarray) -> np.ndarray:
    """A sample of each large output, which keeps the folder small."""
    flat = outputs.reshape(len(outputs), -1)
    return flat if flat.shape[1] <= 1000 else flat[:, ::37]


def rate(call: Callable[[], object], count: int) -> str:
    seconds = timeit.repeat(call, number=1, repeat=REPEATS)
    return f"{float(f'{count / statistics.median(seconds):.2g}'):,.0f}"


def training_rate(name: str) -> str:
    """In bfloat16, towards constant outputs. It fails if the loss does not fall."""
    keras.config.set_dtype_policy("mixed_bfloat16")
    model, inputs = seeded(name)
    keras.config.set_dtype_policy("float32")
    batch = arranged(model, inputs, TRAINED)
    targets = keras.tree.map_structure(lambda each: keras.ops.zeros((TRAINED, *each.shape[1:])), model.output)
    model.compile(keras.optimizers.Adam(1e-4), keras.tree.map_structure(lambda _: "mse", model.output))
    losses: list[float] = []
    speed = rate(lambda: losses.append(model.train_on_batch(batch, targets, return_dict=True)["loss"]), TRAINED)
    assert losses[-1] < losses[0], f"{name} does not learn: {losses}"
    return speed


def check(folder: Path) -> None:
    print(f"Keras {keras.__version__} on {keras.backend.backend()}: {keras.distribution.list_devices()}")
    print("| | Largest difference | Same answer | Predicted a second | Trained a second |\n|---|---|---|---|---|")
    for name in names(folder):
        (model, inputs), recorded = opened(folder, name), np.load(folder / f"{name}.npz")
        outputs = results(model, inputs)
        difference = np.max([np.abs(outputs[key] - each).max() / np.abs(each).max() for key, each in recorded.items()])
        same = ""
        if name not in LAYERS | BUILDERS:
            ours, theirs = (each["probabilities" if "probabilities" in each else "a"] for each in (outputs, recorded))
            same = f"{np.sum(ours.argmax(axis=1) == theirs.argmax(axis=1))} of {RECORDED}"
        batch = arranged(model, inputs, PREDICTED)
        predicted = rate(lambda model=model, batch=batch: model.predict_on_batch(batch), PREDICTED)
        trained = training_rate(name) if name in BUILDERS else ""
        print(f"| `{name}` | {difference:.0e} | {same} | {predicted} | {trained} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("record", "check"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--run", nargs=2, action="append", default=[], metavar=("RUN", "DATA"))
    options = parser.parse_args()
    if options.action == "record":
        record(options.folder, options.run)
    else:
        check(options.folder)


if __name__ == "__main__":
    main()
