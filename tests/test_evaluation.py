import numpy as np
import pytest

from viewgen.data import Views
from viewgen.evaluation import Answers


def answers(truths, labels, **columns):
    views = Views.from_arrays(np.zeros((len(truths), 1, 1), np.uint8), list(truths), **columns)
    return Answers(views, np.arange(len(truths)), np.array(list(labels)), np.linspace(0.5, 1, len(truths)))


def test_the_interval_is_wilsons():
    assert answers("a" * 10, "a" * 8 + "bb").interval == pytest.approx([0.4902, 0.9433], abs=1e-4)
    assert answers("a" * 10, "a" * 10).interval == pytest.approx([0.7225, 1], abs=1e-4)


def test_figures_by_class_angle_and_confidence():
    given = answers("aabbcd", "abaacd", azimuths=[0, 90, 90, 0, 0, np.nan])
    classes, counts = given.confusion(2)
    assert (classes, counts.tolist()) == (["a", "b"], [[1, 1], [2, 0]])
    assert given.confusion(9)[1].sum() == 6
    np.testing.assert_allclose(given.accuracy_by_angle(0), [[0, 90], [2 / 3, 0]])
    assert given.confident_mistakes(2).tolist() == [3, 2]
