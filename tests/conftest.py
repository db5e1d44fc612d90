"""Small data and small trained runs, shared by the tests."""

import dataclasses
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Some tests compare a command's weights with this process's, so both need the same kernels.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

import numpy as np
import pytest
from helpers import FEW_VIEW, SECTOR, tiny_cnn2, tiny_pnn, write_manifest

from viewgen.data import Views, read
from viewgen.data.render import render
from viewgen.data.render.rigs import RIGS
from viewgen.data.render.toys import write_toys


@pytest.fixture(scope="session")
def stereo_views():
    """Three kinds of bar, of which the upright one is nearer, at 12 azimuths and 2 elevations."""
    random = np.random.default_rng(0)
    rows = [(label, a, e) for label in ("=1+1", "<script>", "007") for a in range(0, 360, 30) for e in (30, 40)]
    images = random.integers(0, 40, (len(rows), 2, 32, 40, 1), dtype=np.uint8)
    for pair, (label, _, _) in zip(images, rows, strict=True):
        top, left = random.integers(4, 8, 2)
        height, width, disparity = {"=1+1": (20, 4, 3), "<script>": (4, 24, 0), "007": (14, 14, 1)}[label]
        for eye, start in zip(pair, (left + disparity, left), strict=True):
            eye[top : top + height, start : start + width] = 220
    labels, azimuths, elevations = zip(*rows, strict=True)
    return Views.from_arrays(images, labels, azimuths=azimuths, elevations=elevations)


@pytest.fixture(scope="session")
def stereo_manifest(stereo_views, tmp_path_factory):
    return write_manifest(stereo_views, tmp_path_factory.mktemp("stereo"))


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    """Ten rendered objects at 12 azimuths."""
    folder = tmp_path_factory.mktemp("toys")
    write_toys(folder / "meshes", instances=2)
    rig = dataclasses.replace(RIGS["chairs"], azimuths=12, size=48)
    render(folder / "meshes", folder / "views", rig, label_from="file")
    return folder / "views"


@pytest.fixture(scope="session")
def toy_views(toy_folder):
    views = read(toy_folder)
    images = np.stack([np.broadcast_to(image, (1, 48, 48, 3)) for image in views.images.decode(48)])
    return dataclasses.replace(views, images=images, masks=None)


@pytest.fixture(scope="session")
def cnn2_run(stereo_manifest, tmp_path_factory):
    from viewgen.experiment import train
    from viewgen.recipes import cnn2

    out = tmp_path_factory.mktemp("runs") / "cnn2"
    train(cnn2.RECIPE, stereo_manifest, out, tiny_cnn2(epochs=30), SECTOR)
    return out


@pytest.fixture(scope="session")
def shape_run(stereo_manifest, tmp_path_factory):
    from viewgen.experiment import train
    from viewgen.recipes import cnn2

    out = tmp_path_factory.mktemp("runs") / "shape"
    train(cnn2.RECIPE, stereo_manifest, out, tiny_cnn2(size=32, epochs=60, with_shape=True, with_fast=True), SECTOR)
    return out


@pytest.fixture(scope="session")
def pnn_run(toy_folder, tmp_path_factory):
    from viewgen.experiment import train
    from viewgen.recipes import pnn

    out = tmp_path_factory.mktemp("runs") / "pnn"
    train(pnn.RECIPE, toy_folder, out, tiny_pnn(epochs=40), FEW_VIEW)
    return out


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its stdout."""
    from viewgen.cli import main

    def run(*arguments):
        capsys.readouterr()
        main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run
