import dataclasses
import json
from unittest import mock

import numpy as np
import pytest
from helpers import FEW_VIEW, SECTOR, erased, fitted, largest_difference, tiny_cnn2, tiny_pnn, write_manifest
from PIL import Image

from viewgen import using
from viewgen.data import SplitRule, Views, read, split_views
from viewgen.data.coverage import known_viewpoints
from viewgen.data.prepare import Preparation
from viewgen.data.splits import NO_ROWS, Split
from viewgen.data.training_data import load_for_training
from viewgen.errors import ViewgenError
from viewgen.experiment import train
from viewgen.recipes import cnn2, pnn
from viewgen.training import Schedule, Stages


def test_cnn2_depends_on_the_seed_and_not_on_the_test_views(stereo_views):
    def weights(views, **changes):
        return fitted(cnn2.RECIPE, tiny_cnn2(**changes), views, SECTOR).model.get_weights()

    first = weights(stereo_views)
    assert largest_difference(first, weights(erased(stereo_views, split_views(stereo_views, SECTOR).test))) == 0
    assert largest_difference(first, weights(stereo_views, seed=1)) > 0


@pytest.mark.parametrize("changes", [{}, {"network": "paper", "size": 16, "classifier_steps": 3, "baseline": True}])
def test_the_other_views_of_limited_objects_reach_no_stage(toy_views, changes):
    blind = erased(toy_views, split_views(toy_views, FEW_VIEW).test)
    first, second = (fitted(pnn.RECIPE, tiny_pnn(**changes), views, FEW_VIEW) for views in (toy_views, blind))
    assert largest_difference(first.model.get_weights(), second.model.get_weights()) == 0
    if changes:
        assert largest_difference(first.baseline.get_weights(), second.baseline.get_weights()) == 0


def test_the_papers_second_stage_changes_only_the_classifier(toy_views):
    paper = {"network": "paper", "size": 16, "epochs": 1}
    short, long = (fitted(pnn.RECIPE, tiny_pnn(**paper, classifier_steps=n), toy_views, FEW_VIEW).model for n in (1, 3))
    for part in ("image_encoder", "transformation_encoder", "fusion", "decoder", "classifier"):
        difference = largest_difference(short.get_layer(part).get_weights(), long.get_layer(part).get_weights())
        assert (difference > 0) == (part == "classifier")
    assert known_viewpoints(toy_views, split_views(toy_views, FEW_VIEW).train)[:, 0].tolist() == [30, 120, 210, 300]


@pytest.mark.parametrize(
    ("examples", "expected"), [(12, (12, 1, 400)), (16_200, (64, 253, 8)), (200_000, (64, 3125, 3))]
)
def test_the_schedule_adapts_to_the_data(examples, expected):
    assert Schedule.fitted(examples, 64, None, 12, (400, 2000)) == Schedule(*expected)
    assert Schedule.fitted(examples, 64, 7, 12, (400, 2000)).epochs == 7


@pytest.mark.parametrize(
    ("before", "after"), [((50, 16), (50, 16)), ((506, 6), (533, 3)), ((1012, 3), (800, 2)), ((5000, 3), (5000, 1))]
)
def test_a_cut_schedule_keeps_to_its_steps_unless_views_would_go_unseen(before, after):
    assert Schedule(16, *before).cut_to(1600) == Schedule(16, *after)


@pytest.mark.parametrize(("strict_steps", "epochs", "steps"), [(True, None, 7), (False, None, 15), (True, 2, 10)])
def test_strict_steps_hold_unless_the_epochs_are_given(stereo_views, strict_steps, epochs, steps):
    config = tiny_cnn2(batch_size=4, epochs=epochs, steps=(1, 7), strict_steps=strict_steps)
    split, stages = Split(np.arange(20) * 3, NO_ROWS, NO_ROWS, ""), Stages()
    data = dataclasses.replace(load_for_training(stereo_views, SECTOR, config.preparation, 2), split=split)
    cnn2.fit_network(config, data, stages)
    assert stages.begun["training"].model.optimizer.iterations.numpy() == steps


def test_the_learning_curve_samples_the_validation_views(stereo_views, monkeypatch):
    monkeypatch.setattr(cnn2, "VALIDATED_PER_EPOCH", 7)
    monkeypatch.setattr(cnn2, "ordered_batches", batches := mock.Mock(wraps=cnn2.ordered_batches))
    config, stages = tiny_cnn2(epochs=1), Stages()
    split = Split(np.arange(20) * 3, np.arange(20) * 3 + 1, NO_ROWS, "")
    data = dataclasses.replace(load_for_training(stereo_views, SECTOR, config.preparation, 2), split=split)
    cnn2.fit_network(config, data, stages)
    assert len(set(batches.call_args.args[1]) & set(split.validation)) == len(batches.call_args.args[1]) == 7
    assert "val_accuracy" in stages.begun["training"].history[0]


