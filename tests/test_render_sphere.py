"""What a recognizer from CAD files alone needs: STEP files, and views from all sides under varied conditions."""

import json
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from step_files import CYLINDER

from viewgen.data import read
from viewgen.data.render import render
from viewgen.data.render.camera import Camera
from viewgen.data.render.meshes import load_mesh
from viewgen.data.render.parts import Part
from viewgen.data.render.rigs import RIGS, Rig
from viewgen.data.render.scene import Scene
from viewgen.data.render.shots import shots
from viewgen.errors import ViewgenError

SMALL = replace(RIGS["sphere"], azimuths=6, elevations=(-40.0, 40.0), size=32)


def object_colours(views):
    images, masks = (np.stack(list(files.decode(32)))[:, 0] for files in (views.images, views.masks))
    return np.array([np.median(image[mask[..., 0] > 0], axis=0) for image, mask in zip(images, masks, strict=True)])


def test_the_sphere_is_covered_evenly_and_each_mesh_has_its_own_views():
    taken = shots(RIGS["sphere"], "a")
    azimuths, elevations, rolls = np.radians([(shot.azimuth, shot.elevation, shot.roll) for shot in taken]).T
    cameras = np.stack(
        [np.cos(azimuths) * np.cos(elevations), np.sin(azimuths) * np.cos(elevations), np.sin(elevations)]
    )
    anywhere = trimesh.creation.icosphere(3).vertices
    assert np.degrees(np.arccos((anywhere @ cameras).max(axis=1))).max() < 20
    np.testing.assert_allclose(cameras @ cameras.T / len(taken), np.eye(3) / 3, atol=0.02)
    assert abs(np.exp(1j * rolls).mean()) < 0.2
    assert taken == shots(RIGS["sphere"], "a") != shots(RIGS["sphere"], "b")
    assert taken != shots(replace(RIGS["sphere"], seed=1), "a")


def test_a_positive_roll_leans_the_object_clockwise():
    cone = trimesh.creation.cone(0.3, 0.9)
    scene = Scene([Part(cone.vertices, cone.faces)])
    upright, rolled = (np.asarray(scene.photograph(Camera(Rig(size=32), 30, 20, 0, roll))[1]) for roll in (0, 90))
    assert (np.rot90(upright, -1) != rolled).sum() <= 2 < (upright != rolled).sum()


def test_only_a_mesh_without_colours_is_repainted_and_the_rows_are_known_as_renders(tmp_path):
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes" / "red.step").write_text(CYLINDER)
    trimesh.creation.box().export(tmp_path / "meshes" / "plain.stl")
    render(tmp_path / "meshes", tmp_path / "views", SMALL)
    views = read(tmp_path / "views")
    plain, red = (object_colours(views[views.labels == label]) for label in ("plain", "red"))
    assert set(plain.argmax(axis=1)) == {0, 1, 2}
    assert red[:, 1:].max() == 0
    assert np.ptp(red[:, 0]) > 30
    assert max(plain.max(), red.max()) <= 225
    assert views.rendered.all()
    assert np.ptp(views.rolls) > 180
    assert views.parts.tolist() == (["train"] * 10 + ["test", "train"]) * 2


def test_accuracy_on_renders_is_labelled_so(pnn_run, cnn2_run):
    for run, expected in ((pnn_run, True), (cnn2_run, False)):
        assert json.loads((run / "metrics.json").read_text()).get("measured_on_renders", False) == expected
        assert ("Accuracy on renders" in (run / "report.html").read_text(encoding="utf-8")) == expected


@pytest.mark.parametrize(("name", "newline"), [("part.step", "\n"), ("PART.STP", "\r\n")])
def test_a_step_file_gives_its_shape_upright(tmp_path, name, newline):
    (tmp_path / name).write_text(CYLINDER, newline=newline)
    (part,), _ = load_mesh(tmp_path / name, "z")
    mesh = trimesh.Trimesh(part.vertices, part.faces)
    radius, height = mesh.extents[0] / 2, mesh.extents[2]
    assert height / radius == pytest.approx(6, rel=0.01)
    assert mesh.volume == pytest.approx(np.pi * radius**2 * height, rel=0.01)


def test_a_step_file_without_colours_is_grey_as_any_other_mesh(tmp_path):
    (tmp_path / "part.step").write_text(re.sub(r"#6\d=.*\n", "", CYLINDER))
    render(tmp_path / "part.step", tmp_path / "views", SMALL)
    assert set(object_colours(read(tmp_path / "views")).argmax(axis=1)) == {0, 1, 2}


@pytest.mark.parametrize("content", ["", "not STEP", CYLINDER[:900]])
def test_a_damaged_step_file_is_named_and_nothing_else_is_printed(tmp_path, content, capfd):
    (tmp_path / "part.step").write_text(content)
    with pytest.raises(ViewgenError, match="part.step is empty or damaged"):
        load_mesh(tmp_path / "part.step", "z")
    assert capfd.readouterr().out == ""


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cascadio", None)
    with pytest.raises(ViewgenError, match="step extra"):
        load_mesh(tmp_path / "part.step", "z")
