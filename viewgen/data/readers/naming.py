"""What the names of files and folders say: which part of a split, and which eye."""

import re
from collections.abc import Iterable

Pair = tuple[str, str]

PART_NAMES = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}
EYES = ("left", "right")
PAIR_NAMING = "NAME_left and NAME_right, or equal names in left/ and right/ folders"

_EYE_IN_NAME = re.compile(r"(?<![^/_-])(left|right)(?=\.[^./]+$)", re.IGNORECASE | re.ASCII)
_EYE_FOLDER = re.compile(r"(?<![^/])(left|right)(?=/)", re.IGNORECASE | re.ASCII)


def possible_pairs(path: str, label_depth: int = 0) -> list[Pair]:
    """The pairs that a path can belong to by its name, then by its innermost left/ or right/ folder.

    The first `label_depth` folders never name an eye.
    """
    name = list(_EYE_IN_NAME.finditer(path))
    folder = [word for word in _EYE_FOLDER.finditer(path) if path.count("/", 0, word.start()) >= label_depth]
    readings = [name] if name else []
    words = folder[-1:] + name
    if folder and len({word[0].lower() for word in words}) == 1:
        readings.append(words)
    return [(_for_eye(path, words, "left"), _for_eye(path, words, "right")) for words in readings]


def pair_up(paths: Iterable[str], label_depth: int = 0) -> dict[str, Pair]:
    """The pair of each path that names an eye. An absent eye gets the path that it should have."""
    choices = {path: pairs for path in paths if (pairs := possible_pairs(path, label_depth))}
    complete: dict[str, Pair] = {}
    # Names go first, so that pairs inside labels called left and right are not torn apart.
    for reading in (0, -1):
        free = {path for path in choices if path not in complete}
        by_stem = {_stem(path): path for path in sorted(free)}
        for path in sorted(free):
            left, right = (eye if eye in free else by_stem.get(_stem(eye)) for eye in choices[path][reading])
            if left and right:
                complete[path] = (left, right)
    return {path: complete.get(path, pairs[-1]) for path, pairs in choices.items()}


def _for_eye(path: str, words: list[re.Match[str]], eye: str) -> str:
    for word in reversed(words):
        if word[0].lower() != eye:
            spelled = eye.upper() if word[0].isupper() else eye.title() if word[0].istitle() else eye
            path = path[: word.start()] + spelled + path[word.end() :]
    return path


def _stem(path: str) -> str:
    """Two cameras may differ in format and letter case."""
    return path.rpartition(".")[0].lower()
