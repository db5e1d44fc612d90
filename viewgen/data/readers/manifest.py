"""A CSV file with one row for each image or stereo pair, as people and spreadsheets write it."""

import csv
import io
import itertools
import logging
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from viewgen.data.images import ImageFiles
from viewgen.data.readers.listing import folder_prefix
from viewgen.data.readers.naming import PART_NAMES
from viewgen.data.views import Views
from viewgen.errors import ViewgenError, raise_problems
from viewgen.spreadsheet import from_text

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")

_FILE_COLUMNS = ("image", "left", "right", "mask")
_OPTIONAL_COLUMNS = ("instance", "azimuth", "elevation", "mask", "split")
_COLUMNS = ("image", "left", "right", "label", "roll", "source", *_OPTIONAL_COLUMNS)
_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 50
_UNIT = r"(?:°|º|deg(?:rees?)?)"
_UNIT_IN_HEADER = re.compile(rf"[\s_]*[(\[]?{_UNIT}[)\]]?$")
_ANGLE = re.compile(rf"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d\d?)?)\s*{_UNIT}?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_UNKNOWN_ANGLES = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
_WINDOWS_DRIVE = re.compile(r"[A-Za-z]:/|//")

_log = logging.getLogger(__name__)


def manifest_in(folder: Path) -> Path | None:
    """The manifest that describes a folder, if it has one."""
    path = folder / "views.csv"
    return path if path.is_file() else None


def read_manifest(path: Path, *, labelled: bool = True) -> Views:
    """Read a manifest, or list every bad cell in one error."""
    lines = _lines(path)
    start, delimiter, header = _find_header(path, lines)
    eyes = _eye_columns(path, header, labelled)
    rows, problems = _rows(lines, start, delimiter, header)

    def column(name: str, parse: Callable[[str], Any]) -> list[Any] | None:
        """The parsed cells, or None for an optional column that is absent or blank."""
        if name not in header:
            return None
        index = header.index(name)
        cells = [row[index] for row in rows.values()]
        if not any(cells) and name not in eyes and name != "label":
            return None
        values = []
        for number, cell in zip(rows, cells, strict=True):
            try:
                values.append(parse(from_text(cell)))
            except ValueError as error:
                problems.append((number, f"{name} {error}"))
                values.append(None)
        return values

    prefix = folder_prefix(path.parent)
    files = {
        name: paths for name in _FILE_COLUMNS if (paths := column(name, lambda cell: _file(_filled(cell), prefix)))
    }
    labels = column("label", _filled if labelled else str) or [""] * len(rows)
    azimuths = column("azimuth", lambda cell: _degrees(cell, delimiter))
    elevations = column("elevation", lambda cell: 180 - (180 - _degrees(cell, delimiter)) % 360)
    rolls = column("roll", lambda cell: _degrees(cell, delimiter))
    rendered = column("source", lambda cell: cell.lower() == "render")
    parts = column("split", _part)
    instances = column("instance", str)
    if problems:
        # Otherwise decoding reports the missing files, together with the damaged ones.
        problems += [
            (number, f"{file} is missing; add the file or correct the path")
            for paths in files.values()
            for number, file in zip(rows, paths, strict=True)
            if file and not _exists(file)
        ]
    raise_problems([f"{path}, row {number}: {problem}." for number, problem in sorted(problems)])
    if not rows:
        raise ViewgenError(f"{path} has no rows below its header; add one for each image.")
    return Views.from_arrays(
        ImageFiles(np.transpose([files[eye] for eye in eyes])),
        labels,
        instances=instances,
        azimuths=azimuths,
        elevations=elevations,
        rolls=rolls,
        rendered=rendered,
        parts=parts,
        names=files[eyes[0]],
        masks=ImageFiles(files["mask"]) if "mask" in files else None,
    )


def _lines(path: Path) -> list[str]:
    try:
        return io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="").readlines()
    except UnicodeDecodeError:
        raise ViewgenError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise ViewgenError(f"{path} cannot be read ({error.strerror}); check the path.") from None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The line and the delimiter that give the most known columns, and the names of all its columns."""
    candidates = [
        (index, delimiter, [_column_name(cell) for cell in line.split(delimiter)])
        for index, line in enumerate(lines[: _MOST_TITLE_LINES + 1])
        for delimiter in _DELIMITERS
    ]
    if not candidates:
        raise ViewgenError(f"{path} is empty; give it the header 'image,label' and a row for each image.")
    index, delimiter, _ = max(candidates, key=lambda candidate: len(set(candidate[2]).intersection(_COLUMNS)))
    # Only now is the line parsed in full: a column of the user's own may quote a delimiter.
    cells = next(csv.reader([lines[index][: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
    return index, delimiter, [_column_name(cell) for cell in cells]


def _column_name(cell: str) -> str:
    return _UNIT_IN_HEADER.sub("", cell.strip().strip('"').strip().lower()[:100])


def _eye_columns(path: Path, header: list[str], labelled: bool) -> list[str]:
    """Check the header, and name the columns that hold the images."""
    problems = [f"has two '{name}' columns; remove one" for name in _COLUMNS if header.count(name) > 1]
    eyes: list[str] = [name for name in ("image", "left", "right") if name in header]
    if eyes not in (["image"], ["left", "right"]):
        problems.append("needs a header with either an 'image' column, or a 'left' and a 'right' column")
    if labelled and "label" not in header:
        problems.append("has no 'label' column; add one that says what each image shows")
    raise_problems([f"{path} {problem}." for problem in problems])
    for name, given in itertools.product(_OPTIONAL_COLUMNS, header):
        if name not in header and given.startswith(name[:4]):
            _log.warning("%s: the column '%s' is ignored; name it '%s' to use it.", path, given, name)
    return eyes


def _rows(
    lines: list[str], start: int, delimiter: str, header: list[str]
) -> tuple[dict[int, list[str]], list[tuple[int, str]]]:
    """The rows below the header by their number in a spreadsheet, and the problems with their layout."""
    rows, problems = {}, []
    # A delimiter at the end of the header adds no column.
    width = max(index for index, name in enumerate(header) if name) + 1
    records = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    for number in itertools.count(start + 2):
        try:
            cells = [cell.strip() for cell in next(records)]
        except StopIteration:
            break
        except csv.Error as error:
            problems.append((number, f"the quotation marks do not match ({error}); correct them"))
            continue
        if extra := [cell for cell in cells[width:] if cell]:
            problems.append(
                (number, f"{extra[0]!r} has no column; name one, or quote the cell that holds {delimiter!r}")
            )
        elif any(cells):
            rows[number] = cells + [""] * (width - len(cells))
    return rows, problems


def _filled(cell: str) -> str:
    if not cell:
        raise ValueError("is empty; fill it in or remove the row")
    return cell


def _file(cell: str, prefix: str) -> str:
    path = cell.replace("\\", "/")
    if _WINDOWS_DRIVE.match(path):
        # The manifest may have moved to another machine together with its images.
        steps = path.split("/")
        moved = (prefix + "/".join(steps[first:]) for first in range(1, len(steps)))
        return next(filter(_exists, itertools.chain([path], moved)), path)
    return path if path.startswith("/") else prefix + path.removeprefix("./")


def _exists(file: str) -> bool:
    try:
        return Path(file).is_file()
    except OSError:  # A cell of prose may be too long for a file name.
        return False


def _degrees(cell: str, delimiter: str) -> float:
    text = cell.lower().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    if text in _UNKNOWN_ANGLES:
        return math.nan
    if not (match := _ANGLE.fullmatch(text)):
        raise ValueError(f"{cell!r} is not an angle; write degrees, such as 22.5 or -30")
    number = match[1]
    if delimiter == "," and _THOUSANDS.fullmatch(number):
        raise ValueError(f"{cell!r} is ambiguous; write {number.replace(',', '.')} or {number.replace(',', '')}")
    return float(number.replace(",", "."))


def _part(cell: str) -> str:
    if cell and cell.lower() not in PART_NAMES:
        raise ValueError(f"{cell!r} is unknown; write train, validation or test")
    return PART_NAMES.get(cell.lower(), "")
