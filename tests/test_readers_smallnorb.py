import gzip
import struct

import numpy as np
import pytest

from viewgen.data.readers import read, read_inputs
from viewgen.errors import ViewgenError

IMAGES = np.random.default_rng(0).integers(0, 256, (5, 2, 6, 7), dtype=np.uint8)
CATEGORIES = np.arange(5, dtype="<i4")
INFO = np.array([[4, 0, 0, 0], [6, 8, 34, 5], [7, 1, 2, 0], [0, 2, 4, 1], [5, 3, 6, 2]], dtype="<i4")


def matrix(array, claimed_shape=None):
    shape = claimed_shape or array.shape
    sizes = [*shape, 1, 1][: max(3, len(shape))]
    magic = 0x1E3D4C55 if array.dtype == np.uint8 else 0x1E3D4C54
    return struct.pack(f"<{2 + len(sizes)}i", magic, len(shape), *sizes) + array.tobytes()


@pytest.fixture(params=[".mat", ".mat.gz"])
def write(request, tmp_path):
    """Writes a small SmallNORB, and gives the function that replaces one of its files."""

    def write_file(name, data):
        path = tmp_path / f"smallnorb-small-{name}{request.param}"
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        return path

    for half, rows in {"training": slice(3), "testing": slice(3, 5)}.items():
        for kind, array in {"dat": IMAGES, "cat": CATEGORIES, "info": INFO}.items():
            write_file(f"{half}-{kind}", matrix(array[rows]))
    return write_file


def problem_of(folder):
    with pytest.raises(ViewgenError) as caught:
        read(folder)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_columns(write, tmp_path):
    (tmp_path / "._smallnorb-small-training-dat.mat").write_text("resource fork")
    views = read(tmp_path)
    np.testing.assert_array_equal(views.images, IMAGES[..., None])
    assert views.labels.tolist() == ["animal", "human", "plane", "truck", "car"]
    assert views.instances[:2].tolist() == ["animal_4", "human_6"]
    assert views.viewpoints[:2].tolist() == [[0, 30], [340, 70]]
    assert views.parts.tolist() == ["train"] * 3 + ["test"] * 2
    assert "testing-dat" in views.names[4] and views.names[4].endswith(":1")
    assert views.mirror_invariant


@pytest.mark.parametrize("eyes", [1, 2])
def test_as_input(write, tmp_path, eyes):
    np.testing.assert_array_equal(read_inputs([str(tmp_path)], eyes).images, IMAGES[:, :eyes, ..., None])
    with pytest.raises(ViewgenError, match="without other paths"):
        read_inputs([str(tmp_path), "a_left.png"], eyes)


def test_missing_file(write, tmp_path):
    write("testing-info", b"").unlink()
    assert "testing-info.mat.gz is missing" in problem_of(tmp_path)


@pytest.mark.parametrize("kept_bytes", [0, 10, 100, -1])
def test_truncated_file(write, tmp_path, kept_bytes):
    path = write("training-dat", matrix(IMAGES[:3]))
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert f"{path} is truncated" in problem_of(tmp_path)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("training-dat", b"<html>This download has moved elsewhere.</html>"),
        ("training-dat", matrix(IMAGES[:3], claimed_shape=(2**31 - 1, 2, 96, 96))),
        ("training-dat", matrix(IMAGES[:3, :1])),
        ("training-dat", matrix(IMAGES[:2])),
        ("testing-dat", matrix(IMAGES[3:, :, :5])),
        ("testing-cat", matrix(INFO[3:])),
        ("testing-cat", matrix(CATEGORIES[3:] + 1)),
        ("testing-info", matrix(INFO)),
    ],
    ids=["html", "huge", "one eye", "rows", "size", "kind", "category", "info rows"],
)
def test_wrong_file(write, tmp_path, name, data):
    path = write(name, data)
    assert problem_of(tmp_path).startswith(str(path))


@pytest.mark.parametrize("write", [".mat.gz"], indirect=True)
def test_changed_byte_in_an_archive(write, tmp_path):
    path = write("training-dat", b"")
    archive = bytearray(gzip.compress(matrix(IMAGES[:3]), compresslevel=0))
    archive[100] ^= 1
    path.write_bytes(archive)
    assert problem_of(tmp_path).startswith(str(path))
