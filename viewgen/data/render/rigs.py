"""Camera rigs. The command line's help imports this module, so it needs only the standard library."""

import math
from dataclasses import dataclass

from viewgen.errors import raise_problems

UP_AXES = ("x", "y", "z", "-x", "-y", "-z")
LABEL_SOURCES = ("file", "folder")
MAX_RAYS_PER_SIDE = 4096


@dataclass(frozen=True)
class Rig:
    """Where the cameras stand and what they record. Lengths are in radii of the object's bounding sphere.

    Attributes:
        azimuths: The number of equal steps round the object. The first, 0°, sees its front, and the camera
            moves counter-clockwise seen from above.
        elevations: Degrees above the horizon.
        size: The side of the square images, in pixels.
        baseline: The distance between two stereo cameras, or 0 for one camera.
        grey: Whether to drop the meshes' colours.
        distance: From the camera to the object's centre. The field of view follows, so a smaller distance
            gives a stronger perspective and the same framing.
        supersampling: Rays per pixel along each side.
        train_azimuths: The first and last azimuth of the training views, or empty for no `split` column.
        validation_margin: Views up to this many degrees outside `train_azimuths` are for validation.
        test_every: Without `train_azimuths`: every so many views is for testing. 0 gives no `split` column.
        scatter: Whether each view's azimuth lies anywhere within its step.
        roll: Each view is turned in its frame by up to this many degrees, either way.
        varied_light: Whether each view has a light of its own direction, softness and tint.
        varied_colour: Whether a mesh without colours gets another one in each view.
        seed: With a mesh's name, it decides all that is random.
    """

    azimuths: int = 31
    elevations: tuple[float, ...] = (20.0,)
    size: int = 128
    baseline: float = 0.0
    grey: bool = False
    distance: float = 5.0
    supersampling: int = 2
    train_azimuths: tuple[float, ...] = ()
    validation_margin: float = 0.0
    test_every: int = 0
    scatter: bool = False
    roll: float = 0.0
    varied_light: bool = False
    varied_colour: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        requirements = [
            *(
                (name, isinstance(value := getattr(self, name), int) and value > 0, "a whole number above 0")
                for name in ("azimuths", "size", "supersampling")
            ),
            (
                "elevations",
                0 < len(self.elevations) == len({angle for angle in self.elevations if -90 <= angle <= 90}),
                "one or more different angles from -90 to 90",
            ),
            (
                "size",
                self.size * self.supersampling <= MAX_RAYS_PER_SIDE,
                f"at most {MAX_RAYS_PER_SIDE} when multiplied by supersampling ({self.supersampling})",
            ),
            ("baseline", 0 <= self.baseline <= 2, "a number from 0 to 2"),
            ("distance", 1.1 <= self.distance <= 1000, "a number from 1.1 to 1000"),
            (
                "train_azimuths",
                len(self.train_azimuths) in (0, 2) and all(map(math.isfinite, self.train_azimuths)),
                "a first and a last angle, or nothing",
            ),
            ("validation_margin", 0 <= self.validation_margin <= 180, "a number from 0 to 180"),
            ("test_every", self.test_every == 0 or self.test_every > 1, "0 or a whole number above 1"),
            ("roll", 0 <= self.roll <= 180, "a number from 0 to 180"),
        ]
        raise_problems(
            [
                f"The rig's {name} must be {wanted}, not {getattr(self, name)!r}."
                for name, is_met, wanted in requirements
                if not is_met
            ]
        )

    @property
    def viewpoints(self) -> list[tuple[float, float]]:
        """Every (azimuth, elevation) in degrees."""
        return [
            (step * 360 / self.azimuths, float(elevation))
            for elevation in self.elevations
            for step in range(self.azimuths)
        ]

    @property
    def eyes(self) -> dict[str, float]:
        """Each camera's column in the manifest, and how far to the right of the viewpoint it stands."""
        return {"left": -self.baseline / 2, "right": self.baseline / 2} if self.baseline else {"image": 0.0}

    def split(self, azimuth: float, number: int = 0) -> str:
        """The part of the data that a mesh's view of this number belongs to; empty if the rig has no split."""
        if not self.train_azimuths:
            return "" if not self.test_every else "train" if (number + 1) % self.test_every else "test"
        first, last = self.train_azimuths
        span = last - first if last >= first else (last - first) % 360
        for name, margin in (("train", 0.0), ("validation", self.validation_margin)):
            if (azimuth - first + margin) % 360 <= span + 2 * margin:
                return name
        return "test"


RIGS = {
    "chairs": Rig(),
    "airplanes": Rig(elevations=tuple(map(float, range(20, 51, 5)))),
    "modelnet2d": Rig(
        azimuths=72,
        elevations=tuple(map(float, range(30, 71, 5))),
        size=96,
        baseline=0.4,
        grey=True,
        train_azimuths=(50.0, 125.0),
        validation_margin=20.0,
    ),
    "sphere": Rig(
        azimuths=12,
        # The middles of belts of equal area.
        elevations=tuple(round(math.degrees(math.asin((belt + 0.5) / 10 - 1)), 1) for belt in range(20)),
        test_every=11,
        scatter=True,
        roll=180.0,
        varied_light=True,
        varied_colour=True,
    ),
}
