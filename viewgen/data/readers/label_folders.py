"""One subfolder of single images or stereo pairs for each label, perhaps inside train/ and test/."""

import logging
from collections.abc import Sequence

import numpy as np

from viewgen.data.images import ImageFiles
from viewgen.data.readers.listing import Listing
from viewgen.data.readers.naming import EYES, PAIR_NAMING, PART_NAMES, pair_up
from viewgen.data.views import Views
from viewgen.errors import ViewgenError, raise_problems

_log = logging.getLogger(__name__)


def read_label_folders(listing: Listing, *, labelled: bool = True) -> Views:
    """Rows in sorted order. Images that lie in no label's folder are skipped if labels are needed."""
    label_level = int(_has_part_folders(listing))
    images = [name for name in listing.images if name.count("/") > label_level or not labelled]
    if not images:
        raise ViewgenError(
            f"{listing.folder} has no images in subfolders; make a subfolder for each label, "
            "or list the images in a views.csv."
        )
    rows = _rows(listing, images, label_level)
    # A folder that names an eye is the one in which the paths of a pair differ.
    folders = [
        [step for step, other in zip(row[0].split("/")[:-1], row[-1].split("/"), strict=False) if step == other]
        for row in rows
    ]
    paths = np.transpose([listing.paths(eye) for eye in zip(*rows, strict=True)])
    return Views.from_arrays(
        ImageFiles(paths),
        ["".join(steps[label_level : label_level + 1]) for steps in folders],
        instances=["/".join(steps[label_level : label_level + 2]) for steps in folders],
        parts=[PART_NAMES[steps[0].lower()] if label_level and steps else "" for steps in folders],
        names=paths[:, 0],
        skipped=listing.skipped(images),
    )


def _has_part_folders(listing: Listing) -> bool:
    """Whether the top folders are parts of a split. A train may just as well be a label, beside a car."""
    tops = {name.partition("/")[0] for name in listing.images if "/" in name}
    nested = {name.partition("/")[0] for name in listing.images if name.count("/") > 1}
    parts = {top for top in tops if top.lower() in PART_NAMES}
    others = sorted(tops - parts)
    if len(parts) > 1 and parts & nested and others:
        raise ViewgenError(
            f"{listing.folder} holds {', '.join(others)} beside {' and '.join(sorted(parts))}; "
            "move those folders into a part of the split, or out of the data."
        )
    if len(parts) > 1 and not others:
        raise_problems(
            [
                f"{listing.folder / part} has no subfolders; make one for each label, or move it away."
                for part in sorted(parts - nested)
            ]
        )
    return bool(nested) and not others


def _rows(listing: Listing, images: list[str], label_level: int) -> Sequence[tuple[str, ...]]:
    """The images as stereo pairs where their names say so, and otherwise one by one."""
    # Where labels belong, left/ and right/ can be eyes only if they are alone and have labels inside them.
    below_parts = [name.lower().split("/")[label_level:] for name in images]
    eyes_above_labels = all(len(steps) > 2 and steps[0] in EYES for steps in below_parts)
    pair_of = pair_up(images, label_level + (not eyes_above_labels))
    pairs = list(dict.fromkeys(pair_of.values()))
    complete = [pair for pair in pairs if all(eye in pair_of for eye in pair)]
    unpaired = [name for name in images if name not in pair_of]

    if len(complete) > len(unpaired):
        raise_problems(
            [
                f"{path} lies among stereo pairs but names no eye; use {PAIR_NAMING}, or list single "
                "images in a views.csv."
                for path in listing.paths(unpaired)
            ]
        )
        left, right = complete[0]
        if left.split("/")[label_level] != right.split("/")[label_level]:
            _log.warning(
                "%s: left/ and right/ are read as the two eyes. If they are labels, rename them, "
                "for example to left-part/ and right-part/.",
                listing.folder,
            )
        return pairs
    if complete or not (unpaired or eyes_above_labels):
        _log.warning(
            "%s: every image is read singly, though some, such as %s, are named like an eye. "
            "For stereo pairs, give all of them %s.",
            listing.folder,
            next(iter(pair_of)),
            PAIR_NAMING,
        )
    return [(name,) for name in images]
