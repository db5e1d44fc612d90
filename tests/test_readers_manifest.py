import csv

import numpy as np
import pytest

from viewgen.data.readers import read
from viewgen.errors import ViewgenError
from viewgen.spreadsheet import as_text

PLAIN = """\
image,label,azimuth,elevation,split
shots/a.png,007,330,22.5,train
shots/b é.png,NA,0,-10,validation
"""


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "shots").mkdir()
    for name in ("a.png", "b é.png"):
        (tmp_path / "shots" / name).touch()

    def write(text):
        (tmp_path / "views.csv").write_bytes(text.encode())
        return tmp_path / "views.csv"

    return write


def problems_of(path):
    with pytest.raises(ViewgenError) as caught:
        read(path)
    return caught.value.problems


VARIANTS = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";").replace("22.5", "22,5"),
    "quoted decimal comma": PLAIN.replace("22.5", '"22,5"'),
    "tabs": PLAIN.replace(",", "\t"),
    "padding": PLAIN.replace(",", " , "),
    "byte-order mark": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "header": PLAIN.replace("image,label,azimuth,elevation", '"Image", LABEL ,Azimuth (°),elevation_deg'),
    "title": 'Image, by "Jo\n,,,,\n' + PLAIN,
    "blank rows": PLAIN.replace("\n", "\n\n,,,,\n"),
    "blank columns": "".join(f",{line},\n" for line in PLAIN.splitlines()),
    "blank optional column": PLAIN.replace("split", "split,mask,instance"),
    "backslashes": PLAIN.replace("shots/", ".\\shots\\"),
    "another machine": PLAIN.replace("shots/", "C:\\Users\\Jo\\data\\shots\\"),
    "other angles": PLAIN.replace("330", "-30").replace(",0,-10", ",360,350"),
    "typeset angles": PLAIN.replace("330", "\N{MINUS SIGN}30°").replace("22.5", "+22.5 deg"),
    "split names": PLAIN.replace("train", "Training").replace("validation", "VAL"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_agree(manifest, tmp_path, variant):
    views = read(manifest(VARIANTS[variant]))
    assert views.names.tolist() == [f"{tmp_path}/shots/a.png", f"{tmp_path}/shots/b é.png"]
    assert views.images.paths[:, 0].tolist() == views.names.tolist()
    assert views.labels.tolist() == views.instances.tolist() == ["007", "NA"]
    assert views.viewpoints.tolist() == [[330, 22.5], [0, -10]]
    assert views.parts.tolist() == ["train", "validation"]
    assert views.masks is None and not views.mirror_invariant


def test_pairs_masks_and_absolute_paths(manifest, tmp_path):
    manifest("right,left,mask,label,azimuth\n/data/r.png,l.png,m.png,mug,\nr.png,l.png,m.png,mug,5\n")
    views = read(tmp_path)
    assert views.images.paths[0].tolist() == [f"{tmp_path}/l.png", "/data/r.png"]
    assert views.masks.paths[0].tolist() == [f"{tmp_path}/m.png"]
    np.testing.assert_equal(views.azimuths, [np.nan, 5])


def test_escaped_labels_round_trip(tmp_path):
    labels = ["=1+1", "'=1", "-", "a,b", 'the "one"', "<script>", "two\nlines"]
    with (tmp_path / "views.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "label"), *((as_text("-a.png"), as_text(x)) for x in labels)])
    views = read(tmp_path)
    assert views.labels.tolist() == labels
    assert views.names[0] == f"{tmp_path}/-a.png"


def test_instances_of_different_labels_stay_apart(manifest):
    views = read(manifest("image,label,instance\na,cup,1\nb,mug,1\nc,mug,2\nd,mug,\n"))
    assert views.instances.tolist() == ["cup/1", "mug/1", "2", "mug"]


def test_labels_are_optional_only_on_request(manifest):
    path = manifest("image\nshots/a.png\n")
    assert read(path, labelled=False).labels.tolist() == [""]
    assert "no 'label' column" in problems_of(path)[0]


def test_all_bad_cells_and_missing_files_at_once(manifest):
    rows = {
        "shots/a.png,,0,train": "label is empty",
        ",mug,0,train": "image is empty",
        "shots/a.png,mug,north,train": "azimuth 'north' is not an angle",
        "shots/a.png,mug,inf,train": "azimuth 'inf' is not an angle",
        'shots/a.png,mug,"1,080",train': "azimuth '1,080' is ambiguous; write 1.080 or 1080",
        "shots/a.png,mug,0,holdout": "split 'holdout' is unknown",
        "shots/a.png,mug,22,5,train": "'train' has no column",
        "shots/gone.png,mug,0,train": "gone.png is missing",
        'shots/a.png,"mug,0,train': "quotation marks",
    }
    problems = problems_of(manifest("Title\nimage,label,azimuth,split\n" + "\n".join(rows)))
    for number, (problem, fault) in enumerate(zip(problems, rows.values(), strict=True), start=3):
        assert f"views.csv, row {number}: " in problem and fault in problem


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "is empty"),
        ("image,label\n", "no rows"),
        ("a.png,mug\n", "'image' column"),
        ("left,label\na.png,mug\n", "'right' column"),
        ("image,left,right,label\n", "either"),
        ("image,label,Label\n", "two 'label' columns"),
    ],
)
def test_bad_headers(manifest, text, fault):
    assert fault in problems_of(manifest(text))[0]


def test_a_misspelt_column_is_pointed_out(manifest, caplog):
    read(manifest("image,label,azimut,notes\na.png,mug,3,new\n"))
    [message] = caplog.messages
    assert "'azimut' is ignored" in message


def test_other_files_name_the_remedy(tmp_path):
    (tmp_path / "old.csv").write_bytes(PLAIN.encode("cp1252"))
    (tmp_path / "book.xlsx").touch()
    assert "CSV UTF-8" in problems_of(tmp_path / "old.csv")[0]
    assert "CSV UTF-8" in problems_of(tmp_path / "book.xlsx")[0]
    assert "does not exist" in problems_of(tmp_path / "absent")[0]
