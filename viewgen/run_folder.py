"""The life of a run's folder: claimed, resumed after a crash, and filled only with complete results."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from viewgen.configs import differences
from viewgen.errors import ViewgenError
from viewgen.files import write_json

CONFIG, METRICS, MODEL, SAVED_MODEL = "config.json", "metrics.json", "model.keras", "saved_model"
REPORT, TENSORBOARD, UNFINISHED = "report.html", "tensorboard", "unfinished"
PLAN = "plan.json"
DIGESTS = {"data.fingerprint": "the data differs", "recipe": "the recipe's code differs"}
PLOTS = ("learning-curve", "confusion", "accuracy-by-angle", "mistakes", "turned", "error-by-turn")


def check_free(out: Path, overwrite: bool, may_resume: bool = True) -> None:
    """Refuse a folder with anything in it but an unfinished run, before any slow work."""
    if out.exists() and not out.is_dir():
        raise ViewgenError(f"{out} is a file; give --out a folder.")
    if overwrite or not out.exists():
        return
    unfinished = (out / UNFINISHED / PLAN).exists()
    if unfinished and may_resume:
        return
    if unfinished or (out / CONFIG).exists():
        raise ViewgenError(f"{out} already holds a run; add --overwrite to replace it, or choose another folder.")
    if any(path.name != UNFINISHED and path.name[0] != "." for path in out.iterdir()):
        raise ViewgenError(f"{out} is not empty; add --overwrite to write into it, or choose another folder.")


def resumes(out: Path, plan: dict[str, Any], overwrite: bool) -> bool:
    """Whether `out` holds an unfinished run of this plan. One of another plan needs `overwrite`."""
    path = out / UNFINISHED / PLAN
    if not path.exists():
        return False
    return not refuse_other_plan(path, plan, overwrite, "add --overwrite to start again")


def refuse_other_plan(path: Path, plan: dict[str, Any], allow: bool, remedy: str) -> bool:
    """Name the differences from the plan in `path`. With `allow`, only say whether there are any."""
    changed = differences(json.loads(path.read_bytes()), json.loads(json.dumps(plan)))
    if changed and not allow:
        named = [
            DIGESTS.get(name) or f"{name.split('.', 1)[-1]} was {was}, not {now}"
            for name, (was, now) in changed.items()
        ]
        raise ViewgenError(f"{path.parent} was begun otherwise ({'; '.join(named)}); repeat that, or {remedy}.")
    return bool(changed)


def claim_for_study(out: Path, plan: dict[str, Any]) -> None:
    """Begin an ablation or a search in a new folder, or go on with the one of this plan."""
    if (out / PLAN).exists():
        refuse_other_plan(out / PLAN, plan, False, "choose another folder")
    elif out.exists() and any(path.name[0] != "." for path in out.iterdir()):
        raise ViewgenError(f"{out} is not empty; choose another folder.")
    else:
        write_json(out / PLAN, plan)


def start(out: Path, plan: dict[str, Any]) -> None:
    """Begin anew. A finished run in `out` stays whole until the new one replaces it."""
    _drop_unfinished(out)
    write_json(out / UNFINISHED / PLAN, plan)


def abandon_if_unstarted(out: Path) -> None:
    """Forget a plan that was refused before its first checkpoint, so that it does not block the corrected one."""
    if not any((out / UNFINISHED).glob("*.npz")):
        _drop_unfinished(out)


@contextlib.contextmanager
def publishing(out: Path) -> Iterator[Path]:
    """A folder to write results to. They move into `out` once all are complete, `config.json` last."""
    staged = out / UNFINISHED / "results"
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir(parents=True)
    try:
        yield staged
    except BaseException:
        shutil.rmtree(staged, ignore_errors=True)
        raise
    for name in (CONFIG, *(f"{plot}.png" for plot in PLOTS)):
        (out / name).unlink(missing_ok=True)
    shutil.rmtree(out / SAVED_MODEL, ignore_errors=True)
    for path in sorted(staged.iterdir(), key=lambda path: path.name == CONFIG):
        path.replace(out / path.name)
    _drop_unfinished(out)


def _drop_unfinished(out: Path) -> None:
    # The plan goes first, so that no kill can leave it with only some of its checkpoints.
    (out / UNFINISHED / PLAN).unlink(missing_ok=True)
    if (out / UNFINISHED).exists():
        shutil.rmtree(out / UNFINISHED)
