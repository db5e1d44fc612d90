"""A stage is one call of `model.fit` that shows its progress and survives a kill."""

import dataclasses
import json
import sys
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from viewgen.errors import ViewgenError
from viewgen.files import replacing
from viewgen.training.devices import is_chief, same_on_all_workers
from viewgen.training.schedule import Schedule

# Tiny data has hundreds of very short epochs. They are saved only as often as keeps saving to this share.
MAX_SHARE_OF_TIME_SAVING = 0.1


@dataclasses.dataclass
class Stages:
    """The stages of one training.

    Attributes:
        checkpoints: The folder that they resume from, or None to keep nothing.
        tensorboard: The folder for TensorBoard's logs, or None.
        prefix: Sets their names apart from an earlier training's in the same folders.
        begun: The stages so far, by name.
        seconds_before_resuming: The time that they took in earlier processes.
    """

    checkpoints: Path | None = None
    tensorboard: Path | None = None
    prefix: str = ""
    begun: dict[str, Stage] = dataclasses.field(default_factory=dict)
    seconds_before_resuming: float = 0.0

    def begin(self, name: str, model: keras.Model, schedule: Schedule) -> Stage:
        """Call this in the scope in which `model` was compiled. It restores the model, if it was saved."""
        title = self.prefix + name
        stage = Stage(title, model, schedule, self.checkpoints and self.checkpoints / f"{title}.npz")
        if self.tensorboard and is_chief():
            stage.callbacks.append(keras.callbacks.TensorBoard(self.tensorboard / title, write_graph=False))
        self.begun[name] = stage
        self.seconds_before_resuming += stage.seconds
        return stage

    def seconds_of(self, name: str) -> float:
        return self.begun[name].seconds if name in self.begun else 0.0


class Stage(keras.callbacks.Callback):
    """Saves the weights, the optimizer, the dropout seeds and the history together, after each epoch.

    Attributes:
        history: Each finished epoch's logs.
        seconds: The time in `fit`, before any interruption too.
        callbacks: This one and any others for `fit`.
    """

    def __init__(self, title: str, model: keras.Model, schedule: Schedule, checkpoint: Path | None) -> None:
        super().__init__()
        self.title, self.schedule, self.checkpoint = title, schedule, checkpoint
        self.history: list[dict[str, float]] = []
        self.seconds = 0.0
        self.callbacks: list[keras.callbacks.Callback] = [self]
        model.optimizer.build(model.trainable_variables)
        self._variables = [*model.variables, *model.optimizer.variables]
        self._next_save = 0.0
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
        if not same_on_all_workers(self.first_epoch):
            raise ViewgenError("Only some workers see the checkpoint to resume from; put --out on a shared disk.")

    @property
    def first_epoch(self) -> int:
        return len(self.history)

    @property
    def first_step(self) -> int:
        """Where the pipeline must start."""
        return self.first_epoch * self.schedule.steps_per_epoch

    @property
    def fit_options(self) -> dict[str, Any]:
        """`fit`'s arguments for the epochs that are left. The pipeline shuffles, and this shows the progress."""
        return {
            "initial_epoch": self.first_epoch,
            "epochs": self.schedule.epochs,
            "steps_per_epoch": self.schedule.steps_per_epoch,
            "callbacks": self.callbacks,
            "shuffle": False,
            "verbose": 0,
        }

    def on_train_begin(self, logs: Any = None) -> None:
        self._origin = time.perf_counter() - self.seconds
        self._bar = tqdm(
            desc=self.title.capitalize(),
            total=self.schedule.steps,
            initial=self.first_step,
            unit=" steps",
            mininterval=0.2 if sys.stderr.isatty() else 10,
            disable=not is_chief(),
            # A bar that an error leaves open must not be drawn again below the message.
            leave=False,
        )

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        now = time.perf_counter()
        self.seconds = now - self._origin
        self.history.append({name: float(value) for name, value in logs.items()})
        if not np.isfinite(logs["loss"]):
            raise ViewgenError("Training diverged; start again with --overwrite and a lower learning_rate.")
        self._bar.set_postfix({"epoch": f"{epoch + 1}/{self.schedule.epochs}"} | self.history[-1], refresh=False)
        if self.checkpoint and is_chief() and (now >= self._next_save or epoch + 1 == self.schedule.epochs):
            self._save(self.checkpoint)
            self._next_save = now + (time.perf_counter() - now) / MAX_SHARE_OF_TIME_SAVING

    def on_train_end(self, logs: Any = None) -> None:
        self._bar.leave = True
        self._bar.close()

    def _save(self, checkpoint: Path) -> None:
        progress = json.dumps({"history": self.history, "seconds": self.seconds})
        with replacing(checkpoint) as file:
            np.savez(file, *(variable.numpy() for variable in self._variables), progress=progress)

    def _restore(self, checkpoint: Path) -> None:
        with np.load(checkpoint) as saved:
            for number, variable in enumerate(self._variables):
                variable.assign(saved[f"arr_{number}"])
            progress = json.loads(saved["progress"].item())
        self.history, self.seconds = progress["history"], progress["seconds"]
        if is_chief():
            print(f"Resuming {self.title} after epoch {self.first_epoch}.", file=sys.stderr)
