import json
import sys

import numpy as np
import pytest
from helpers import python
from PIL import Image

from viewgen import using
from viewgen.inference import recognizer
from viewgen.runs import open_run

SERVE = """
import sys, numpy as np, tensorflow as tf
for model, inputs, outputs in zip(*[iter(sys.argv[1:])] * 3):
    loaded = tf.saved_model.load(model)
    given, results = dict(np.load(inputs)), {}
    for name, signature in loaded.signatures.items():
        results |= signature(**{key: given[key] for key in signature.structured_input_signature[1]})
    np.savez(outputs, **{name: np.array(value.numpy().tolist()) for name, value in results.items()})
assert not any(name.startswith("viewgen") for name in sys.modules)
"""
RUN_FILES = """
import sys, numpy as np, onnxruntime
from ai_edge_litert.interpreter import Interpreter
for size in (1, 7):
    inputs = {name: images[:size] for name, images in np.load("inputs.npz").items()}
    session = onnxruntime.InferenceSession("model.onnx")
    np.savez(f"onnx{size}", **dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs))))
    np.savez(f"litert{size}", **Interpreter("model.litert").get_signature_runner()(**inputs))
assert not {"viewgen", "tensorflow"} & set(sys.modules)
"""


def test_saved_models_answer_as_predict_does_without_viewgen(cnn2_run, pnn_run, stereo_views, toy_views, tmp_path):
    pairs, singles, viewpoints = stereo_views[::5], toy_views[::9], np.full((14, 1), 90, np.float32)
    np.savez(tmp_path / "pairs", left=pairs.images[:, 0], right=pairs.images[:, 1])
    np.savez(tmp_path / "singles", image=singles.images[:, 0], viewpoint=viewpoints)
    jobs = [(cnn2_run, "pairs", pairs), (pnn_run, "singles", singles)]
    paths = [(run / "saved_model", tmp_path / f"{name}.npz", tmp_path / f"{name}-out.npz") for run, name, _ in jobs]
    python("-c", SERVE, *sum(paths, ()))
    for (run, _, views), (_, _, outputs) in zip(jobs, paths, strict=True):
        served, predictions = np.load(outputs), list(using.predict(open_run(run), views))
        assert [label.decode() for label in served["label"]] == [each.labels[0] for each in predictions]
        expected = [each.probabilities[0] for each in predictions]
        np.testing.assert_allclose(served["probabilities"].max(axis=1), expected, atol=1e-5)
    assert served["known"].tolist() == [each.known for each in predictions]
    np.testing.assert_allclose(np.linalg.norm(served["embedding"], axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(served["image"][0], using.turn(open_run(pnn_run), singles[:1], [90])[0], atol=1)


def test_a_large_photo_gets_the_same_answer_in_any_form_and_from_the_saved_model(cli, pnn_run, toy_views, tmp_path):
    import tensorflow as tf

    photo = Image.new("RGB", (2000, 1500), "white")
    photo.paste(Image.fromarray(toy_views.images[50, 0]).resize((900, 900), Image.Resampling.BICUBIC), (700, 300))
    turned = Image.Exif()
    turned[0x0112] = 6
    photo.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "à côté.JPG", exif=turned)
    photo.convert("CMYK").save(tmp_path / "cmyk.jpg")
    small = photo.resize((400, 300))
    small.convert("P", dither=Image.Dither.NONE, palette=Image.Palette.ADAPTIVE).save(tmp_path / "palette.png")
    for suffix in ("tif", "bmp", "webp", "heic"):
        small.save(tmp_path / f"small.{suffix}")
    transparent = np.dstack([small, 255 * (np.min(small, axis=2) < 245).astype(np.uint8)])
    transparent[transparent[..., 3] == 0] = 0
    Image.fromarray(transparent).save(tmp_path / "transparent.png")
    served = tf.saved_model.load(pnn_run / "saved_model").signatures["serving_default"](image=np.array(photo)[None])
    labels = [row["label"] for row in json.loads(cli("predict", pnn_run, tmp_path, "--json"))]
    assert labels == [served["label"][0].numpy().decode()] * 8 == [toy_views.labels[50]] * 8


@pytest.mark.parametrize("name", ["cnn2_run", "shape_run", "pnn_run"])
def test_onnx_and_litert_agree_with_keras_in_their_own_runtimes(name, cli, request, tmp_path):
    folder = request.getfixturevalue(name)
    run = open_run(folder)
    for file_format in ("onnx", "litert"):
        said = cli("export", folder, "--format", file_format, "--out", tmp_path / f"model.{file_format}")
        assert f"float32 (batch, {run.preparation.size}, {run.preparation.size}, {run.preparation.channels})" in said
    assert json.loads((tmp_path / "model.onnx.classes.json").read_text()) == run.classes
    network, random = recognizer(run.model), np.random.default_rng(0)
    inputs = {key: random.random((7, *tensor.shape[1:]), np.float32) for key, tensor in network.input.items()}
    np.savez(tmp_path / "inputs", **inputs)
    python("-c", RUN_FILES, cwd=tmp_path)
    expected = network(inputs)
    for path in (tmp_path / f"{runtime}{size}.npz" for runtime in ("onnx", "litert") for size in (1, 7)):
        outputs = np.load(path)
        assert set(outputs) == {"probabilities", "known"} & set(expected)
        for key, values in outputs.items():
            np.testing.assert_allclose(values, expected[key][: int(path.stem[-1])], atol=1e-4)


def test_export_replaces_only_what_it_is_told_to(cli, cnn2_run, tmp_path):
    command = ("export", cnn2_run, "--format", "saved_model", "--out")
    assert "uint8" in cli(*command, tmp_path / "model")
    with pytest.raises(SystemExit, match="--overwrite"):
        cli(*command, tmp_path / "model")
    cli(*command, tmp_path / "model", "--overwrite")
    with pytest.raises(SystemExit, match="other files"):
        cli(*command, tmp_path, "--overwrite")
    assert (tmp_path / "model" / "saved_model.pb").exists()


def test_a_missing_extra_is_named(cli, cnn2_run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf2onnx", None)
    with pytest.raises(SystemExit, match="onnx extra"):
        cli("export", cnn2_run, "--format", "onnx", "--out", tmp_path / "model.onnx")
