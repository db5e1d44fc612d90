import numpy as np
import pytest
from PIL import Image

from viewgen.data import Views, loading
from viewgen.data.loading import prepare_targets, prepare_views
from viewgen.data.prepare import Preparation, prepare
from viewgen.errors import ViewgenError

RANDOM = np.random.default_rng(0)
CROPPED = Preparation(44, 4, crop=True)


def prepared(image, preparation):
    return prepare(image[None], preparation).numpy()[0].astype(int)


def scene(background, top=10, left=30, scale=1, noise=0):
    """A red object, 40 high and 20 wide."""
    image = np.full((90, 120, 3), background, float)
    image[top : top + 40, left : left + 20] = (200, 30, 30)
    image = image.repeat(scale, 0).repeat(scale, 1)
    return np.clip(image + RANDOM.normal(0, noise, image.shape), 0, 255).astype(np.uint8)


def test_halving_averages_each_block_of_four():
    image = RANDOM.integers(0, 256, (96, 96, 1), np.uint8)
    expected = image.reshape(48, 2, 48, 2, 1).mean(axis=(1, 3))
    assert np.abs(prepared(image, Preparation(48, 1)) - expected).max() <= 0.51


def test_colour_becomes_grey_as_in_pillow():
    image = RANDOM.integers(0, 256, (8, 8, 3), np.uint8)
    assert np.abs(prepared(image, Preparation(8, 1))[..., 0] - Image.fromarray(image).convert("L")).max() <= 1


def test_a_wide_image_is_padded_and_not_distorted():
    image = np.zeros((20, 40, 1), np.uint8)
    image[4:16, 14:26] = 255
    rows, columns = np.nonzero(prepared(image, Preparation(20, 1))[..., 0] > 127)
    assert np.ptp(rows) == np.ptp(columns) == 5


def test_a_region_is_cut_out_first():
    image = RANDOM.integers(0, 256, (40, 80, 3), np.uint8)
    np.testing.assert_array_equal(
        prepared(image, Preparation(20, 3, region=(0.5, 0.25, 0.75, 0.75))), image[10:30, 40:60]
    )
    with pytest.raises(ViewgenError, match="fractions"):
        Preparation(20, 3, region=(0, 0, 640, 480))


@pytest.mark.parametrize(
    "image",
    [
        scene(255),
        scene(0, top=45, left=90),
        scene((20, 120, 220), top=0),
        scene((128, 128, 128), noise=3),
        scene(255, scale=9),
    ],
)
def test_the_object_is_cropped_alike_on_any_plain_background_anywhere_at_any_size(image):
    expected = np.tile([255, 255, 255, 0], (44, 44, 1))
    expected[2:42, 12:32] = (200, 30, 30, 255)
    assert np.abs(prepared(image, CROPPED) - expected).mean() < 2.5


def test_without_cropping_the_size_remains():
    mask = prepared(scene(255), Preparation(60, 4))[..., 3]
    assert mask.sum() / 255 == pytest.approx(20 * 10, rel=0.01)


def half_sky():
    image = RANDOM.integers(0, 256, (60, 60, 3), np.uint8)
    image[:45] = 230
    return image


@pytest.mark.parametrize(
    "image", [RANDOM.integers(0, 256, (60, 60, 3), np.uint8), half_sky(), np.full((60, 60, 3), 9, np.uint8)]
)
def test_without_a_plain_background_or_an_object_the_whole_frame_is_used(image):
    result = prepared(image, Preparation(60, 4))
    assert (result[..., 3] == 255).all()
    np.testing.assert_array_equal(result[..., :3], image)


def test_the_datas_masks_give_the_targets_where_no_object_is_found():
    images, masks = RANDOM.integers(0, 256, (1, 40, 40, 3), np.uint8), np.zeros((1, 40, 40), np.uint8)
    masks[0, 5:25, 10:20] = 1
    views = Views.from_arrays(images, masks=masks)
    inputs = prepare_views(views, CROPPED)
    assert inputs.images[0, 0, 22, 5, 3] == 255
    assert prepare_targets(views, inputs, CROPPED)[0, 0, 22, [5, 22], 3].tolist() == [0, 255]


def test_large_results_go_to_disk_unchanged(stereo_views, monkeypatch):
    in_memory = prepare_views(stereo_views, Preparation(16, 1)).images
    monkeypatch.setattr(loading, "MEMORY_BYTES", 100)
    on_disk = prepare_views(stereo_views, Preparation(16, 1)).images
    assert isinstance(on_disk, np.memmap)
    np.testing.assert_array_equal(on_disk, in_memory)
