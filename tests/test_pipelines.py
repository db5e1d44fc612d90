import dataclasses

import numpy as np
import pytest
import trimesh

from viewgen.data import Views, read
from viewgen.data.augment import Jitter, warp
from viewgen.data.loading import prepare_views
from viewgen.data.pipelines import ordered_batches, training_batches
from viewgen.data.pose_pipelines import identity_batches
from viewgen.data.prepare import Preparation
from viewgen.data.render import render
from viewgen.data.render.rigs import Rig
from viewgen.data.shapes import cropping_maps, stretched_views

JITTER = Jitter(rotation=20, zoom=0.1, width=0.2, shear=0.2, shift=0.1, brightness=0.1)


def numbered(count):
    return Views.from_arrays(np.arange(count, dtype=np.uint8)[:, None, None], ["a"] * count)


def row_numbers(batches):
    return [np.round(255 * images["image"]).astype(int).ravel().tolist() for images, _ in batches.as_numpy_iterator()]


def test_an_epoch_has_full_batches_no_repeats_and_only_the_given_rows():
    rows = np.arange(10, 33)
    batches = row_numbers(training_batches(numbered(40), rows, ["a"], batch_size=5).take(8))
    for epoch in (batches[:4], batches[4:]):
        assert len(set(sum(epoch, []))) == 20
        assert set(sum(epoch, [])) <= set(rows)
    assert batches[:4] != batches[4:]


def test_ordered_batches_keep_the_remainder():
    assert row_numbers(ordered_batches(numbered(9), np.arange(2, 9), ["a"], batch_size=4)) == [[2, 3, 4, 5], [6, 7, 8]]


def test_a_batch_follows_from_the_seed_and_the_step():
    views = Views.from_arrays(np.random.default_rng(0).integers(0, 256, (9, 2, 8, 8, 1), np.uint8), ["a"] * 9)

    def batch(skip, **options):
        batches = training_batches(views, np.arange(9), ["a"], batch_size=4, jitter=JITTER, mirror=True, **options)
        return next(iter(batches.skip(skip)))[0]["left"].numpy()

    np.testing.assert_array_equal(batch(5), batch(0, first_step=5))
    assert not np.array_equal(batch(5), batch(5, seed=1))


def test_both_eyes_get_the_same_jitter():
    images = np.random.default_rng(0).integers(0, 256, (4, 1, 8, 8, 3), np.uint8).repeat(2, axis=1)
    views = Views.from_arrays(images, ["a"] * 4)
    eyes, _ = next(iter(training_batches(views, np.arange(4), ["a"], batch_size=4, jitter=JITTER)))
    np.testing.assert_array_equal(eyes["left"], eyes["right"])
    assert not np.isin(np.array(eyes["left"]), images / np.float32(255)).all()


def test_mirroring_keeps_the_sign_of_the_disparity():
    images = np.zeros((16, 2, 8, 8, 1), np.uint8)
    images[:, 0, :, 2] = images[:, 1, :, 1] = 255
    batches = training_batches(Views.from_arrays(images, ["a"] * 16), np.arange(16), ["a"], batch_size=16, mirror=True)
    eyes, _ = next(iter(batches))
    left, right = (np.argmax(eyes[side][:, 0, :, 0], axis=1) for side in ("left", "right"))
    assert set(left) == {2, 6}
    assert set(left - right) == {1}


@pytest.mark.parametrize("factors", [(1.4, 0.8, 1.0), (0.8, 1.0, 1.4), (-1.0, 1.0, 1.0)])
def test_a_warped_view_matches_a_render_of_the_stretched_mesh(factors, tmp_path):
    slab, post = trimesh.creation.box((2, 1, 0.3)), trimesh.creation.box((0.4, 0.4, 1.5))
    mesh = slab + post.apply_translation((0.7, 0.3, 0.7))

    def mask(name, mesh, azimuth, elevation):
        mesh.copy().apply_transform(trimesh.transformations.rotation_matrix(-np.radians(azimuth), (0, 0, 1))).export(
            tmp_path / f"{name}.stl"
        )
        render(tmp_path / f"{name}.stl", tmp_path / name, Rig(azimuths=1, elevations=(elevation,), distance=100))
        return prepare_views(read(tmp_path / name), Preparation(64, 4, crop=True)).images[0, :, :, :, 3:]

    original = mask("original", mesh, 40, 30.0)
    forward, (viewpoint,) = stretched_views(np.array([[40, 30]]), np.array([factors]))
    maps = cropping_maps(forward, original[..., 0]).astype(np.float32)
    warped = warp(original.astype(np.float32), maps, "CONSTANT").numpy() > 127
    true = mask("stretched", mesh.copy().apply_scale(factors), *viewpoint.tolist()) > 127
    assert (warped & true).sum() / (warped | true).sum() > 0.93
    assert ((original > 127) & true).sum() / ((original > 127) | true).sum() < 0.85


