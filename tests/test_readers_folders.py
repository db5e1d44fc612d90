"""Layouts of image files. Readers only list them, so most files here are empty."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from viewgen.data.readers import read, read_inputs
from viewgen.errors import ViewgenError


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(names):
    for name in names.split():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def rows(views):
    return ["+".join(row) for row in views.images.paths]


def test_label_folders():
    make("007/b.JPG 007/a.png mug/red/day/1.heic mug/blue/1.png overview.png mug/notes.txt mug/Thumbs.db")
    make(".DS_Store mug/._1.png .cache/a.png __MACOSX/mug/a.png")
    Path("mug/loop").symlink_to("..")
    views = read(".")
    assert views.names.tolist() == ["007/a.png", "007/b.JPG", "mug/blue/1.png", "mug/red/day/1.heic"]
    assert views.labels.tolist() == ["007", "007", "mug", "mug"]
    assert views.instances.tolist() == ["007", "007", "mug/blue", "mug/red"]
    assert views.skipped == {".DS_Store": 1, ".db": 1, ".png": 2, ".txt": 1}
    assert not views.mirror_invariant


def test_part_folders():
    make("Train/car/1.png Train/train/1.png val/car/2.png test/car/3.png")
    views = read(".")
    assert views.labels.tolist() == ["car", "train", "car", "car"]
    assert views.parts.tolist() == ["train", "train", "test", "validation"]


def test_a_label_called_train():
    make("car/a/1.png train/b/1.png")
    assert read(".").classes == ["car", "train"]


def test_labels_are_optional_only_on_request():
    make("a.png b.png")
    assert read(".", labelled=False).labels.tolist() == ["", ""]
    with pytest.raises(ViewgenError, match="subfolder for each label"):
        read(".")


@pytest.mark.parametrize(
    ("pair", "label", "instance"),
    [
        ("mug/a_left.png mug/a_right.png", "mug", "mug"),
        ("mug/a-LEFT.JPG mug/a-Right.png", "mug", "mug"),
        ("mug/left/a.png mug/right/a.png", "mug", "mug"),
        ("mug/left/a_left.png mug/right/a_right.png", "mug", "mug"),
        ("mug/red/left.png mug/red/right.png", "mug", "mug/red"),
        ("mug/red/Left/a.png mug/red/Right/a.png", "mug", "mug/red"),
        ("mug/left/red/a.png mug/right/red/a.png", "mug", "mug/red"),
        ("train/mug/left/a.png train/mug/right/a.png", "mug", "mug"),
        ("left/a_left.png left/a_right.png", "left", "left"),
        ("left/left/a.png left/right/a.png", "left", "left"),
    ],
)
def test_stereo_layouts(pair, label, instance, caplog):
    make(pair)
    views = read(".")
    assert rows(views) == [pair.replace(" ", "+")]
    assert (views.labels[0], views.instances[0]) == (label, instance)
    assert not caplog.messages


def test_eye_folders_above_the_labels_are_announced(caplog):
    make("left/cup/1.png left/mug/1.png right/cup/1.png right/mug/1.png")
    views = read(".")
    assert (views.eyes, views.labels.tolist()) == (2, ["cup", "mug"])
    assert "If they are labels" in caplog.text


@pytest.mark.parametrize(
    ("names", "eyes"),
    [
        ("left/1.png right/1.png", 1),
        ("left/a/1.png right/b/1.png", 1),
        ("left/a/1.png right/a/1.png spare/a/1.png", 1),
        ("left/a/1_left.png left/a/1_right.png right/a/1_left.png right/a/1_right.png", 2),
    ],
)
def test_labels_called_left_and_right(names, eyes):
    make(names)
    views = read(".")
    assert (views.eyes, views.classes[:2]) == (eyes, ["left", "right"])
    assert views.images.paths.ravel().tolist() == names.split()


@pytest.mark.parametrize(
    ("names", "warned"),
    [
        ("mug/from_left.png mug/top.png mug/upright.png", False),
        ("mug/a_front.png mug/a_left.png mug/a_right.png", True),
        ("mug/a_left.png mug/b_left.png", True),
    ],
)
def test_single_images_named_like_eyes(names, warned, caplog):
    make(names)
    assert rows(read(".")) == names.split()
    assert ("read singly" in caplog.text) == warned


def test_a_missing_eye_stays_a_row():
    make("mug/a_left.png mug/a_right.png mug/b_left.png mug/c_right.png")
    assert rows(read("."))[1:] == ["mug/b_left.png+mug/b_right.png", "mug/c_left.png+mug/c_right.png"]


@pytest.mark.parametrize(
    ("names", "fault"),
    [
        ("m/a_left.png m/a_right.png m/b_left.png m/b_right.png m/c.png", "m/c.png lies among stereo pairs"),
        ("train/a/1.png test/a/1.png extra/a/1.png", "extra beside test and train"),
        ("train/a/1.png test/1.png", "test has no subfolders"),
        ("notes.txt", "no images"),
    ],
)
def test_unclear_layouts(names, fault):
    make(names)
    with pytest.raises(ViewgenError, match=fault):
        read(".")


@pytest.mark.parametrize(
    ("names", "colour", "azimuths"),
    [
        ("obj1__2 obj1__10 obj2__71", "grey", [10, 50, 355]),
        ("obj1__0 obj1__355", "grey", [0, 355]),
        ("obj1__0 obj21__70", "grey", [0, 70]),
        ("obj1__0 obj1__70", "red", [0, 70]),
        ("obj1__0 obj1__70", "grey", [0, 350]),
    ],
)
def test_coil(names, colour, azimuths):
    make("coil/convert.pl")
    for name in names.split():
        Image.new("RGB", (4, 4), colour).save(f"coil/{name}.png")
    views = read(".")
    assert views.azimuths.tolist() == azimuths
    assert views.labels.tolist() == [name.split("__")[0] for name in names.split()]
    assert views.skipped == {".pl": 1} and not views.mirror_invariant


def test_coil_photos_sorted_into_labels():
    make("duck/obj1__0.png block/obj2__0.png")
    assert read(".").classes == ["block", "duck"]


def test_chairs():
    make("all/1a6f/renders/image_001_p020_t011_r096.png all/2b7e/renders/image_040_p030_t104_r096.png")
    make("all/all_chair_names.mat")
    views = read(".")
    assert views.labels.tolist() == ["1a6f", "2b7e"]
    assert views.viewpoints.tolist() == [[11, 20], [104, 30]]


def test_rgbd():
    stem = "bell_pepper/bell_pepper_2/bell_pepper_2"
    for video in (1, 4):
        for frame in range(1, 19):
            make(" ".join(f"{stem}_{video}_{frame}_{kind}crop.png" for kind in ("", "depth", "mask")))
    for frame, angle in {2: "340", 7: "30.0\n", 12: "80"}.items():
        Path(f"{stem}_1_{frame}_pose.txt").write_text(angle)
    views = read(".")
    assert views.names[:18].tolist() == [f"{stem}_1_{frame}_crop.png" for frame in range(1, 19)]
    assert (views.classes, set(views.instances)) == (["bell_pepper"], {"bell_pepper_2"})
    np.testing.assert_allclose(views.azimuths, [*(330 + 10 * np.arange(18)) % 360, *range(0, 360, 20)])
    assert views.elevations.tolist() == [30] * 18 + [60] * 18
    assert views.parts.tolist() == (["train"] * 4 + ["validation"] * 2 + ["test"] * 12) * 2
    assert views.mirror_invariant and views.skipped == {".png": 72}

    Path(f"{stem}_1_7_pose.txt").write_text("?")
    with pytest.raises(ViewgenError, match="1_7_pose.txt"):
        read(".")


@pytest.mark.parametrize(
    ("paths", "eyes", "expected"),
    [
        ("z.png flat a.png z.png", 1, "z.png flat/x_left.png flat/x_right.png a.png z.png"),
        ("rig", 1, "rig/left/1.png rig/left/2.png rig/right/1.png"),
        ("pairs.csv", 1, "z.png"),
        ("listed", 1, "listed/b.png"),
        ("z.png a.png", 2, "z.png+a.png"),
        ("flat/x_left.png", 2, "flat/x_left.png+flat/x_right.png"),
        ("flat/x_right.png ./flat/x_left.png", 2, "flat/x_left.png+flat/x_right.png"),
        ("rig/right/1.png", 2, "rig/left/1.png+rig/right/1.png"),
        ("rig", 2, "rig/left/1.png+rig/right/1.png rig/left/2.png+rig/right/2.png"),
        ("pairs.csv flat", 2, "z.png+a.png flat/x_left.png+flat/x_right.png"),
    ],
)
def test_inputs(paths, eyes, expected):
    make("a.png z.png flat/x_left.png flat/x_right.png flat/notes.txt listed/b.png listed/b_mask.png")
    make("rig/left/1.png rig/left/2.png rig/right/1.png")
    Path("pairs.csv").write_text("left,right\nz.png,a.png\n")
    Path("listed/views.csv").write_text("image,mask\nb.png,b_mask.png\n")
    views = read_inputs(paths.split(), eyes)
    assert rows(views) == expected.split()
    assert views.names.tolist() == [row.split("+")[0] for row in expected.split()]


def test_all_problems_with_inputs_at_once():
    make("a.png notes/a.txt")
    Path("singles.csv").write_text("image\na.png\n")
    faults = {"gone": "does not exist", "notes": "no images", "singles.csv": "single", "a.png": "second eye"}
    with pytest.raises(ViewgenError) as caught:
        read_inputs(list(faults), eyes=2)
    for problem, (path, fault) in zip(caught.value.problems, faults.items(), strict=True):
        assert problem.startswith(path) and fault in problem
