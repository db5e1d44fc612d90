"""A run as a SavedModel, an ONNX file or a LiteRT file."""

import contextlib
import importlib.util
import io
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import keras
import tensorflow as tf

from viewgen.data.foreground import BORDER
from viewgen.data.pipelines import eye_names
from viewgen.data.prepare import WHOLE_FRAME, as_input, prepare
from viewgen.errors import ViewgenError, missing_extra
from viewgen.files import write_json
from viewgen.inference import recognizer
from viewgen.models.pose import turning_angles
from viewgen.runs import Run

SERVED_OUTPUTS = ("probabilities", "known")


def export(run: Run, file_format: str, out: str | Path, *, overwrite: bool = False) -> str:
    """Write `run` as `"saved_model"`, `"onnx"` or `"litert"`, with its class names beside it.

    Returns a description of the inputs and outputs.
    """
    out = Path(out).absolute()
    names = out.with_name(f"{out.name}.classes.json")
    if out.exists() and not overwrite:
        raise ViewgenError(f"{out} exists; add --overwrite to replace it, or choose another path.")
    if out.is_dir() and any(out.iterdir()) and not (out / "saved_model.pb").exists():
        raise ViewgenError(f"{out} is a folder with other files; give the export a path of its own.")
    out.parent.mkdir(parents=True, exist_ok=True)
    write = {"saved_model": write_saved_model, "onnx": _write_onnx, "litert": _write_litert}[file_format]
    # The converters print to stdout, which is for results.
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch, contextlib.redirect_stdout(io.StringIO()):
        write(run, Path(scratch, out.name))
        if out.exists():
            shutil.move(out, Path(scratch, f"old {out.name}"))
        Path(scratch, out.name).replace(out)
    write_json(names, run.classes)
    interface = _serving_interface(run) if file_format == "saved_model" else _network_interface(run)
    return f"Wrote {out}\n{interface}\nClass names, in the order of the probabilities: {names}"


def write_saved_model(run: Run, folder: Path) -> None:
    """The whole path from raw images to labels, for TensorFlow alone."""
    network = recognizer(run.model)
    raw = {name: tf.TensorSpec((None, None, None, None), tf.uint8, name) for name in eye_names(run.eyes)}

    # The signatures share these two, so each is traced once.
    @tf.function(input_signature=[tf.TensorSpec([None] * 4, tf.uint8)], autograph=False)
    def prepared(image: tf.Tensor) -> tf.Tensor:
        return as_input(prepare(image, run.preparation))

    @tf.function(autograph=False)
    def recognize(**images: tf.Tensor) -> dict[str, tf.Tensor]:
        return network({name: prepared(image) for name, image in images.items()})

    def serve(**images: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = _served(recognize(**images))
        return outputs | {"label": tf.gather(run.classes, tf.argmax(outputs["probabilities"], axis=1))}

    def embed(image: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"embedding": recognize(image=image)["embedding"]}

    def turn(image: tf.Tensor, viewpoint: tf.Tensor) -> dict[str, tf.Tensor]:
        turned = run.model({"image": prepared(image), "viewpoint": viewpoint})["turned"]
        pixels = tf.cast(tf.round(255 * turned), tf.uint8)
        return {"image": pixels[..., :3], "mask": pixels[..., 3:]}

    endpoints: dict[str, tuple[Callable, dict]] = {"serving_default": (serve, raw)}
    if "embedding" in network.output:
        endpoints["embed"] = (embed, raw)
    if angles := turning_angles(run.model):
        endpoints["turn"] = (turn, raw | {"viewpoint": tf.TensorSpec((None, angles), tf.float32, "viewpoint")})
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(**specs)
        for name, (function, specs) in endpoints.items()
    }
    # Tracking only the variables keeps Keras' objects out of the file, and makes saving several times faster.
    root = tf.Module()
    root.weights = [variable.value for variable in run.model.variables]
    tf.saved_model.save(root, str(folder), signatures)


def _served(outputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    return {name: outputs[name] for name in SERVED_OUTPUTS if name in outputs}


def _network_function(run: Run) -> tuple[tf.types.experimental.PolymorphicFunction, list[tf.TensorSpec]]:
    network, names, preparation = recognizer(run.model), eye_names(run.eyes), run.preparation
    shape = (None, preparation.size, preparation.size, preparation.channels)

    def call(*images: tf.Tensor) -> dict[str, tf.Tensor]:
        return _served(network(dict(zip(names, images, strict=True))))

    return tf.function(call, autograph=False), [tf.TensorSpec(shape, tf.float32, name) for name in names]


def _write_onnx(run: Run, path: Path) -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "tf2onnx"))):
        raise missing_extra("ONNX export", "onnx")
    import tf2onnx

    tf2onnx.convert.from_function(*_network_function(run), output_path=str(path))


def _write_litert(run: Run, path: Path) -> None:
    function, specs = _network_function(run)
    archive = keras.export.ExportArchive()
    archive.track(run.model)
    archive.add_endpoint("serve", function.python_function, specs)
    with tempfile.TemporaryDirectory() as folder:
        archive.write_out(folder, verbose=False)
        # Keras' own exporter also allows TensorFlow's Flex operations, which a plain runtime lacks.
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=["serving_default"])
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        path.write_bytes(converter.convert())


def _serving_interface(run: Run) -> str:
    return (
        f"Input {' and '.join(eye_names(run.eyes))}: uint8 (batch, height, width, 1 or 3), upright RGB or grey "
        f"images of any size, as they were taken.\nOutput label: string (batch). {_outputs(run)}"
    )


def _network_interface(run: Run) -> str:
    size, channels, region = run.preparation.size, run.preparation.channels, run.preparation.region
    steps = []
    if region != WHOLE_FRAME:
        steps.append(f"cut out left, top, right, bottom = {region}, as fractions of the frame")
    if channels == 4:
        pad = "pad to a centred square"
        square = f"crop to a square round the object's bounding box, {1 + 2 * BORDER:g} times its longer side"
        if run.preparation.keep_background:
            steps.append("append a channel of zeros to RGB")
            square = f"if the background is plain, {square}; else {pad}"
        else:
            steps.append("make the background white, and append the mask to RGB: 255 on the object, 0 elsewhere")
        steps.append(f"{square if run.preparation.crop else pad}, filling with background")
    else:
        steps.append("convert to RGB" if channels == 3 else "convert to grey: 0.299 R + 0.587 G + 0.114 B")
        steps.append("pad to a centred square with the mean colour of the edge")
    steps += [f"resize to {size}×{size}, averaging over each new pixel's area", "divide by 255"]
    return "\n".join(
        [
            f"Input {' and '.join(eye_names(run.eyes))}: float32 (batch, {size}, {size}, {channels}) in [0, 1].",
            "The file holds the network alone, so prepare each image:",
            *(f"  {number}. {step}" for number, step in enumerate(steps, start=1)),
            _outputs(run),
        ]
    )


def _outputs(run: Run) -> str:
    known = " Output known: bool (batch)." if "known" in recognizer(run.model).output else ""
    return f"Output probabilities: float32 (batch, {len(run.classes)}).{known}"
