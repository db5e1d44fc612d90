import shutil
import zipfile
from pathlib import Path

from helpers import python

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_source_file(tmp_path):
    source = tmp_path / "source"
    for folder in ("viewgen", "layers", "recipes"):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    expected = {
        path.relative_to(source).as_posix() if folder == "viewgen" else f"viewgen/{folder}/{path.name}"
        for folder in ("viewgen", "layers", "recipes")
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    python("-c", f"from setuptools import build_meta; build_meta.build_wheel({str(tmp_path)!r})", cwd=source)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == expected
