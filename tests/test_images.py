import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from viewgen.data.images import MAX_PIXELS, ImageFiles, read_image
from viewgen.errors import ViewgenError


def photo(height=96, width=128):
    """Smooth colours that change under every turn and flip."""
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    return Image.fromarray((np.stack([x, y, x * y], axis=-1) * 230 + 10).astype(np.uint8))


def difference(a, b):
    a, b = np.atleast_3d(a), np.atleast_3d(b)
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def write_png(path, width, height, bit_depth, colour_type, data=b""):
    """For the PNG files that Pillow cannot write."""
    header = struct.pack(">IIBBBBB", width, height, bit_depth, colour_type, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(data), b"IEND"]
    framed = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def cut_out(colour, mode="RGBA"):
    image = Image.new("RGBA", (40, 40), (9, 99, 9, 0))
    image.paste(colour, (10, 10, 30, 30))
    return image.convert(mode)


@pytest.mark.parametrize("min_side", [96, 20])
@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.JPG", "RGB"),
        ("a.jpeg", "CMYK"),
        ("café au lait.PNG", "RGB"),
        ("a.png", "P"),
        ("a.png", "RGBA"),
        ("a.tif", "RGB"),
        ("a.tiff", "CMYK"),
        ("a.bmp", "RGB"),
        ("a.webp", "RGB"),
        ("a.HEIC", "RGB"),
        ("a.gif", "P"),
        ("a.ppm", "RGB"),
    ],
)
def test_formats_agree(tmp_path, name, mode, min_side):
    # What a palette loses depends on Pillow's version, and is not the reader's doing.
    source = photo().quantize() if mode == "P" else photo()
    source.convert(mode).save(tmp_path / name)
    expected = source.convert("RGB").reduce(96 // min_side)
    assert difference(read_image(tmp_path / name, min_side), expected) < 4


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic"])
@pytest.mark.parametrize("orientation", [2, 3, 4, 5, 6, 7, 8])
def test_exif_orientation(tmp_path, suffix, orientation):
    tagged = photo()
    tagged.getexif()[ExifTags.Base.Orientation] = orientation
    tagged.save(tmp_path / f"turned{suffix}", exif=tagged.getexif().tobytes())
    upright = ImageOps.exif_transpose(tagged)
    upright.save(tmp_path / "upright.bmp")
    [pair] = ImageFiles([[tmp_path / f"turned{suffix}", tmp_path / "upright.bmp"]]).decode(48)
    assert difference(*pair) < 4


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_16_bit_grey(tmp_path, suffix):
    grey = np.asarray(photo().convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / f"a{suffix}")
    assert difference(read_image(tmp_path / f"a{suffix}", 96), grey) == 0


def test_16_bit_colour(tmp_path):
    rows = (np.asarray(photo()).astype(np.uint16) * 257).astype(">u2")
    write_png(tmp_path / "a.png", 128, 96, 16, 2, b"".join(b"\0" + row.tobytes() for row in rows))
    assert difference(read_image(tmp_path / "a.png", 96), photo()) == 0


def test_floating_point_grey(tmp_path):
    grey = np.asarray(photo().convert("L"))
    Image.fromarray(grey.astype(np.float32) / 255).save(tmp_path / "a.tif")
    assert difference(read_image(tmp_path / "a.tif", 96), grey) == 0


@pytest.mark.parametrize(("name", "mode"), [("a.png", "L"), ("a.jpg", "L"), ("a.png", "LA"), ("a.png", "1")])
def test_grey_files_have_one_channel(tmp_path, name, mode):
    photo().convert(mode).save(tmp_path / name)
    assert read_image(tmp_path / name, 48).shape == (48, 64, 1)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("grey", "backdrop"), [(60, 255), (250, 0)])
def test_transparency_contrasts_with_the_object(tmp_path, mode, grey, backdrop):
    cut_out((grey, grey, grey, 255), mode).save(tmp_path / "a.png")
    pixels = read_image(tmp_path / "a.png", 40)
    assert (pixels[0, 0] == backdrop).all()
    assert (pixels[20, 20] == grey).all()


def test_only_the_outline_chooses_the_backdrop(tmp_path):
    image = cut_out("red")
    image.paste("white", (15, 15, 25, 25))
    image.save(tmp_path / "white inside.png")
    image.paste("white", (10, 10, 20, 30))
    image.paste("black", (20, 10, 30, 30))
    image.save(tmp_path / "white and black.png")
    assert (read_image(tmp_path / "white inside.png", 40)[0, 0] == 255).all()
    assert (read_image(tmp_path / "white and black.png", 40)[0, 0] == 128).all()


@pytest.mark.parametrize("size", [(30, 50), (63, 200), (64, 64), (1001, 517), (1100, 1300)])
def test_reduction_keeps_the_shape_and_the_least_side(tmp_path, size):
    for name in ("a.jpg", "a.bmp"):
        photo(*size).save(tmp_path / name)
    [pair] = ImageFiles([[tmp_path / "a.jpg", tmp_path / "a.bmp"]]).decode(32)
    height, width = pair.shape[1:3]
    assert min(32, *size) <= min(height, width) <= 64
    assert height / width == pytest.approx(size[0] / size[1], rel=0.04)


def test_rows_come_in_order_and_can_be_selected(tmp_path):
    for value in range(100):
        Image.new("L", (4, 4), value).save(tmp_path / f"{value}.png")
    files = ImageFiles([tmp_path / f"{value}.png" for value in range(100)])
    assert (len(files), files.eyes) == (100, 1)
    for rows in (slice(None), slice(0), np.array([7, 3, 7]), np.arange(100) % 9 == 0):
        assert [row[0, 0, 0, 0] for row in files[rows].decode(4)] == np.arange(100)[rows].tolist()


def test_a_grey_eye_beside_a_colour_eye(tmp_path):
    photo().save(tmp_path / "colour.png")
    photo().convert("L").save(tmp_path / "grey.png")
    [pair] = ImageFiles([[tmp_path / "grey.png", tmp_path / "colour.png"]]).decode(96)
    assert pair.shape == (2, 96, 128, 3)


def test_all_problems_come_after_the_good_rows(tmp_path):
    for name in ("good.png", "cut.png", "cut.jpg", "cut.heic"):
        photo().save(tmp_path / name)
    for path in tmp_path.glob("cut.*"):
        path.write_bytes(path.read_bytes()[: -path.stat().st_size // 4])
    photo(192, 256).save(tmp_path / "double.png")
    (tmp_path / "text.png").write_text("hello")
    write_png(tmp_path / "large.png", 10_000, MAX_PIXELS // 10_000 + 1, 8, 0)
    write_png(tmp_path / "vast.png", 100_000, 100_000, 8, 0)
    faults = {
        "absent.png": "missing",
        "cut.png": "truncated",
        "cut.jpg": "truncated",
        "cut.heic": "replace",
        "double.png": "256×192",
        "text.png": "not an image",
        "large.png": "80,000,000 pixels",
        "vast.png": "80,000,000 pixels",
    }
    rows = ImageFiles([[tmp_path / "good.png", tmp_path / name] for name in [*faults, "good.png"]]).decode(48)
    assert next(rows).shape == (2, 48, 64, 3)
    with pytest.raises(ViewgenError) as caught:
        next(rows)
    for problem, (name, fault) in zip(caught.value.problems, faults.items(), strict=True):
        assert name in problem and fault in problem and "\n" not in problem
