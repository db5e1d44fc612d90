"""Colours, textures and damage in each mesh format."""

import struct

import numpy as np
import pytest
import trimesh
from PIL import Image
from trimesh.visual.material import PBRMaterial

from viewgen.data.render.camera import Camera
from viewgen.data.render.meshes import load_mesh
from viewgen.data.render.rigs import Rig
from viewgen.data.render.scene import Scene
from viewgen.errors import ViewgenError

# A square that faces the front, from its lower left corner counter-clockwise.
CORNERS = [(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1)]
FACES = [(0, 1, 2), (0, 2, 3)]
UV = [(0, 0), (1, 0), (1, 1), (0, 1)]
RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)
QUARTERS = [RED, GREEN, BLUE, YELLOW]
TEXTURE = Image.fromarray(np.uint8(QUARTERS).reshape(2, 2, 3).repeat(4, axis=0).repeat(4, axis=1))


def lines(template, rows=CORNERS):
    return "".join(template.format(" ".join(map(str, row))) + "\n" for row in rows)


def text_ply(comment="", vertex="", face="", body=lines("{}") + lines("3 {}", FACES), faces=2):  # noqa: B008
    return (
        f"ply\nformat ascii 1.0\n{comment}element vertex 4\n{lines('property float {}', 'xyz')}{vertex}"
        f"element face {faces}\nproperty list uchar int vertex_indices\n{face}end_header\n{body}"
    )


def binary_stl(header=b"", bits=0, count=2):
    triangles = (struct.pack("<12fH", 0, 0, 0, *np.ravel(corners), bits) for corners in square().triangles)
    return struct.pack("<80sI", header, count) + b"".join(triangles)


def square(**paint):
    return trimesh.Trimesh(CORNERS, FACES, process=False, **paint)


def with_material(**material):
    return square(visual=trimesh.visual.TextureVisuals(UV, PBRMaterial(**material)))


def write(path, content):
    if isinstance(content, trimesh.parent.Geometry):
        content = content.export(file_type=path.suffix[1:].lower())
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def picture(path, grey=False):
    return Scene(load_mesh(path, "z")[0]).photograph(Camera(Rig(size=32, grey=grey), 0, 0, 0))[0]


def quarters(path):
    """The hue near each corner, in reading order."""
    pixels = np.asarray(picture(path))[[7, 7, 24, 24], [7, 24, 7, 24]]
    return [tuple(255 * (pixel > pixel.max() / 2)) for pixel in pixels]


OBJ = f"mtllib paint.mtl\nusemtl paint\n{lines('v {}')}{lines('vt {}', UV)}f 1/1 2/2 3/3 4/4\n"
TEXTURED_PLY = text_ply(
    comment="comment TextureFile skin.png\n",
    face="property list uchar float texcoord\n",
    body=lines("{}") + "3 0 1 2 6 0 0 1 0 1 1\n3 0 2 3 6 0 0 1 1 0 1\n",
)
PLAIN = {
    "glued.off": f"OFF4 2 0\n{lines('{}')}{lines('3 {}', FACES)}",
    "quad.OFF": f"# a square\n OFF\n\n4 1 0 # counts\n{lines('{}')}4 0 1 2 3\n",
    "loose-vertex.off": f"OFF\n5 1 0\n{lines('{}')}90 nan 90\n4 0 1 2 3\n",
    "absent-material.Obj": OBJ,
    "absent-texture.ply": TEXTURED_PLY,
    "binary.PLY": square(),
    "text.ply": text_ply(),
    "binary.STL": binary_stl(),
    "text.stl": square().export(file_type="stl_ascii"),
    "plain.glb": square(),
}
ALL_RED = {
    "face-bytes.off": f"OFF\n4 1 0\n{lines('{}')}4 0 1 2 3 255 0 0\n",
    "mixed-polygons.off": f"OFF\n4 2 0\n{lines('{}')}3 0 1 2 0.9 0 0 1\n4 0 1 2 3 0.9 0 0 1\n",
    "vertex.off": f"COFF\n4 1 0\n{lines('{} 255 0 0 255')}4 0 1 2 3\n",
    "face.ply": square(face_colors=RED),
    "vertex-and-uv.ply": text_ply(
        vertex=lines("property float {}", "st") + "".join(f"property uchar {c}\n" for c in ("red", "green", "blue")),
        body=lines("{} 0 0 255 0 0") + lines("3 {}", FACES),
    ),
    "viscam.stl": binary_stl(bits=1 << 15 | 31 << 10),
    "materialise.stl": binary_stl(b"COLOR=", bits=31),
    "material.glb": with_material(baseColorFactor=[*RED, 255]),
}
DAMAGED = {
    **{f"empty.{suffix}": "" for suffix in ("off", "obj", "ply", "stl", "glb")},
    **{f"noise.{suffix}": bytes(range(256)) for suffix in ("off", "obj", "ply", "stl", "glb")},
    "boastful.off": "OFF\n99999999999 99999999999 0\n0 0 0\n",
    "boastful.ply": text_ply(faces=99999999999),
    "boastful-binary.ply": square().export(file_type="ply").replace(b"face 2", b"face 99999999999"),
    "boastful.stl": binary_stl(count=2**32 - 1),
    "boastful-face.off": f"OFF\n4 1 0\n{lines('{}')}99999999999 0 1 2\n",
    "cut.off": PLAIN["glued.off"][:-3],
    "cut.glb": square().export(file_type="glb")[:-20],
    "nan.off": PLAIN["glued.off"].replace("-1 0 1", "nan 0 1"),
    "nan.obj": OBJ.replace("-1 0 1", "nan 0 1"),
    "index.off": PLAIN["glued.off"].replace("0 2 3", "0 2 4"),
    "index.ply": text_ply().replace("3 0 2 3", "3 0 2 -1"),
    "points.obj": lines("v {}"),
    "line.off": "OFF\n3 1 0\n0 0 0\n1 1 1\n2 2 2\n3 0 1 2\n",
}


