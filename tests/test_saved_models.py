"""The runs in `saved_models/`. Opening them also guards the run format."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from viewgen import using
from viewgen.data import read
from viewgen.data.loading import prepare_views
from viewgen.data.pipelines import named_eyes
from viewgen.data.render import render
from viewgen.data.render.rigs import RIGS
from viewgen.data.render.toys import write_toys
from viewgen.runs import open_run

SHIPPED = Path(__file__).parents[1] / "saved_models"


@pytest.fixture(scope="module")
def meshes(tmp_path_factory):
    write_toys(folder := tmp_path_factory.mktemp("meshes"), instances=6)
    return folder


@pytest.fixture(scope="module")
def chairs(meshes, tmp_path_factory):
    render(
        meshes / "chair", folder := tmp_path_factory.mktemp("chairs"), dataclasses.replace(RIGS["chairs"], grey=True)
    )
    return folder


def test_they_are_small_and_hold_no_pictures_and_no_paths_of_a_machine():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 25e6
    assert not {path.suffix for path in files} & {".png", ".html", ".jpg"}
    for config in SHIPPED.glob("*/config.json"):
        assert not Path(json.loads(config.read_text())["data"]["source"]).is_absolute()


@pytest.mark.parametrize("name", ["cnn2-smallnorb", "pnn-chairs"])
def test_the_serving_layout_answers_as_the_run_does_and_as_its_card_says(name, stereo_views):
    run = open_run(SHIPPED / name)
    views = stereo_views[::7].first_eyes(run.eyes)
    served = tf.saved_model.load(SHIPPED / name / "1").signatures["serving_default"]
    probabilities = served(**named_eyes(list(views.images.swapaxes(0, 1))))["probabilities"]
    expected = [prediction.probabilities[0] for prediction in using.predict(run, views)]
    np.testing.assert_allclose(np.max(probabilities, axis=1), expected, atol=1e-4)
    assert f"{run.metrics['accuracy']:.1%}" in (SHIPPED / name / "README.md").read_text(encoding="utf-8")


def test_the_pnn_enrols_chairs_that_it_never_saw_from_three_views(cli, chairs, tmp_path):
    few = ("--split", "few-view", "--full-objects", 0, "--known-views", "3,13,23")
    said = cli("enroll", SHIPPED / "pnn-chairs", "--data", chairs, *few, "--out", tmp_path / "more")
    assert "815 classes, 6 of them new" in said
    assert json.loads((tmp_path / "more" / "metrics.json").read_text())["accuracy"] > 0.85


def test_reject_answers_unknown_beyond_the_threshold(cli, chairs, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)).save(tmp_path / "noise.png")
    cli("enroll", SHIPPED / "pnn-chairs", "--data", chairs, "--out", tmp_path / "more")
    views = read(chairs)
    rows = json.loads(cli("predict", tmp_path / "more", tmp_path / "noise.png", views.names[3], "--reject", "--json"))
    assert [(row["label"], row["known"]) for row in rows] == [("unknown", False), (views.labels[3], True)]


def test_the_pnn_turns_a_new_chair_towards_the_side_that_is_asked_for(chairs):
    run, views = open_run(SHIPPED / "pnn-chairs"), read(chairs)[:31]
    sides = np.array([8, 23])
    true = prepare_views(views[sides], run.preparation).pixels[:, 0, ..., :3]
    drawn = np.array(using.turn(run, views[3:4], views.azimuths[sides]), float)
    errors = np.square(drawn[:, None] - true).mean(axis=(2, 3, 4))
    assert (np.diag(errors) < 0.8 * np.diag(errors[::-1])).all()
