import subprocess
import sys

import numpy as np
import pytest

from viewgen.data.readers import read
from viewgen.errors import ViewgenError


@pytest.fixture
def tfds():
    """tensorflow-datasets with made-up examples in place of every download."""
    module = pytest.importorskip("tensorflow_datasets")
    with module.testing.mock_data(num_examples=4):
        yield module


def test_smallnorb(tfds):
    views = read("tfds:smallnorb")
    [example] = tfds.load("smallnorb", split="train").take(1).as_numpy_iterator()
    category = tfds.builder("smallnorb").info.features["label_category"].int2str(example["label_category"])
    assert views.images.shape == (8, 2, 96, 96, 1)
    np.testing.assert_array_equal(views.images[0], [example["image"], example["image2"]])
    assert views.labels[0] in category
    assert views.instances[0] == f"{views.labels[0]}_{example['instance']}"
    assert views.viewpoints[0].tolist() == [20 * example["label_azimuth"], 30 + 5 * example["label_elevation"]]
    assert views.parts.tolist() == ["train"] * 4 + ["test"] * 4
    assert views.mirror_invariant


def test_coil100(tfds):
    views = read("tfds:coil100")
    [example] = tfds.load("coil100", split="train").take(1).as_numpy_iterator()
    assert views.images.shape == (4, 1, 128, 128, 3)
    assert views.labels[0] == tfds.builder("coil100").info.features["object_id"].int2str(example["object_id"])
    assert views.azimuths[0] == example["angle"] % 360
    assert set(views.parts) == {""}


def test_failed_download(tfds, monkeypatch):
    def refuse(*args, **kwargs):
        raise tfds.download.DownloadError("HTTP code: 403")

    monkeypatch.setattr(tfds, "load", refuse)
    with pytest.raises(ViewgenError, match="403.*folder"):
        read("tfds:smallnorb")


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    with pytest.raises(ViewgenError, match=r"viewgen\[tfds\]"):
        read("tfds:coil100")


def test_unknown_name():
    with pytest.raises(ViewgenError, match="tfds:smallnorb or tfds:coil100"):
        read("tfds:mnist")


def test_readers_load_without_tensorflow():
    check = "import sys, viewgen.data.readers; assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
