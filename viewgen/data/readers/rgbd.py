"""The RGB-D Object data set: `<category>_<n>_<video>_<frame>_crop.png`, beside depth, mask and pose files."""

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from viewgen.data.images import ImageFiles
from viewgen.data.readers.listing import Listing
from viewgen.data.views import PARTS, Views
from viewgen.errors import raise_problems

_FILE_NAME = re.compile(
    r"(?:.*/)?(?P<instance>[^/]+_\d+)_(?P<video>[124])_(?P<frame>\d+)_(?P<kind>depth|mask|)crop\.png"
)
_ELEVATION_OF_VIDEO = {"1": 30, "2": 45, "4": 60}
# CNN² trains on the first two ninths of each video and validates on the third.
_PART_ENDS = (2 / 9, 3 / 9)


def read_rgbd(listing: Listing) -> Views | None:
    """The colour crops of each video in frame order; None if the folder has another layout."""
    videos: defaultdict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for match in listing.matches(_FILE_NAME):
        if not match["kind"]:
            videos[match["instance"], match["video"]][int(match["frame"])] = match.string
    if not videos:
        return None
    files = set(listing.files)
    rows, pose_files = [], []
    problems: list[str] = []
    for (instance, video), name_of_frame in sorted(videos.items()):
        frames, poses = sorted(name_of_frame), {}
        for frame in frames:
            if (pose_file := name_of_frame[frame].removesuffix("crop.png") + "pose.txt") in files:
                pose_files.append(pose_file)
                poses[frame] = _pose(listing.folder / pose_file, problems)
        parts = np.take(PARTS, np.digitize(np.arange(len(frames)) / len(frames), _PART_ENDS))
        rows += [
            (name_of_frame[frame], instance, azimuth, _ELEVATION_OF_VIDEO[video], part)
            for frame, azimuth, part in zip(frames, _azimuths(frames, poses), parts, strict=True)
        ]
    raise_problems(problems)
    names, instances, azimuths, elevations, part_column = zip(*rows, strict=True)
    paths = listing.paths(names)
    return Views.from_arrays(
        ImageFiles(paths),
        [instance.rpartition("_")[0] for instance in instances],
        instances=instances,
        azimuths=azimuths,
        elevations=elevations,
        parts=part_column,
        names=paths,
        mirror_invariant=True,
        skipped=listing.skipped([*names, *pose_files]),
    )


def _pose(path: Path, problems: list[str]) -> float:
    try:
        return float(path.read_bytes())
    except OSError, ValueError:
        problems.append(f"{path} does not hold an angle in degrees; correct or remove it.")
        return math.nan


def _azimuths(frames: list[int], poses: dict[int, float]) -> np.ndarray:
    """An azimuth for every frame of a video, given that the turntable keeps its speed."""
    known_frames = np.array(list(poses) or frames[:1])
    known_angles = np.unwrap(list(poses.values()) or [0.0], period=360)
    if len(poses) > 1:
        speed = (known_angles[-1] - known_angles[0]) / (known_frames[-1] - known_frames[0])
    else:
        speed = 360 / (frames[-1] - frames[0] + 1)  # A video is one revolution.
    frames_outside = frames - np.clip(frames, known_frames[0], known_frames[-1])
    return np.interp(frames, known_frames, known_angles) + speed * frames_outside
