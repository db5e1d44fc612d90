"""The objects of no kind on which preset `best` also trains."""

import numpy as np

from viewgen.data.pose_pipelines import identity_batches, with_abstract
from viewgen.data.prepare import Preparation
from viewgen.data.render.abstract import VIEWS, abstract_views
from viewgen.data.scenes import Clutter
from viewgen.data.training_data import abstract_data


def test_they_follow_the_seed_differ_from_each_other_and_fit_the_frame():
    first, again, other = (abstract_views(14, 32, seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.pixels, again.pixels)
    assert len(np.unique(np.concatenate([first.pixels, other.pixels]), axis=0)) == 2 * 14 * VIEWS
    masks = first.masks[:, 0, ..., 0] > 0
    assert masks.any(axis=(1, 2)).all()
    assert (first.pixels[:, 0, ..., 0][masks] < 255).all()
    assert not masks[:, [0, 0, -1, -1], [0, -1, 0, -1]].any()


def test_in_a_batch_they_have_identities_of_their_own_and_no_drawing_that_counts():
    def batches(objects, batch_size, angles):
        data = abstract_data(objects, Preparation(16, 4, crop=True, keep_background=True), seed=objects)
        options = {"stretches": np.ones((objects, 1, 3)), "heads": 2, "crop": True, "clutter": Clutter(), "map_side": 2}
        arguments = data.views, data.targets, data.split.train, data.classes
        return identity_batches(*arguments, batch_size=batch_size, angles=angles, **options)

    own, added = batches(3, 8, angles=1), batches(2, 4, angles=0)
    (own_inputs, own_outputs), (added_inputs, added_outputs) = next(iter(own)), next(iter(added))
    inputs, outputs, weights = next(iter(with_abstract(own, added, 3)))
    np.testing.assert_array_equal(inputs["image"], [*own_inputs["image"], *added_inputs["image"]])
    np.testing.assert_array_equal(outputs["identity"], [*own_outputs["identity"], *added_outputs["identity"] + 3])
    assert np.ravel(weights["turned"]).tolist() == [1] * 8 + [0] * 4
    assert np.all(weights["identity"])
