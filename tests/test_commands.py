import csv
import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from helpers import python, tiny_pnn, write_manifest
from PIL import Image

from viewgen.data import BACKGROUND, read
from viewgen.data.loading import prepare_views
from viewgen.runs import open_run


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


def test_help_loads_no_library():
    code = "import sys, viewgen.cli; viewgen.cli._parser().format_help(); print(*sys.modules)"
    assert not {"tensorflow", "keras", "numpy"} & set(python("-c", code).split())


def blank_error(views):
    """The error of a decoder that draws nothing, as an untrained one does."""
    return np.square(prepare_views(views, tiny_pnn().preparation).pixels / 255 - BACKGROUND).mean()


def test_a_run_holds_its_files_and_has_learnt(cnn2_run, pnn_run, toy_views):
    for run in (cnn2_run, pnn_run):
        names = {path.name for path in run.iterdir()}
        assert names >= {"metrics.json", "config.json", "model.keras", "saved_model", "report.html", "confusion.png"}
        assert "unfinished" not in names
        assert metrics(run)["accuracy"] > 0.5
    assert (metrics(cnn2_run)["train_views"], metrics(cnn2_run)["test_views"]) == (48, 24)
    assert 0 < metrics(pnn_run)["reconstruction_mse"] < 0.8 * blank_error(toy_views)
    assert {"image_encoder", "decoder", "gallery"} <= {layer.name for layer in open_run(pnn_run).model.layers}


def test_evaluate_takes_the_runs_own_test_views_and_every_row_of_other_data(
    cli, cnn2_run, pnn_run, stereo_manifest, stereo_views, toy_folder, tmp_path
):
    moved = shutil.copytree(stereo_manifest.parent, tmp_path / "moved")
    for run, data in ((cnn2_run, moved), (pnn_run, toy_folder)):
        assert json.loads(cli("evaluate", run, "--data", data)) == metrics(run)
    other = write_manifest(stereo_views[::2], tmp_path / "other")
    assert json.loads(cli("evaluate", cnn2_run, "--data", other))["test_views"] == 36
    assert json.loads(cli("evaluate", cnn2_run, "--data", other, "--train-azimuth", "-30:30"))["test_views"] == 27


def test_labels_stay_text(cli, cnn2_run, stereo_manifest, stereo_views):
    exact = json.loads(cli("predict", cnn2_run, stereo_manifest, "--json"))
    assert np.mean([row["label"] for row in exact] == stereo_views.labels) > 0.9
    rows = table(cli("predict", cnn2_run, stereo_manifest))
    assert list(rows[0]) == ["path", "label", "probability"]
    assert [row["label"] for row in rows] == [row["label"].replace("=", "'=") for row in exact]
    page = (cnn2_run / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_top_gives_the_classes_in_order_on_one_row(cli, cnn2_run, stereo_manifest):
    (row,) = table(cli("predict", cnn2_run, stereo_manifest.parent / "000_left.png", "--top", 9))
    shares = [float(row[name]) for name in ("probability", "probability_2", "probability_3")]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1, abs=1e-5)


def test_enrolling_adds_a_stranger_and_changes_no_other_class(cli, pnn_run, tmp_path):
    (folder := tmp_path / "new" / "cross").mkdir(parents=True)
    for number in range(4):
        image = np.zeros((50, 50, 3), np.uint8)
        image[5:45, 20 : 27 + number] = image[22 - number : 28, 5:45] = (250, 250, 0)
        Image.fromarray(image).save((folder if number else tmp_path) / f"{number}.png")
    cli("enroll", pnn_run, "--data", folder.parent, "--out", tmp_path / "more")
    assert table(cli("predict", tmp_path / "more", tmp_path / "0.png", "--reject"))[0]["label"] == "cross"
    before, after = open_run(pnn_run), open_run(tmp_path / "more")
    assert after.classes == [*before.classes, "cross"]
    directions = [run.model.get_layer("gallery").directions.numpy() for run in (before, after)]
    np.testing.assert_array_equal(directions[0], directions[1][:-1])


