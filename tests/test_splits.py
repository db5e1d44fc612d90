import itertools

import numpy as np
import pytest

from viewgen.data import SplitRule, Views, split_views
from viewgen.data.stereo import pair_neighbours
from viewgen.errors import ViewgenError


def grid(instances, azimuths, elevations=(30,), **columns):
    names, azimuth, elevation = zip(*itertools.product(instances, azimuths, elevations), strict=True)
    # Each image holds its row number.
    images = np.arange(len(names)).astype(np.uint8)[:, None, None]
    columns = {"labels": names} | {name: [of(instance) for instance in names] for name, of in columns.items()}
    return Views.from_arrays(images, instances=names, azimuths=azimuth, elevations=elevation, **columns)


@pytest.fixture(scope="module")
def smallnorb():
    instances = [f"{kind}{number}" for kind in "abcde" for number in range(10)] * 6
    halves = {"labels": lambda name: name[0], "parts": lambda name: "train" if name[1] < "5" else "test"}
    return grid(instances, range(0, 360, 20), range(30, 75, 5), **halves)


def values(column, rows):
    return set(column[rows].tolist())


@pytest.mark.parametrize(
    ("name", "counts", "same_objects"),
    [
        ("cnn2", (16_200, 0, 32_400), True),
        ("cnn2-narrow", (10_800, 5_400, 32_400), True),
        ("novel-azimuth", (8_100, 0, 16_200), False),
        ("novel-elevation", (8_100, 0, 16_200), False),
        ("standard", (24_300, 0, 24_300), False),
    ],
)
def test_smallnorb_splits_have_the_published_sizes_and_validate_as_they_test(smallnorb, name, counts, same_objects):
    split = split_views(smallnorb, SplitRule(name))
    assert (len(split.train), len(split.validation), len(split.test)) == counts
    validation = split_views(smallnorb, SplitRule(name, validate=True))
    assert not set(split.test) & {*split.train, *split.validation, *validation.train, *validation.test}
    for each in (split, validation):
        assert bool(values(smallnorb.instances, each.train) & values(smallnorb.instances, each.test)) == same_objects
        seen, tested = (set(map(tuple, smallnorb.viewpoints[rows])) for rows in (each.train, each.test))
        assert bool(seen & tested) == (name == "standard")


def test_validation_takes_the_outermost_azimuths_round_the_circle(smallnorb):
    split = split_views(smallnorb, SplitRule("novel-azimuth", validate=True))
    assert values(smallnorb.azimuths, split.test) == {300, 40}


def test_modelnet2d_has_the_published_sizes():
    split = split_views(grid(map(str, range(75)), range(0, 360, 5), range(30, 75, 5)), SplitRule("modelnet2d"))
    assert (len(split.train), len(split.validation), len(split.test)) == (10_800, 5_400, 32_400)


def test_few_view_limits_the_last_objects_at_every_elevation():
    views = grid("fedcba", range(0, 360, 60), (20, 30))
    split = split_views(views, SplitRule("few-view", 5, (1, 4)))
    assert values(views.instances, split.test) == {"f"}
    assert values(views.azimuths, split.test) == {0, 120, 180, 300}
    assert len(split.test) == 8
    validation = split_views(views, SplitRule("few-view", 5, (1, 4), validate=True))
    assert values(views.instances, validation.test) == {"e"}
    assert values(views.azimuths, validation.test) == {0, 120, 180, 300}


@pytest.mark.parametrize("span", [(-30, 30), (330, 30), (330, 390)])
def test_an_azimuth_range_goes_through_zero(span):
    views = grid("ab", range(0, 360, 30))
    assert values(views.azimuths, split_views(views, SplitRule(train_azimuth=span)).train) == {330, 0, 30}


def test_without_a_rule_viewpoints_then_objects_then_files_are_held_out():
    posed = grid("ab", range(0, 360, 36))
    assert values(posed.azimuths, split_views(posed, SplitRule()).test) == {288, 324}
    images = np.zeros((12, 1, 1), np.uint8)
    objects = Views.from_arrays(images, list("aaaaaabbbbbb"), instances=list("112233445566"))
    assert split_views(objects, SplitRule()).test.tolist() == [4, 5, 10, 11]
    files = split_views(Views.from_arrays(images, list("aaaaaabbbbbc")), SplitRule())
    assert files.test.tolist() == [5, 10]
    assert files.automatic


def test_the_datas_own_parts_decide_even_without_test_rows():
    split = split_views(grid("ab", (0, 90), parts=lambda name: "train"), SplitRule())
    assert (len(split.train), len(split.test), split.automatic) == (4, 0, False)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"train_azimuth": (1, 2)}, "No view is left to train"),
        ({"train_azimuth": (0, 360)}, "No view is left to test"),
        ({"name": "few-view", "full_objects": 0, "known_views": (90,)}, "not degrees"),
        ({"name": "few-view", "full_objects": 2, "known_views": (0,)}, "give fewer"),
        ({"name": "few-view"}, "needs --full-objects"),
        ({"name": "standard"}, "testing half"),
        ({"known_views": (1,)}, "add --split few-view"),
    ],
)
def test_a_split_that_cannot_work_says_why(rule, message):
    with pytest.raises(ViewgenError, match=message):
        split_views(grid("ab", (0, 90)), SplitRule(**rule))


def test_neighbours_are_paired_within_each_part():
    views = grid("ab", range(0, 360, 30), (20, 40))
    split = split_views(views, SplitRule(train_azimuth=(300, 60)))
    paired, pairs = pair_neighbours(views, split)
    assert (len(pairs.train), len(pairs.test)) == (4 * 4, 4 * 6)
    for part in ("train", "test"):
        left, right = paired.images[getattr(pairs, part)].reshape(-1, 2).T
        assert {*left, *right} <= set(getattr(split, part))
        assert (views.instances[left] == views.instances[right]).all()
        assert ((views.viewpoints[right] - views.viewpoints[left]) % 360 == (30, 0)).all()


def test_distant_views_are_not_paired():
    views = grid("ab", range(0, 360, 30))
    with pytest.raises(ViewgenError, match="neighbouring"):
        pair_neighbours(views, split_views(views, SplitRule("few-view", 0, (0, 6))))