@pytest.mark.parametrize("mirror_invariant", [False, True])
def test_targets_show_the_same_object_from_the_stated_viewpoint_and_only_declared_data_is_mirrored(mirror_invariant):
    # Red holds the object and green the azimuth, on the left half alone.
    objects, azimuths = np.repeat([0, 1], 4), np.tile([10, 50, 90, 130], 2)
    images = np.zeros((8, 1, 4, 4, 4), np.uint8)
    images[:, 0, :, :2, 0], images[:, 0, :, :2, 1] = (objects + 1)[:, None, None], azimuths[:, None, None]
    views = Views.from_arrays(images[..., :3], objects, azimuths=azimuths, mirror_invariant=mirror_invariant)
    views = dataclasses.replace(views, images=images)
    options = {"stretches": np.ones((2, 1, 3)), "heads": 1, "angles": 1, "targets_per_image": 3, "crop": False}
    inputs, outputs = next(iter(identity_batches(views, images, np.arange(8), ["0", "1"], batch_size=8, **options)))
    turned = np.round(255 * outputs["turned"].numpy())
    mirrored = turned[:, :, 0, 0, 0] == 0
    assert mirrored.any() == mirror_invariant
    assert (mirrored == (inputs["image"].numpy()[:, :1, 0, 0] < 1e-3)).all()
    assert (turned[..., 0].max(axis=(2, 3)) == outputs["identity"].numpy() + 1).all()
    shown = turned[..., 1].max(axis=(2, 3))
    np.testing.assert_allclose(inputs["viewpoints"][..., 0], np.where(mirrored, -shown, shown), atol=1e-3)


def test_each_shape_has_its_own_colours_in_its_images_and_its_targets():
    images = np.broadcast_to(np.uint8([10, 20, 30, 255]), (32, 1, 4, 4, 4))
    views = Views.from_arrays(images[..., :3], ["a"] * 32, azimuths=np.arange(32) * 10)
    options = {"stretches": np.ones((1, 4, 3)), "heads": 1, "angles": 1, "targets_per_image": 1, "crop": False}
    views = dataclasses.replace(views, images=images)
    inputs, outputs = next(iter(identity_batches(views, images, np.arange(32), ["a"], batch_size=32, **options)))
    np.testing.assert_allclose(inputs["image"], outputs["turned"][:, 0], atol=1e-5)
    colours = np.round(255 * inputs["image"].numpy()[:, 1, 1])
    by_shape = np.unique(np.column_stack([outputs["identity"], colours]), axis=0)[:, 1:]
    assert len(by_shape) == 4
    assert by_shape[0].tolist() == [10, 20, 30, 255]
    assert len(np.unique(by_shape, axis=0)) > 1
    assert (np.sort(by_shape) == by_shape[0]).all()


def test_sharpness_undoes_the_warps_blur_and_varies_alike_in_both_eyes():
    stripes = 128 + 60 * np.sin(np.arange(48) * np.pi / 3)
    images = np.broadcast_to(stripes.round().astype(np.uint8)[:, None], (256, 2, 48, 48, 1))
    views, jitter = Views.from_arrays(images, ["a"] * 256), Jitter(shift=0.05)

    def contrasts(sharpness):
        batches = training_batches(views, np.arange(256), ["a"], batch_size=256, jitter=jitter, sharpness=sharpness)
        eyes, _ = next(iter(batches))
        np.testing.assert_array_equal(eyes["left"], eyes["right"])
        return 255 * np.std(eyes["left"][:, 0, 6:42, 0], axis=1) / stripes.std()

    blurred, varied = contrasts(0), contrasts(0.5)
    assert blurred.mean() < 0.93
    assert varied.mean() == pytest.approx(1, abs=0.03)
    assert np.quantile(varied, 0.1) < 0.85 < 1.15 < np.quantile(varied, 0.9)