def test_turn_draws_a_strip_or_an_animation_and_a_full_turn_changes_nothing(cli, pnn_run, toy_folder, tmp_path):
    for name in ("strip.png", "spin.gif"):
        cli("turn", pnn_run, read(toy_folder).names[0], "--azimuth", -90, 0, 270, "--out", tmp_path / name)
    first, second, third = np.hsplit(np.array(Image.open(tmp_path / "strip.png"), int), 3)
    assert np.abs(first - third).max() <= 1 < np.abs(first - second).max()
    assert Image.open(tmp_path / "spin.gif").n_frames == 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train cnn2 --data {data} --out {cnn2}", "--overwrite"),
        ("train cnn2 --data {data} --out {folder}", "not empty"),
        ("train cnn2 --data nowhere --out {new}", "nowhere does not exist"),
        ("train cnn2 --data {data} --out {new} --preset huge", "fast, best, paper"),
        ("train cnn2 --data {data} --out {new} --set colur=1", "no setting 'colur'"),
        ("train cnn2 --data {data} --out {new} --set jitter.spin=1", "no setting 'jitter.spin'"),
        ("train cnn2 --data {data} --out {new} --set batch_size=0", "batch_size is 0"),
        ("train cnn2 --data {data} --out {new} --set region=0,0,5,5", "fractions"),
        ("train cnn2 --data {data} --out {new} --set arguments.depth=2", "depth"),
        ("train pnn --data {data} --out {new} --config {data}", "not valid JSON"),
        ("predict {folder} x.png", "is not a run"),
        ("predict {cnn2} {data} --reject", "needs a gallery"),
        ("enroll {cnn2} --data {data} --out {new}", "no gallery"),
        ("enroll {pnn} --data {data} --out {cnn2}", "--overwrite"),
        ("turn {cnn2} {folder}/000_left.png --azimuth 0 --out {new}.png", "only classifies"),
        ("turn {pnn} {folder}/000_left.png --azimuth 0 --elevation 80 --out {new}.png", "one elevation"),
        ("evaluate {pnn} --data {data}", "knows none"),
        ("ablate --data {data} --out {new} --only nothing", "no variant"),
    ],
)
def test_a_mistake_ends_in_one_line_and_leaves_nothing(
    command, message, cli, cnn2_run, pnn_run, stereo_manifest, tmp_path
):
    paths = {"data": stereo_manifest, "folder": stereo_manifest.parent, "cnn2": cnn2_run, "pnn": pnn_run}
    with pytest.raises(SystemExit) as caught:
        cli(*(word.format(**paths, new=tmp_path / "new") for word in command.split()))
    assert message in caught.value.code
    assert "\n" not in caught.value.code
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_runs_config_repeats_it(cli, cnn2_run, stereo_manifest, tmp_path):
    options = ("--data", stereo_manifest, "--train-azimuth", "0:210", "--config", cnn2_run / "config.json")
    cli("train", "cnn2", *options, "--out", tmp_path / "again", "--tensorboard")
    for first, second in zip(
        *(open_run(run).model.get_weights() for run in (cnn2_run, tmp_path / "again")), strict=True
    ):
        np.testing.assert_array_equal(first, second)
    assert list((tmp_path / "again" / "tensorboard").rglob("events.*"))


def test_opening_a_run_executes_no_code_from_it(cli, cnn2_run, tmp_path):
    import keras

    run, marker = shutil.copytree(cnn2_run, tmp_path / "run"), str(tmp_path / "marker")
    hostile = keras.layers.Lambda(lambda x, path=marker: open(path, "w").close() or x, output_shape=(1,))  # noqa: PTH123, SIM115
    keras.Sequential([keras.Input((1,)), hostile]).save(run / "model.keras")
    assert zipfile.is_zipfile(run / "model.keras")
    (tmp_path / "marker").unlink(missing_ok=True)
    with pytest.raises(SystemExit, match="model.keras cannot be opened"):
        cli("predict", run, "x.png")
    assert not (tmp_path / "marker").exists()
