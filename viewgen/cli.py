"""The command line's arguments. It imports only the standard library, so that help comes at once."""

# Without this, `inspect.signature` fails on the types that are imported only for checking.
from __future__ import annotations

import argparse
import errno
import math
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from viewgen import __version__
from viewgen.data.render.rigs import LABEL_SOURCES, RIGS, UP_AXES
from viewgen.data.split_rule import SPLIT_NAMES
from viewgen.errors import ViewgenError

if TYPE_CHECKING:
    from viewgen.experiment import Recipe

MODELS = ("cnn2", "pnn")
MOST_PROBLEMS_SHOWN = 100


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # So that -30:30 and -y are taken as values, and not as options.
        self._negative_number_matcher = re.compile(r"^-([\d.]|[xyz]$)")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"viewgen: {message}; see {self.prog} --help.\n")


def main(arguments: Sequence[str] | None = None) -> None:
    _run(_parser().parse_args(arguments))


def train_recipe(recipe: Recipe) -> None:
    """`viewgen train`, for a recipe that is run as a script."""
    parser = _Parser(description="Train this recipe.")
    _add_train(parser)
    parser.set_defaults(command="train", recipe=recipe)
    _run(parser.parse_args())


def _run(options: argparse.Namespace) -> None:
    try:
        from viewgen import commands

        getattr(commands, options.command)(options)
    except ViewgenError as error:
        more = len(error.problems) - MOST_PROBLEMS_SHOWN
        lines = str(error).split("\n  ")[: MOST_PROBLEMS_SHOWN + 1] + [f"and {more:,} more."] * (more > 0)
        sys.exit("viewgen: " + "\n  ".join(lines))
    except KeyboardInterrupt:
        print(f"\nviewgen: Interrupted.{_how_to_resume(options)}", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:
        # The reader of the results, such as `head`, has had enough.
        sys.stderr.close()
        sys.exit(141)
    except Exception as error:
        # TensorFlow and HDF5 report a failed write with errors of their own, which quote the system's words.
        if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
            sys.exit(f"\nviewgen: The disk is full; free some space.{_how_to_resume(options)}")
        if isinstance(error, OSError):
            sys.exit(
                f"viewgen: {error.filename or 'A file'} cannot be used ({error.strerror or error}); check the path."
            )
        raise


def _how_to_resume(options: argparse.Namespace) -> str:
    resumable = options.command in ("train", "render", "ablate", "tune", "demo")
    return " The same command goes on from where it stopped." if resumable else ""


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="viewgen", description="Recognize objects from viewpoints that were not in training.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, takes_run: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if takes_run:
            added.add_argument("run", type=Path, metavar="RUN", help="a folder that train or enroll wrote")
        return added

    demo = command("demo", "train both models on objects that are built in code")
    _add_out(demo, "DIR", default=Path("demo"))

    render = command("render", "photograph meshes from many viewpoints")
    render.add_argument("meshes", type=Path, metavar="MESHES", help="a mesh, or a folder of them")
    render.add_argument("--rig", required=True, choices=RIGS, help="the viewpoints and cameras")
    _add_out(render, "DIR", overwrite=False)
    render.add_argument("--up", choices=UP_AXES, help="the meshes' upward axis (default: y for glTF, else z)")
    render.add_argument("--label-from", choices=LABEL_SOURCES, help="(default: the top subfolder, else the file)")
    render.add_argument("--azimuths", type=int, metavar="N", help="equal steps round the object")
    render.add_argument("--elevations", type=_angle, nargs="+", metavar="DEGREES")
    render.add_argument("--size", type=int, metavar="PIXELS")
    _add_settings(render, "change any field of the rig")

    train = command("train", "train a model, or resume an unfinished run")
    train.add_argument("model", choices=MODELS)
    _add_train(train)

    _add_data(command("evaluate", "score a run, and print the figures as JSON", takes_run=True))

    predict = command("predict", "classify images, and print CSV", takes_run=True)
    predict.add_argument("paths", nargs="+", metavar="PATH", help="images, folders or manifests")
    predict.add_argument("--top", type=_count, default=1, metavar="K", help="give the K likeliest classes")
    predict.add_argument("--reject", action="store_true", help="answer unknown for objects not in the gallery")
    predict.add_argument("--json", action="store_true", help="print JSON instead")

    enroll = command("enroll", "add objects to a PNN without training", takes_run=True)
    _add_data(enroll)
    _add_out(enroll, "RUN2")

    turn = command("turn", "draw an object from other viewpoints", takes_run=True)
    turn.add_argument("image", metavar="IMAGE")
    turn.add_argument("--azimuth", type=_angle, nargs="+", required=True, metavar="DEGREES", help="absolute angles")
    turn.add_argument("--elevation", type=_angle, metavar="DEGREES", help="(default: the training views' median)")
    turn.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .gif animates; others get a strip")

    ablate = command("ablate", "train every CNN² variant of the published ablation study")
    _add_data(ablate)
    _add_out(ablate, "DIR", overwrite=False)
    ablate.add_argument("--only", nargs="+", metavar="VARIANT", help="train only these")
    ablate.add_argument("--seeds", type=_count, default=1, metavar="N", help="seeds for each variant (default: 1)")
    ablate.add_argument("--epochs", type=_count, default=8, metavar="N", help="for each row (default: 8)")

    tune = command("tune", "search for better settings on validation views")
    tune.add_argument("model", choices=MODELS)
    _add_data(tune)
    _add_out(tune, "DIR", overwrite=False)
    tune.add_argument("--trials", type=_count, default=10, metavar="N", help="(default: 10)")
    _add_config(tune)

    export = command("export", "write a run for another runtime", takes_run=True)
    export.add_argument("--format", required=True, choices=("saved_model", "onnx", "litert"))
    _add_out(export, "PATH")
    return parser


def _add_train(parser: argparse.ArgumentParser) -> None:
    split = _add_data(parser)
    split.add_argument("--validate", action="store_true", help="score on validation views, not the test views")
    _add_out(parser, "RUN")
    _add_config(parser)
    parser.add_argument("--tensorboard", action="store_true", help="write logs to RUN/tensorboard")


def _add_config(parser: argparse.ArgumentParser) -> None:
    base = parser.add_mutually_exclusive_group()
    base.add_argument("--preset", default="fast", help="fast (the default), best or paper")
    base.add_argument("--config", type=Path, metavar="FILE", help="JSON, from tune or a run's config.json")
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument("--epochs", type=_count, metavar="N", help="(default: fitted to the data)")
    parser.add_argument("--mirror", action="store_true", help="a mirror image keeps its label")
    _add_settings(parser, "change any field of the config")


def _add_data(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    parser.add_argument("--data", required=True, help="a manifest, a folder, or tfds:NAME")
    split = parser.add_argument_group("what to hold out")
    split.add_argument("--split", choices=SPLIT_NAMES)
    split.add_argument("--full-objects", type=int, metavar="N", help="few-view: objects that keep all views")
    split.add_argument("--known-views", type=_places, metavar="A,B,C", help="few-view: the others' azimuths, from 0")
    split.add_argument("--train-azimuth", type=_range, metavar="A:B", help="train on these degrees alone")
    split.add_argument("--train-elevation", type=_range, metavar="A:B")
    return split


def _add_out(parser: argparse.ArgumentParser, name: str, overwrite: bool = True, default: Path | None = None) -> None:
    parser.add_argument("--out", type=Path, required=default is None, default=default, metavar=name)
    if overwrite:
        parser.add_argument("--overwrite", action="store_true", help=f"replace what is in {name}")


def _add_settings(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument("--set", action="extend", nargs="+", default=[], metavar="FIELD=VALUE", help=summary)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _places(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d+(, ?\d+)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 3,13,23")
    return tuple(map(int, text.split(",")))


def _angle(text: str) -> float:
    try:
        if math.isfinite(angle := float(text)):
            return angle
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of degrees")


def _range(text: str) -> tuple[float, float]:
    if text.count(":") != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a range such as 0:100")
    first, last = map(_angle, text.split(":"))
    return first, last
