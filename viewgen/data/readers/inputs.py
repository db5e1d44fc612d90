"""The images to predict or turn, from any mix of files, folders and manifests."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from viewgen.data.images import ImageFiles, is_image
from viewgen.data.readers.listing import Listing
from viewgen.data.readers.manifest import MANIFEST_SUFFIXES, manifest_in, read_manifest
from viewgen.data.readers.naming import PAIR_NAMING, pair_up, possible_pairs
from viewgen.data.readers.smallnorb import read_smallnorb
from viewgen.data.views import Views
from viewgen.errors import ViewgenError, raise_problems

# A manifest's row has its eyes settled. A bare path may still need its other eye.
_Entry = str | tuple[str, ...]


def read_inputs(paths: Sequence[str], eyes: int) -> Views:
    """One row for each image (`eyes=1`) or stereo pair (`eyes=2`), in the order given.

    `paths` are images, folders and manifests, or one SmallNORB folder. The other eye of an image is found
    by its name; two images that name no eye are left, then right. Of stereo data, one eye is the left.
    """
    entries: list[_Entry] = []
    problems: list[str] = []
    skipped: Counter[str] = Counter()
    for given in paths:
        path = Path(given).expanduser()
        try:
            if not path.exists() and not is_image(given):
                raise ViewgenError(f"{given} does not exist; give an image, a folder or a manifest.")
            if manifest := path if path.suffix.lower() in MANIFEST_SUFFIXES else manifest_in(path):
                entries += _manifest_rows(manifest, eyes)
            elif not path.is_dir():
                entries.append(path.as_posix())
            elif (smallnorb := read_smallnorb(listing := Listing.of(path))) is not None:
                if len(paths) > 1:
                    raise ViewgenError(f"{given} holds SmallNORB; give it without other paths.")
                assert not isinstance(smallnorb.images, ImageFiles)
                return dataclasses.replace(smallnorb, images=smallnorb.images[:, :eyes])
            elif listing.images:
                entries += listing.paths(listing.images)
                skipped += listing.skipped(listing.images)
            else:
                raise ViewgenError(f"{given} holds no images; give a folder that does.")
        except ViewgenError as error:
            problems += error.problems

    if eyes == 1:
        rows = [(entry,) if isinstance(entry, str) else entry for entry in entries]
    elif len(paths) == 2 and all(is_image(path) and not possible_pairs(Path(path).as_posix()) for path in paths):
        rows = [tuple(map(str, entries))]
    else:
        rows = _stereo_rows(entries, problems)
    raise_problems(problems)
    return Views.from_arrays(ImageFiles(rows), names=[row[0] for row in rows], skipped=skipped)


def _manifest_rows(path: Path, eyes: int) -> list[tuple[str, ...]]:
    images = read_manifest(path, labelled=False).images
    assert isinstance(images, ImageFiles)
    if images.eyes < eyes:
        raise ViewgenError(f"{path} lists single images, but pairs are needed; give it 'left' and 'right' columns.")
    return [tuple(row) for row in images.paths[:, :eyes].tolist()]


def _stereo_rows(entries: list[_Entry], problems: list[str]) -> list[tuple[str, ...]]:
    """A row for each pair, in the place of whichever eye comes first."""
    files = {entry for entry in entries if isinstance(entry, str)}
    siblings = {eye for file in files for pair in possible_pairs(file) for eye in pair} - files
    pair_of = pair_up(files | {sibling for sibling in siblings if Path(sibling).exists()})
    rows, seen = [], set()
    for entry in entries:
        if not isinstance(entry, str):
            rows.append(entry)
        elif entry not in pair_of:
            problems.append(f"{entry} has no second eye; use {PAIR_NAMING}, or give two files: left, then right.")
        elif pair_of[entry] not in seen:
            seen.add(pair_of[entry])
            rows.append(pair_of[entry])
    return rows