def test_photos_without_angles_tell_mirror_images_apart_and_all_go_into_the_model(tmp_path):
    random = np.random.default_rng(0)
    for label in ("left part", "right part"):
        (tmp_path / "photos" / label).mkdir(parents=True)
        for number in range(6):
            image, (top, left) = np.full((60, 80, 3), (30, 90, 30), np.uint8), random.integers(5, 20, 2)
            image[top : top + 30, left : left + 8] = image[top + 22 : top + 30, left : left + 24] = 220
            Image.fromarray(image if label == "left part" else image[:, ::-1]).save(
                tmp_path / "photos" / label / f"{number}.png"
            )
    run = train(pnn.RECIPE, tmp_path / "photos", tmp_path / "run", tiny_pnn(epochs=60))
    assert (run.metrics["accuracy"], run.metrics["test_views"], run.metrics["reconstruction_mse"]) == (1, 2, None)
    assert run.model.get_layer("gallery").views.numpy().tolist() == [6, 6]
    with pytest.raises(ViewgenError, match="no azimuths"):
        using.turn(run, read(tmp_path / "photos")[:1], [0])


def test_cnn2_pairs_a_turntable_in_colour_and_trains_again_on_all_views(toy_views, tmp_path, capsys):
    run = train(cnn2.RECIPE, toy_views, tmp_path / "run", tiny_cnn2(), mirror=True)
    assert (run.metrics["train_views"], run.metrics["test_views"], run.preparation.channels) == (90, 10, 3)
    assert "Training again on all views" in capsys.readouterr().err
    # Scoring the saved model on views that it has learnt would flatter it.
    assert using.evaluate(run, toy_views) == json.loads((tmp_path / "run" / "metrics.json").read_text())
    flattered = using.evaluate(run, toy_views, SECTOR)
    assert (flattered["test_views"], flattered["learnt_test_views"]) == (30, 30)


def test_all_problems_come_at_once_before_training(stereo_views, tmp_path):
    manifest = write_manifest(stereo_views[:6], tmp_path)
    (tmp_path / "000_left.png").write_bytes(b"not an image")
    (tmp_path / "001_right.png").unlink()
    Image.new("L", (5, 5)).save(tmp_path / "002_right.png")
    with pytest.raises(ViewgenError) as caught:
        train(cnn2.RECIPE, manifest, tmp_path / "run", split=SplitRule(train_azimuth=(200, 210)))
    for expected in ("only the class", "No view is left to train", "000_left.png", "001_right.png", "002_right.png"):
        assert expected in str(caught.value)
    assert not (tmp_path / "run").exists()


def test_one_file_on_both_sides_is_an_error_and_a_symmetric_object_is_not(tmp_path):
    for name in "abc":
        Image.new("L", (8, 8)).save(tmp_path / f"{name}.png")

    def load(tested, azimuth):
        rows = f"a.png,a,0,train\nb.png,b,0,train\n{tested},a,{azimuth},test\n"
        (tmp_path / "views.csv").write_text("image,label,azimuth,split\n" + rows)
        return load_for_training(read(tmp_path), SplitRule(), Preparation(8, 3), eyes=1)

    assert load("c.png", 180).preparation.channels == 1
    with pytest.raises(ViewgenError, match="a.png is among the train and the test views"):
        load(f"../{tmp_path.name}/a.png", 180)
    with pytest.raises(ViewgenError, match="c.png is held out, but is a copy of the training view .*a.png"):
        load("c.png", 0)


def test_a_duplicated_photo_is_not_held_out(tmp_path):
    for label, greys in (("cup", (0, 50, 0)), ("mug", (100, 150, 200))):
        (tmp_path / label).mkdir()
        for number, grey in enumerate(greys):
            Image.new("L", (8, 8), grey).save(tmp_path / label / f"{number}.png")
    data = load_for_training(read(tmp_path), SplitRule(), Preparation(8, 1), eyes=1)
    assert data.views.labels[data.split.test].tolist() == ["mug"]


def test_what_was_found_is_said_before_training(stereo_views, capsys):
    load_for_training(dataclasses.replace(stereo_views, skipped={".txt": 2}), SECTOR, Preparation(8, 1), eyes=2)
    said = capsys.readouterr().err
    for expected in ("72 stereo pairs of 3 objects", "12 azimuths", "2 .txt", "48 views train and 24 test"):
        assert expected in said


@pytest.mark.parametrize(
    ("images", "columns", "message"),
    [
        (np.zeros((2, 4, 4)), {}, "uint8"),
        (np.zeros((2, 3, 4, 4), np.uint8), {}, "1 or 3 channels"),
        (np.zeros((2, 4, 4), np.uint8), {"azimuths": [1]}, "one for each"),
    ],
)
def test_bad_arrays_are_named(images, columns, message):
    with pytest.raises(ViewgenError, match=message):
        Views.from_arrays(images, **columns)
