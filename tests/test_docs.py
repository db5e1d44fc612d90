"""Runs the examples in the docs, in one folder and in this order, with the presets cut down."""

import dataclasses
import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import python, tiny_cnn2, tiny_pnn
from PIL import Image

from viewgen.recipes import cnn2, pnn

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    *(f"docs/{name}.md" for name in ("stereo", "photos", "cad", "research", "runs", "python", "pretrained")),
    "saved_models/README.md",
]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, stereo_views, toy_views, toy_folder):
    folder = tmp_path_factory.mktemp("docs")
    shutil.copytree(toy_folder, folder / "turntable")
    shutil.copytree(toy_folder.parent / "meshes", folder / "meshes")
    (folder / "saved_models").symlink_to(ROOT / "saved_models")
    images = {
        f"pairs/{label}/{number:03}_{side}.png": stereo_views.images[first + number, eye]
        for label, first in (("bracket", 0), ("hinge", 24))
        for number in range(8)
        for eye, side in enumerate(("left", "right"))
    } | {
        f"{label}/{name}.jpg": toy_views.images[first + number, 0]
        for label, first in (("photos/blue mug", 72), ("photos/stapler", 24), ("new-photos/stool", 48))
        for number, name in enumerate(("front", "side", "back"))
    }
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.squeeze()).save(folder / name)
    return folder


def test_the_examples_run(workspace, cli, monkeypatch):
    monkeypatch.chdir(workspace)
    monkeypatch.setitem(cnn2.PRESETS, "fast", tiny_cnn2(epochs=1))
    monkeypatch.setitem(cnn2.PRESETS, "paper", dataclasses.replace(cnn2.PRESETS["paper"], epochs=1))
    monkeypatch.setitem(pnn.PRESETS, "fast", tiny_pnn(epochs=1))
    # Other tests draw the plots.
    monkeypatch.setattr("viewgen.saving.write_report", lambda *arguments: None)
    for page in PAGES:
        examples = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
        assert examples, page
        names = {}
        for language, code in examples:
            if language == "python":
                exec(code, names)
            else:
                for line in code.splitlines():
                    assert cli(*shlex.split(line.removeprefix("viewgen "))), line


def test_links_and_pictures_exist():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "saved_models").rglob("*.md")]:
        for target in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.parametrize(
    ("recipe", "data", "line", "changed"),
    [
        (
            "cnn2",
            "pairs",
            "network = build(config, len(classes), views.pixels.shape[2:])",
            "network = keras.Model(network.input, keras.layers.Dense(2, 'softmax', name='mine')("
            "network.layers[-2].output))",
        ),
        (
            "pnn",
            "photos",
            "network = build_encoder(config, few_objects)",
            "network = keras.Model(network.input, keras.layers.UnitNormalization(name='mine', dtype='float32')("
            "keras.layers.Dense(16)(network.output)), name='image_encoder')",
        ),
    ],
)
def test_a_copied_recipe_with_a_changed_layer_gives_a_run(recipe, data, line, changed, workspace, cli, tmp_path):
    source = (ROOT / "recipes" / f"{recipe}.py").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(source.replace(line, f"{line}\n        {changed}"), encoding="utf-8")
    python("mine.py", "--data", workspace / data, "--out", "run", "--epochs", 1, "--set", "size=16", cwd=tmp_path)
    assert b'"mine"' in (tmp_path / "run" / "model.keras").read_bytes()
    assert "accuracy" in cli("evaluate", tmp_path / "run", "--data", workspace / data)
    assert len(cli("predict", tmp_path / "run", workspace / data).splitlines()) == {"cnn2": 17, "pnn": 7}[recipe]
