"""What a finished run does with more data: predict, evaluate, enrol and turn."""

import dataclasses
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from viewgen import run_folder
from viewgen.configs import as_json, with_changes
from viewgen.data import checks
from viewgen.data.loading import prepare_views
from viewgen.data.split_rule import NO_RULE, SplitRule
from viewgen.data.splits import NO_ROWS, Split, split_views
from viewgen.data.training_data import Source, as_views, assemble
from viewgen.data.views import Views
from viewgen.enrolment import enrolled, gallery_of
from viewgen.errors import ViewgenError, raise_problems
from viewgen.inference import outputs_by_batch, score, turned_images
from viewgen.models.pose import turning_angles
from viewgen.runs import Run


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The answer for one image or pair.

    Attributes:
        name: Its path; the left image's for a pair.
        labels: The likeliest classes, best first.
        probabilities: Theirs.
        known: Whether a gallery holds the object; None for a model without one.
    """

    name: str
    labels: list[str]
    probabilities: list[float]
    known: bool | None


def predict(run: Run, views: Views, top: int = 1) -> Iterator[Prediction]:
    """One prediction for each row, in order. Bad images are all reported before the first."""
    if views.eyes < run.eyes:
        raise ViewgenError("This model takes stereo pairs; give a left and a right image for each view.")
    prepared, names = _prepared(run, views), iter(views.names.tolist())
    for outputs in outputs_by_batch(run.model, prepared, np.arange(len(views))):
        for row, probabilities in enumerate(outputs["probabilities"]):
            best = np.argsort(-probabilities, kind="stable")[:top]
            known = bool(outputs["known"][row]) if "known" in outputs else None
            yield Prediction(next(names), [run.classes[n] for n in best], probabilities[best].tolist(), known)


def evaluate(run: Run, data: Source, split: SplitRule = NO_RULE) -> dict[str, Any]:
    """The keys of `metrics.json`, measured on the split's test views.

    Without a split: on the run's own test views if this is its data, and else on every row.
    """
    views = as_views(data)
    raise_problems(checks.label_problems(views))
    digest, own = checks.fingerprint(views), run.record["data"]
    if digest == own["fingerprint"] and own["holds_test_views"] and split == NO_RULE and not run.record.get("enrolled"):
        _tell("The saved model has learnt all of this data. These figures are from before it saw the test views.")
        return run.metrics
    chosen, learnt = _test_views(run, views, digest, split)
    if not len(chosen.test):
        return run.metrics
    _tell(f"Scoring {chosen.description}.")
    if learnt:
        _tell(f"The model has learnt {learnt:,} of these views, so this is no measure of new ones.")
    # Only the test views are needed, and for a PNN the other views of their objects, to compare with.
    needed = np.isin(views.instances, views.instances[chosen.test]) if turning_angles(run.model) else chosen.test
    tested = np.isin(np.arange(len(views)), chosen.test)[needed]
    views = views[needed] if len(tested) < len(views) else views
    if strangers := sorted(set(views.labels[tested].tolist()) - set(run.classes)):
        if not set(views.classes) & set(run.classes):
            raise ViewgenError(f"The model knows none of the data's labels, such as {strangers[0]!r}; check them.")
        _tell(f"The model does not know {len(strangers)} labels, such as {strangers[0]!r}: they count as wrong.")
    chosen = Split(NO_ROWS, NO_ROWS, np.flatnonzero(tested), chosen.description)
    scored = score(run.model, run.classes, assemble(views, _prepared(run, views), chosen, run.preparation, run.eyes))
    # Pairing neighbours as eyes scores fewer pairs than there are views.
    flattered = {"learnt_test_views": min(learnt, len(scored.answers.rows))} if learnt else {}
    return _of_training(run) | scored.metrics | flattered


def _test_views(run: Run, views: Views, digest: str, rule: SplitRule) -> tuple[Split, int]:
    """The split to score, and how many of its test views the run was trained on or has enrolled."""
    uses = [run.record["data"] | {"split": run.record["split"]}, *run.record.get("enrolled", [])]
    earlier = [split_views(views, with_changes(NO_RULE, use["split"])) for use in uses if use["fingerprint"] == digest]
    every_row = np.arange(len(views))
    if rule != NO_RULE:
        chosen = split_views(views, rule)
    elif digest == uses[0]["fingerprint"] or earlier and len(earlier[-1].test) and not earlier[-1].automatic:
        chosen = earlier[-1]
    else:
        chosen = Split(NO_ROWS, NO_ROWS, every_row, "every row")
    learnt = np.concatenate([NO_ROWS, *(every_row if each.automatic else each.train for each in earlier)])
    return chosen, int(np.isin(chosen.test, learnt).sum())


def enroll(run: Run, data: Source, out: str | Path, split: SplitRule = NO_RULE, *, overwrite: bool = False) -> Run:
    """Save a run that also knows the objects in `data`. Its test views, if it names any, are only scored."""
    from viewgen.saving import save_run

    if not gallery_of(run.model):
        raise ViewgenError("This run has no gallery to enrol objects in; train a pnn with preset fast or best.")
    run_folder.check_free(out := Path(out), overwrite, may_resume=False)
    views = as_views(data)
    chosen = split_views(views, split)
    chosen = Split.all_training(views) if chosen.automatic else chosen
    raise_problems(checks.label_problems(views) + checks.leak_problems(views, chosen))
    _tell(checks.summary(views, chosen))
    prepared = assemble(views, _prepared(run, views), chosen, run.preparation, eyes=1)
    model, classes = enrolled(run.model, run.classes, prepared.views, chosen.train)
    results = score(model, classes, prepared)
    metrics = results.metrics | _of_training(run)
    metrics["enrolled_views"] = metrics.get("enrolled_views", 0) + len(chosen.train)
    uses = [*run.record["enrolled"], {"fingerprint": checks.fingerprint(views), "split": as_json(split)}]
    larger = Run(model, classes, run.preparation, run.record | {"enrolled": uses}, metrics)
    save_run(larger, results, out)
    return larger


def turn(run: Run, views: Views, azimuths: Sequence[float], elevation: float | None = None) -> list[Image.Image]:
    """Draw the object in one image from each of these azimuths."""
    angles, usual = turning_angles(run.model), run.record.get("usual_elevation")
    if run.eyes == 2:
        raise ViewgenError("A CNN² only classifies; train a pnn to turn objects.")
    if not angles:
        reason = "its data had no azimuths" if run.record["config"].get("turning_weight") else "turning_weight was 0"
        raise ViewgenError(
            f"This run cannot turn objects, as {reason}; train on views with angles, and a turning loss."
        )
    if len(views) != 1:
        raise ViewgenError(f"There are {len(views)} images to turn; give one.")
    if angles == 1 and elevation is not None and (usual is None or abs(elevation - usual) > 0.5):
        raise ViewgenError(f"This run saw only one elevation, so it cannot draw {elevation:g}°; omit --elevation.")
    viewpoints = np.array([(azimuth, (usual or 0) if elevation is None else elevation) for azimuth in azimuths])
    frames = turned_images(run.model, _prepared(run, views).pixels[:, 0], viewpoints)
    return [Image.fromarray(np.round(255 * frame[..., :3]).astype(np.uint8)) for frame in frames]


def _of_training(run: Run) -> dict[str, Any]:
    """The metrics that no test changes."""
    names = ("train_views", "train_seconds", "parameters", "enrolled_views")
    return {name: run.metrics[name] for name in names if name in run.metrics}


def _prepared(run: Run, views: Views) -> Views:
    return prepare_views(views.first_eyes(run.eyes), run.preparation)


def _tell(message: str) -> None:
    print(message, file=sys.stderr)
