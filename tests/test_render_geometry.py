"""Where things appear in the pictures, on geometry whose place is known."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

from viewgen.data.render.camera import Camera
from viewgen.data.render.meshes import UPRIGHT, load_mesh
from viewgen.data.render.parts import Part
from viewgen.data.render.rigs import RIGS, UP_AXES, Rig
from viewgen.data.render.scene import Scene
from viewgen.data.render.toys import write_toys
from viewgen.errors import ViewgenError

RIG = Rig(size=64)


def ball(centre, radius=0.15):
    mesh = trimesh.creation.icosphere(2, radius)
    return Part(mesh.vertices + centre, mesh.faces)


def shoot(parts, azimuth=0, elevation=0, offset=0, rig=RIG):
    return [np.asarray(picture) for picture in Scene(parts).photograph(Camera(rig, azimuth, elevation, offset))]


def place(mask):
    """Pixels to the right of the frame's centre, and above it."""
    row, column = np.argwhere(mask).mean(axis=0) - (len(mask) - 1) / 2
    return np.array([column, -row])


@pytest.mark.parametrize(
    ("centre", "azimuth", "elevation", "side"),
    [
        ((0.7, 0, 0), 0, 0, (1, 0)),
        ((0, 0, 0.7), 0, 0, (0, 1)),
        ((0, -0.7, 0), 90, 0, (-1, 0)),
        ((0, -0.7, 0), 270, 0, (1, 0)),
        ((0, -0.7, 0), 0, 40, (0, -1)),
        ((0, -0.7, 0), 0, -40, (0, 1)),
        ((0, -0.7, 0), 0, 90, (0, -1)),
    ],
)
def test_azimuth_turns_towards_x_and_elevation_looks_down(centre, azimuth, elevation, side):
    _, mask = shoot([ball(centre)], azimuth, elevation)
    assert tuple(np.sign(place(mask).round())) == side


@pytest.mark.parametrize(("y", "sign"), [(-0.8, 1), (0, 0), (0.8, -1)])
def test_near_things_lie_further_right_in_the_left_eye(y, sign):
    rig = RIGS["modelnet2d"]
    left, right = (place(shoot([ball((0, y, 0))], offset=rig.eyes[eye], rig=rig)[1]) for eye in ("left", "right"))
    disparity, vertical = left - right
    assert np.sign(disparity.round()) == sign
    assert abs(disparity) < 6
    assert abs(vertical) < 0.1


def test_the_bounding_sphere_fills_the_frame_and_leaves_its_corners_white():
    image, mask = shoot([ball((0, 0, 0), radius=1)])
    assert mask.any(axis=0).sum() == pytest.approx(RIG.size - 2, abs=1)
    assert image[0, 0] == 255
    assert set(np.unique(mask)) == {0, 255}


def test_a_white_object_is_darker_than_the_background_and_has_soft_edges():
    sphere = ball((0, 0, 0), radius=1)
    image, mask = shoot([replace(sphere, colours=np.full((len(sphere.faces), 3, 3), 255.0))])
    assert image[12:-12, 12:-12].max() <= 225
    assert image[mask > 0].max() < 245
    assert (image[mask == 0] < 255).any()


def test_shading_ignores_winding_and_is_the_same_left_and_right():
    box = trimesh.creation.box((1, 0.6, 0.8))
    image = shoot([Part(box.vertices, box.faces)], 30, 20)[0].astype(int)
    assert np.abs(image - shoot([Part(box.vertices, box.faces[:, ::-1])], 30, 20)[0]).max() <= 1
    assert np.abs(image[:, ::-1] - shoot([Part(box.vertices, box.faces)], -30, 20)[0]).max() <= 1


def test_casting_only_near_the_object_loses_nothing(monkeypatch):
    parts = [ball((0.5, -0.6, 0.2)), ball((-0.1, 0.3, -0.4))]
    culled = shoot(parts, 50, 30, offset=0.2)
    monkeypatch.setattr(Camera, "bounds", lambda *_: (slice(0, RIG.size),) * 2)
    np.testing.assert_array_equal(culled, shoot(parts, 50, 30, offset=0.2))


@pytest.mark.parametrize("up", UP_AXES)
def test_the_up_axis_points_up_without_mirroring(tmp_path, up):
    direction = np.eye(3)["xyz".index(up[-1])] * (-1 if up.startswith("-") else 1)
    cone = trimesh.creation.cone(1, 2).apply_transform(trimesh.geometry.align_vectors([0, 0, 1], direction))
    cone.apply_scale(300).apply_translation([5000, -70, 9]).export(tmp_path / "cone.stl")
    _, mask = shoot(load_mesh(tmp_path / "cone.stl", up)[0])
    assert place(mask)[1] < -4
    assert np.linalg.det(UPRIGHT[up]) == pytest.approx(1)


def test_the_rigs_are_the_papers():
    assert {name: len(rig.viewpoints) for name, rig in RIGS.items()} == {
        "chairs": 31,
        "airplanes": 31 * 7,
        "modelnet2d": 72 * 9,
        "sphere": 12 * 20,
    }
    splits = {azimuth: RIGS["modelnet2d"].split(azimuth) for azimuth in range(0, 360, 5)}
    assert [azimuth for azimuth in splits if splits[azimuth] == "train"] == list(range(50, 126, 5))
    validation = [azimuth for azimuth in splits if splits[azimuth] == "validation"]
    assert validation == [30, 35, 40, 45, 130, 135, 140, 145]


def test_training_azimuths_may_pass_through_zero():
    rig = Rig(train_azimuths=(300, 40), validation_margin=10)
    assert [rig.split(azimuth) for azimuth in (0, 295, 50, 180)] == ["train", "validation", "validation", "test"]


@pytest.mark.parametrize(
    "change",
    [
        {"azimuths": 0},
        {"size": 12.5},
        {"size": 100_000},
        {"elevations": ()},
        {"elevations": (20, 20)},
        {"elevations": (100,)},
        {"baseline": float("nan")},
        {"distance": 1},
        {"train_azimuths": (10,)},
    ],
)
def test_a_wrong_setting_is_named(change):
    with pytest.raises(ViewgenError, match=next(iter(change))):
        replace(RIG, **change)


def test_toys_differ_in_shape_and_follow_their_seed(tmp_path):
    paths = write_toys(tmp_path / "first", instances=3)
    assert paths[0] == tmp_path / "first/airplane/airplane_0.ply"
    assert len({shoot(load_mesh(path, "z")[0], 40, 20)[1].tobytes() for path in paths}) == 15
    for seed in (0, 1):
        again = write_toys(tmp_path / "again", instances=1, seed=seed)
        assert (again[0].read_bytes() == paths[0].read_bytes()) == (seed == 0)
