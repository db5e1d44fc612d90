"""A finished run: a folder with a model and what is needed to use it."""

import dataclasses
import importlib.util
import json
from pathlib import Path
from typing import Any

import keras

import viewgen.layers  # noqa: F401 (Importing registers the layers that a saved model names.)
from viewgen.data.prepare import Preparation
from viewgen.errors import ViewgenError, missing_extra
from viewgen.run_folder import CONFIG, METRICS, MODEL, UNFINISHED

FORMAT_VERSION = 1
EYES = {"cnn2": 2, "pnn": 1}


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A model with what is needed to use it.

    Attributes:
        model: The float32 network.
        classes: The labels in output order.
        preparation: How images become the model's input.
        record: The rest of `config.json`: the recipe, its config, the split and the data.
        metrics: The content of `metrics.json`.
    """

    model: keras.Model
    classes: list[str]
    preparation: Preparation
    record: dict[str, Any]
    metrics: dict[str, Any]

    @property
    def eyes(self) -> int:
        return EYES[self.record["model"]]

    @property
    def config(self) -> dict[str, Any]:
        """The content of `config.json`."""
        preparation = dataclasses.asdict(self.preparation)
        return {"format_version": FORMAT_VERSION, **self.record, "preparation": preparation, "classes": self.classes}


def open_run(folder: str | Path) -> Run:
    """Open a run. Keras loads the model in safe mode, and the SavedModel is not touched, so no code runs."""
    folder = Path(folder)
    if not (folder / CONFIG).is_file():
        if (folder / UNFINISHED).is_dir():
            raise ViewgenError(f"{folder} is an unfinished run; repeat its train command to finish it.")
        raise ViewgenError(f"{folder} is not a run, as it has no {CONFIG}; give a folder that train wrote.")
    path = folder / CONFIG
    try:
        record = json.loads(path.read_bytes())
        if (version := record.pop("format_version")) > FORMAT_VERSION:
            raise ViewgenError(f"{folder} has format version {version}; upgrade viewgen to open it.")
        classes, settings = record.pop("classes"), record.pop("preparation")
        preparation = Preparation(**settings | {"region": tuple(settings["region"])})
        metrics = json.loads((path := folder / METRICS).read_bytes())
        # An absolute path cannot be taken for the address of a remote model.
        model = keras.saving.load_model((path := folder / MODEL).absolute(), compile=False, safe_mode=True)
    except ViewgenError:
        raise
    except Exception as error:  # Keras has many exceptions for a damaged or unsafe file.
        if "keras_hub" in str(error) and not importlib.util.find_spec("keras_hub"):
            raise missing_extra(f"The backbone of {folder}", "pretrained") from error
        reason = " ".join(str(error).split())[:200]
        raise ViewgenError(f"{path} cannot be opened ({reason}); restore it, or train again.") from error
    return Run(model, classes, preparation, record, metrics)
