"""Objects in scenes: the pipeline that pastes them, and the pooling that finds them."""

import dataclasses

import numpy as np
import pytest
import trimesh

from viewgen.data import Views, read
from viewgen.data.augment import Jitter
from viewgen.data.loading import prepare_targets, prepare_views
from viewgen.data.pose_pipelines import identity_batches
from viewgen.data.prepare import Preparation
from viewgen.data.render import render
from viewgen.data.render.rigs import Rig
from viewgen.data.scenes import Clutter
from viewgen.layers import ObjectPooling

KEEPING = Preparation(32, 4, crop=True, keep_background=True)
RED = (200, 0, 0)
RANDOM = np.random.default_rng(0)


def first_batch(views, step=0, **options):
    usual = {"stretches": np.ones((1, 1, 3)), "heads": 1, "angles": 0, "targets_per_image": 1, "crop": True}
    rows = np.arange(len(views))
    batches = identity_batches(
        views, views.pixels, rows, views.classes, batch_size=len(views), first_step=step, **usual | options
    )
    return [{name: tensor.numpy() for name, tensor in part.items()} for part in next(iter(batches))]


@pytest.fixture(scope="module")
def squares():
    images = np.zeros((64, 48, 48, 3), np.uint8)
    images[:, 10:30, 14:34] = RED
    return prepare_views(Views.from_arrays(images, ["a"] * 64, azimuths=np.arange(64)), KEEPING)


def test_a_scene_shows_the_object_where_its_mask_says_and_the_decoder_gets_it_on_white(squares):
    inputs, outputs = first_batch(squares, clutter=Clutter(share=1, hidden=0, jitter=Jitter()), map_side=4, angles=1)
    colour, mask = inputs["image"][..., :3], inputs["image"][..., 3]
    assert np.abs(255 * colour[mask > 0.999] - RED).max() < 2
    np.testing.assert_allclose(outputs["object"][..., 0], mask.reshape(-1, 4, 8, 4, 8).mean(axis=(2, 4)), atol=1e-5)
    sides, centres = np.sqrt(mask.mean(axis=(1, 2))), mask.sum(axis=1) @ np.arange(32) / mask.sum(axis=(1, 2))
    assert 0.35 < sides.min() < 0.5
    assert sides.max() > 0.85
    assert np.ptp(centres) > 10
    assert (
        np.median(
            [image[empty].std(axis=0).mean() for image, empty in zip(colour, mask == 0, strict=True) if empty.any()]
        )
        > 0.03
    )
    np.testing.assert_allclose(outputs["turned"][:, 0, 0, 0], [[1, 1, 1, 0]] * 64, atol=0.01)


def test_hidden_parts_leave_the_mask_and_unpasted_images_stay_as_they_are(squares):
    def visible(**clutter):
        return first_batch(squares, clutter=Clutter(smallest=1, **clutter), map_side=2)[0]["image"]

    assert visible(share=1, hidden=1)[..., 3].mean() < visible(share=1, hidden=0)[..., 3].mean() - 0.05
    np.testing.assert_allclose(255 * visible(share=0), squares.pixels[:, 0], atol=0.01)


def test_scenes_follow_from_the_seed_and_the_step(squares):
    first, again, later = (first_batch(squares, step, clutter=Clutter(), map_side=2)[0]["image"] for step in (3, 3, 4))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, later)


def test_a_scene_is_prepared_whole_and_its_own_mask_cuts_out_its_object():
    scene, mask = RANDOM.integers(0, 256, (1, 32, 32, 3), np.uint8), np.zeros((1, 32, 32), np.uint8)
    scene[0, 4:14, 20:30], mask[0, 4:14, 20:30] = RED, 255
    views = Views.from_arrays(scene, masks=mask)
    prepared = prepare_views(views, KEEPING)
    np.testing.assert_array_equal(prepared.pixels[:, 0, ..., :3], scene)
    assert (prepare_targets(views, prepared, KEEPING)[0, 0, 4:-4, 4:-4] == (*RED, 255)).all()


def test_targets_of_rolled_views_stand_upright(tmp_path):
    trimesh.creation.cone(0.5, 2).export(tmp_path / "cone.stl")

    def prepared(name, roll):
        render(tmp_path / "cone.stl", tmp_path / name, Rig(azimuths=8, size=64, roll=roll))
        return prepare_views(read(tmp_path / name), dataclasses.replace(KEEPING, keep_background=False))

    upright = prepared("upright", 0).pixels[0, 0, ..., 3] / 255
    inputs, outputs = first_batch(prepared("rolled", 180), angles=1)
    assert np.abs(outputs["turned"][:, 0, ..., 3] - upright).mean(axis=(1, 2)).max() < 0.04
    assert np.abs(inputs["image"][..., 3] - upright).mean() > 0.1


def pooled(features, inside, cells):
    return ObjectPooling(cells)([np.float32(features)[None], np.float32(60 * inside - 30)[None, ..., None]]).numpy()[0]


def test_one_cell_is_the_mean_weighted_by_the_probability_and_so_is_the_mean_of_many():
    features, logits = RANDOM.random((2, 5, 7, 3), np.float32), RANDOM.normal(size=(2, 5, 7, 1)).astype(np.float32)
    weights = 1 / (1 + np.exp(-logits))
    expected = (weights * features).sum(axis=(1, 2)) / weights.sum(axis=(1, 2))
    for cells in (1, 3):
        np.testing.assert_allclose(np.mean(ObjectPooling(cells)([features, logits]), axis=1), expected, atol=1e-5)


def test_the_cells_follow_the_object_and_ignore_the_background():
    def scene(top, left, side):
        features, inside = RANDOM.random((24, 24, 2)), np.zeros((24, 24))
        # Each place of the object holds its own row and column within the object.
        features[top : top + side, left : left + side] = (np.indices((side, side)).transpose(1, 2, 0) + 0.5) / side
        inside[top : top + side, left : left + side] = 1
        return pooled(features, inside, cells=2)

    first = scene(1, 2, 8)
    np.testing.assert_allclose(scene(14, 9, 8), first, atol=1e-5)
    np.testing.assert_allclose(scene(3, 5, 16), first, atol=0.01)
    assert (first > 0.5).tolist() == [[False, False], [False, True], [True, False], [True, True]]
