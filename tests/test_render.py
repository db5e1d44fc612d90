"""The output folder: its manifest, and what a second call keeps."""

import csv
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image

from viewgen.data.render import collection, render
from viewgen.data.render.collection import Summary
from viewgen.data.render.rigs import RIGS, Rig
from viewgen.data.render.workers import run_all
from viewgen.errors import ViewgenError

RIG = Rig(azimuths=3, size=24)


def write_cone(path, height=2):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.cone(1, height).export(path)
    return path


def rows(out):
    with (out / "views.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def labels(out):
    return {row["instance"]: row["label"] for row in rows(out)}


@pytest.fixture
def meshes(tmp_path):
    write_cone(tmp_path / "meshes/a.off")
    return write_cone(tmp_path / "meshes/b.stl").parent


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_manifest_lists_every_view(meshes, out):
    assert render(meshes, out, replace(RIG, elevations=(-10, 20))) == Summary(rendered=2, kept=0, views=12)
    table = rows(out)
    assert list(table[0]) == ["image", "label", "instance", "azimuth", "elevation", "mask", "source"]
    assert [(row["azimuth"], row["elevation"]) for row in table[:6]] == [
        (azimuth, elevation) for elevation in ("-10", "20") for azimuth in ("0", "120", "240")
    ]
    assert {Image.open(out / row[column]).size for row in table for column in ("image", "mask")} == {(24, 24)}
    assert (out / "contact-sheet.png").exists()


def test_stereo_rows_have_a_split_and_the_left_eyes_mask(meshes, out):
    render(meshes / "a.off", out, replace(RIGS["modelnet2d"], azimuths=8, elevations=(60,)))
    table = rows(out)
    assert [row["split"] for row in table] == ["test", "validation", "train", "validation", *["test"] * 4]
    left, right, mask = (np.asarray(Image.open(out / table[0][key])) for key in ("left", "right", "mask"))
    assert (left[mask > 0] < 255).all()
    assert (left != right).any()


def test_instances_and_labels(meshes, out):
    for name in ("a.obj", "sofa/train/é, 1.ply", "=1+1.off", "._a.off", ".hidden/c.off"):
        write_cone(meshes / name)
    (meshes / "notes.txt").write_text("not a mesh")
    (meshes / "loop").symlink_to(meshes)
    render(meshes, out, RIG)
    assert labels(out) == {"'=1+1": "'=1+1", "a.obj": "a", "a.off": "a", "b": "b", "sofa/train/é, 1": "sofa"}
    assert render(meshes, out, RIG, label_from="file").rendered == 0
    assert labels(out)["sofa/train/é, 1"] == "é, 1"
    render(meshes, out, RIG, label_from="folder")
    assert set(labels(out).values()) == {"meshes", "sofa"}


def test_gltf_has_y_up_unless_told_otherwise(meshes, out):
    write_cone(meshes / "c.glb")
    for up, is_like_off in ((None, False), ("z", True), ("y", True)):
        render(meshes, out, RIG, up=up)
        masks = {row["instance"]: (out / row["mask"]).read_bytes() for row in rows(out)}
        assert (masks["a"] == masks["c"]) == is_like_off


def test_a_second_call_renders_only_what_is_missing_or_changed(meshes, out):
    render(meshes, out, RIG)
    write_cone(meshes / "a.off")
    assert render(meshes, out, RIG) == Summary(rendered=0, kept=2, views=6)
    for change in (
        (out / rows(out)[1]["mask"]).unlink,
        lambda: (out / rows(out)[1]["image"]).write_bytes(b""),
        lambda: write_cone(meshes / "a.off", height=3),
    ):
        change()
        assert render(meshes, out, RIG) == Summary(rendered=1, kept=1, views=6)
    assert render(meshes, out, RIG, up="x").rendered == 2
    assert render(meshes, out, replace(RIG, azimuths=2), up="x").rendered == 2
    assert len(list(out.glob("images/*/*.png"))) == 4
    (meshes / "b.stl").unlink()
    assert render(meshes, out, replace(RIG, azimuths=2), up="x") == Summary(rendered=0, kept=1, views=2)


def test_a_new_or_changed_material_or_texture_is_noticed(meshes, out):
    (meshes / "c.obj").write_text("mtllib c.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 0 1\nvt 0 0\nf 1/1 2/1 3/1\n")
    render(meshes, out, RIG)
    (meshes / "c.mtl").write_text("newmtl m\nmap_Kd skin.png\n")
    assert render(meshes, out, RIG).rendered == 1
    for colour in ("red", "blue"):
        Image.new("RGB", (2, 2), colour).save(meshes / "skin.png")
        assert render(meshes, out, RIG).rendered == 1


def test_a_call_that_is_cut_short_leaves_no_manifest_and_is_resumed(meshes, out, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    render(meshes, out, RIG)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(collection, "run_all", lambda function, jobs: map(function, jobs))
        patch.setattr(collection.MeshRecord, "finish", interrupt)
        render(meshes, out, replace(RIG, size=16))
    assert not (out / "views.csv").exists()
    assert render(meshes, out, RIG) == Summary(rendered=1, kept=1, views=6)
    assert Image.open(out / rows(out)[0]["image"]).size == (24, 24)


def test_damaged_meshes_are_listed_and_the_others_kept(meshes, out):
    (meshes / "bad.ply").touch()
    (meshes / "worse.off").write_text("OFF\n3 1 0\n")
    with pytest.raises(ViewgenError, match=r"(?s)2 problems.*bad\.ply.*worse\.off"):
        render(meshes, out, RIG)
    assert list(labels(out)) == ["a", "b"]
    write_cone(meshes / "bad.ply")
    (meshes / "worse.off").unlink()
    assert render(meshes, out, RIG) == Summary(rendered=1, kept=2, views=9)


def test_a_crash_is_blamed_on_its_job_alone():
    outcomes = dict(run_all(lambda job: os._exit(1) if job == 2 else -job, list(range(7))))
    assert outcomes == {0: 0, 1: -1, 2: None, 3: -3, 4: -4, 5: -5, 6: -6}


@pytest.mark.parametrize("name", ["views.csv", "contact-sheet.png", "images/a.off/000_az0_el20.png"])
def test_a_users_file_is_not_overwritten(meshes, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(ViewgenError, match=name):
        render(meshes, out, RIG)
    assert (out / name).read_text() == "mine"


def test_an_edited_manifest_is_not_overwritten(meshes, out):
    render(meshes, out, RIG)
    (out / "views.csv").write_text("mine")
    with pytest.raises(ViewgenError, match="views.csv"):
        render(meshes, out, RIG)
    assert (out / "views.csv").read_text() == "mine"


def test_mistaken_arguments_are_explained(meshes, out):
    out.mkdir()
    for arguments, message in [
        ((meshes / "absent", out, RIG), "does not exist"),
        ((out, out, RIG), "no mesh"),
        ((meshes, meshes / "a.off", RIG), "Cannot write"),
        ((meshes, out, RIG, "w"), "up axis"),
        ((meshes, out, RIG, None, "stem"), "label source"),
    ]:
        with pytest.raises(ViewgenError, match=message):
            render(*arguments)


def test_a_script_needs_no_main_guard_and_loads_only_what_it_uses(meshes, out):
    script = meshes / "script.py"
    script.write_text(
        "import sys\n"
        "from viewgen.data.render import render, rigs\n"
        "assert 'numpy' not in sys.modules\n"
        "print(render('a.off', '../out', rigs.Rig(azimuths=1)).views)\n"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)\n"
    )
    assert subprocess.check_output([sys.executable, script], cwd=meshes, text=True) == "1\n"
