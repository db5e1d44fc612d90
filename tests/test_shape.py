"""From two eyes to points in space, against scenes whose geometry is known."""

import numpy as np
import pytest
from helpers import SECTOR, erased, fitted, largest_difference, tiny_cnn2

from viewgen import models
from viewgen.data import split_views
from viewgen.data.clouds import MOST_DEPTH_PER_DISPARITY, Clouds, Tumble, cloud_batches, depth_per_disparity
from viewgen.data.loading import prepare_views
from viewgen.inference import answer
from viewgen.layers import PointCloud, PointProjection, Standardize, StereoDisparity
from viewgen.recipes import cnn2
from viewgen.runs import open_run

SIDE = 48
ROWS, COLUMNS = np.indices((SIDE, SIDE), np.float32)


def dotted_dome(height, apart=0.0, drop=0.0, zoom=0.0, roll=0.0, seed=0):
    """Two eyes' images of dots on a dome that bulges towards them, and each pixel's disparity."""

    def disparity(rows, columns):
        return apart - height * np.exp(-((rows - 24) ** 2 + (columns - 24) ** 2) / 120)

    random = np.random.default_rng(seed)
    rows, columns = random.uniform(11, 37, (2, 150, 1, 1))
    shades = random.uniform(-0.2, 0.2, (150, 1, 1))

    def eye(half):
        down = drop + zoom * (rows - 24) + roll * (columns - 24)
        across = disparity(rows, columns) + zoom * (columns - 24) - roll * (rows - 24)
        squares = (ROWS - rows - half * down) ** 2 + (COLUMNS - columns - half * across) ** 2
        return 0.5 + (shades * np.exp(-squares / 3)).sum(axis=0)

    return np.array([eye(-0.5), eye(0.5)], np.float32)[:, None, ..., None], disparity(ROWS, COLUMNS)


def matched(eyes, layer=None):
    return np.moveaxis((layer or StereoDisparity())([Standardize()(eye) for eye in eyes])[0], -1, 0)


def cloud_model(eyes):
    return models.point_cloud({"left": eyes[0], "right": eyes[1]})


@pytest.mark.parametrize(("height", "apart", "drop"), [(0, 0, 0), (2, 0, 0), (2, 1, 0.7), (-3, -9, -4), (1, 12, 0)])
def test_disparities_are_found_to_a_fraction_of_a_pixel_on_an_uncalibrated_rig(height, apart, drop):
    eyes, truth = dotted_dome(height, apart, drop)
    eyes[1] = 0.7 * eyes[1] + 0.1
    disparity, trust = matched(eyes)
    assert np.average(np.abs(disparity - truth), weights=trust * (trust > 0.5)) < 0.2
    assert trust[14:34, 14:34].mean() > 0.7 > 0.05 > trust[:3].max()


def test_a_rig_whose_right_eye_is_larger_and_turned_is_calibrated_from_its_pairs():
    pairs = np.concatenate([dotted_dome(seed / 4, zoom=0.04, roll=-0.03, seed=seed)[0] for seed in range(8)], axis=1)
    layer = next(layer for layer in cloud_model(pairs).layers if isinstance(layer, StereoDisparity))
    np.testing.assert_allclose(layer.misalignment, [0.04, -0.03], atol=0.008)
    eyes, truth = dotted_dome(2, zoom=0.04, roll=-0.03, seed=9)
    calibrated, plain = (np.abs(matched(eyes, each)[0] - truth)[13:35, 13:35].mean() for each in (layer, None))
    assert calibrated < 0.15 < 0.25 < plain


def test_a_mirrored_pair_gives_the_mirrored_map_and_swapped_eyes_the_opposite_depth():
    eyes, _ = dotted_dome(2, 1, 0.5)
    disparity, trust = matched(eyes)
    np.testing.assert_allclose(matched(eyes[::-1, :, :, ::-1])[..., ::-1], [disparity, trust], atol=0.01)
    np.testing.assert_allclose(matched(eyes[::-1]), [-disparity, trust], atol=0.01)


@pytest.mark.parametrize("side", [8, 50, 144])
def test_blank_and_unrelated_eyes_still_give_probabilities(side):
    eyes = np.random.default_rng(0).random((2, 3, side, side, 3), np.float32)
    eyes[:, 0] = eyes[0, 1] = 1
    to_cloud = cloud_model(eyes)
    model = models.by_shape(to_cloud, models.cloud_cnn(3, to_cloud.output.shape[1], width=4), 50.0, mirror=True)
    np.testing.assert_allclose(np.sum(model(list(eyes)), axis=1), 1, atol=1e-5)


def test_a_cloud_holds_the_trusted_places_round_their_centre():
    disparities = np.zeros((1, 4, 8, 2), np.float32)
    disparities[0, 0, 1], disparities[0, 2, 7], disparities[0, 3, 3] = (4, 0.75), (0, 0.25), (9, 0.1)
    expected = [[-1.5 / 8, -0.5 / 8, 1 / 8, 0.75], [4.5 / 8, 1.5 / 8, -3 / 8, 0.25]]
    cloud = PointCloud(3)(disparities)[0]
    np.testing.assert_allclose(cloud[:2], expected, atol=1e-5)
    assert cloud[2, 3] == 0