@pytest.mark.parametrize("name", PLAIN)
def test_an_uncoloured_mesh_is_the_same_grey_in_every_format(tmp_path, name):
    image = picture(write(tmp_path / name, PLAIN[name]))
    assert image.mode == "L"
    assert 90 < image.getpixel((16, 16)) < 165
    assert image == picture(write(tmp_path / "reference.off", square()))


@pytest.mark.parametrize("name", ALL_RED)
def test_plain_colours(tmp_path, name):
    path = write(tmp_path / name, ALL_RED[name])
    assert quarters(path) == [RED] * 4
    assert picture(path, grey=True).mode == "L"


@pytest.mark.parametrize("suffix", ["obj", "ply", "glb"])
def test_vertex_colours_stay_at_their_corners(tmp_path, suffix):
    mesh = square(vertex_colors=[BLUE, YELLOW, GREEN, RED])
    assert quarters(write(tmp_path / f"square.{suffix}", mesh)) == QUARTERS


def test_an_obj_takes_its_materials_colour_when_the_texture_is_absent(tmp_path):
    write(tmp_path / "paint.mtl", "newmtl paint\nKd 0.0 0.0 1.0\nmap_Kd absent.png\n")
    assert quarters(write(tmp_path / "square.obj", OBJ)) == [BLUE] * 4


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.obj", OBJ), ("a.ply", TEXTURED_PLY), ("a.glb", with_material(baseColorTexture=TEXTURE))],
    ids=["obj", "ply", "glb"],
)
def test_textures_are_the_right_way_round(tmp_path, name, content):
    TEXTURE.save(tmp_path / "skin.png")
    write(tmp_path / "paint.mtl", "newmtl paint\nKd 0 0 0\nmap_Kd C:\\art\\skin.png\n")
    assert quarters(write(tmp_path / name, content)) == QUARTERS


def test_a_scene_places_each_use_of_a_mesh(tmp_path):
    scene = trimesh.Scene()
    for colour, x, z in [(RED, -1, 1), (GREEN, 1, 1), (BLUE, -1, -1)]:
        move = trimesh.transformations.translation_matrix([x, 0, z])
        scene.add_geometry(square(vertex_colors=colour), geom_name=str(colour), transform=move)
    scene.graph.update("copy", geometry=str(RED), translation=[1, 0, -1])
    assert quarters(write(tmp_path / "scene.glb", scene)) == [RED, GREEN, BLUE, RED]


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_mesh_is_named(tmp_path, name):
    with pytest.raises(ViewgenError, match=f"{name} is empty or damaged"):
        load_mesh(write(tmp_path / name, DAMAGED[name]), "z")