def test_a_point_is_shared_among_its_nearest_pixels_and_depths_are_averaged():
    points = np.array([[[0.5, -1.25, 2, 1], [0.5, -1.5, -1, 0.75], [9, 0, 5, 1]]], np.float32)
    expected = np.zeros((4, 4, 2))
    expected[0, 2], expected[1, 2] = np.array([1.5, 0.75 * 2 - 0.75]) / 2, np.array([0.25, 0.25 * 2]) / 0.75
    np.testing.assert_allclose(PointProjection(4, extent=4)(points)[0], expected, atol=1e-6)


def test_a_turn_is_rigid_and_keeps_an_upright_pole_as_it_is_seen_from_above():
    # From 30° above, a pole's top lies higher in the image than its foot, and nearer.
    top = [0, -np.cos(np.radians(30)), -np.sin(np.radians(30)), 1]
    clouds = np.tile(np.array([top, [1, 0, 0, 0.5]], np.float32), (500, 1, 1))
    turned = Tumble(azimuth=20).apply(clouds, np.full(500, 30.0), np.random.default_rng(0))
    np.testing.assert_allclose(turned[:, 0], clouds[:, 0], atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(turned[:, 1, :3], axis=1), 1, atol=1e-6)
    assert np.sqrt(np.mean(np.degrees(np.arccos(turned[:, 1, 0].clip(max=1))) ** 2)) == pytest.approx(20, abs=2)
    np.testing.assert_allclose(
        Tumble().apply(clouds, np.full(500, np.nan), np.random.default_rng(0)), clouds, atol=1e-6
    )


def test_depth_does_not_depend_on_the_baseline():
    pairs = (list(dotted_dome(height)[0]) for height in (1, 3, 0))
    narrow, wide, none = (depth_per_disparity(np.array(cloud_model(eyes)(eyes))) for eyes in pairs)
    assert narrow / wide == pytest.approx(3, rel=0.1)
    assert none == MOST_DEPTH_PER_DISPARITY


def test_batches_follow_the_step_keep_their_labels_and_leave_the_clouds_alone():
    clouds = np.ones((8, 2, 4), np.float32) * np.arange(8, dtype=np.float32)[:, None, None]
    before, labels = clouds.copy(), np.array(list("abcdefgh"))
    measured = Clouds(clouds, np.zeros((8, 1, 3)), np.full(8, np.nan), 1.0)
    options = {"batch_size": 4, "tumble": Tumble(azimuth=30, ripple=0.1), "mirror": True}
    whole, resumed = (cloud_batches(measured, labels, list(labels), first_step=step, **options) for step in (0, 2))
    (points, targets), (again, _) = list(whole.take(3))[2], next(iter(resumed))
    np.testing.assert_array_equal(points, again)
    np.testing.assert_array_equal(points[:, 0, 3], np.argmax(targets, axis=1))
    np.testing.assert_array_equal(clouds, before)


def test_networks_in_agreement_give_the_weighted_mean_of_their_probabilities():
    large, small = (models.fast_cnn2(3, (side, side, 1), width=4) for side in (SIDE, SIDE // 3))
    classifier, random = models.cloud_cnn(3, width=4), np.random.default_rng(0)
    for network in (large, small, classifier):
        network.layers[-1].kernel.assign(random.normal(0, 30, network.layers[-1].kernel.shape))
    eyes, _ = dotted_dome(2)
    to_cloud = cloud_model(eyes)
    cloud = np.array(to_cloud(list(eyes)))
    shape = (classifier(cloud * (1, 1, 5, 1)) + classifier(cloud * (-1, 1, 5, 1))) / 2
    reduced = list(eyes.reshape(2, 1, 16, 3, 16, 3, 1).mean(axis=(3, 5)))
    together = models.in_agreement([large, models.by_shape(to_cloud, classifier, 5.0, mirror=True), small], [5, 3, 2])
    expected = 0.5 * large(list(eyes)) + 0.3 * shape + 0.2 * small(reduced)
    np.testing.assert_allclose(together(list(eyes)), expected, atol=1e-3)


def test_the_shape_network_learns_on_its_own_and_never_from_test_views(shape_run, stereo_views):
    run, split = open_run(shape_run), split_views(stereo_views, SECTOR)
    prepared = prepare_views(stereo_views, run.preparation)
    assert answer(run.model.get_layer("by_shape"), run.classes, prepared, split.test).accuracy > 0.9
    config = tiny_cnn2(epochs=1, with_shape=True, tumble=Tumble(azimuth=30))
    first, second = (
        fitted(cnn2.RECIPE, config, views, SECTOR).model for views in (stereo_views, erased(stereo_views, split.test))
    )
    assert largest_difference(first.get_weights(), second.get_weights()) == 0
    eyes = list(np.random.default_rng(0).random((2, 3, *first.inputs[0].shape[1:]), np.float32))
    np.testing.assert_array_equal(first(eyes), second(eyes))
