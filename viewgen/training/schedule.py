"""How long to train, in what batches, and at what rate."""

import dataclasses
import math

import keras

from viewgen.errors import ViewgenError
from viewgen.training.devices import strategy

WARM_UP_SHARE = 0.1
LEAST_EPOCHS = 3
STEPS_PER_CHECKPOINT = 250


@dataclasses.dataclass(frozen=True)
class Schedule:
    batch_size: int
    steps_per_epoch: int
    epochs: int

    @classmethod
    def fitted(
        cls, examples: int, batch_size: int, epochs: int | None, usual_epochs: int, steps: tuple[int, int]
    ) -> Schedule:
        """Fit a preset to the data.

        Args:
            examples: The number of training views.
            batch_size: The most in one step, on all devices together.
            epochs: The number to train, or None for `usual_epochs` as far as `steps` allows.
            usual_epochs: What suits data of the usual size.
            steps: The fewest steps, which small data needs, and the most, unless that is under three epochs.
        """
        batch_size = _even_batch(min(batch_size, examples))
        steps_per_epoch = examples // batch_size
        if epochs is None:
            total = min(max(usual_epochs * steps_per_epoch, steps[0]), steps[1])
            epochs = max(min(LEAST_EPOCHS, usual_epochs), round(total / steps_per_epoch))
        return cls(batch_size, steps_per_epoch, epochs)

    @classmethod
    def of_steps(cls, steps: int, batch_size: int) -> Schedule:
        """For batches that are drawn at random: about `steps`, cut into epochs for the checkpoints."""
        epochs = math.ceil(steps / STEPS_PER_CHECKPOINT)
        return cls(_even_batch(batch_size), round(steps / epochs), epochs)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    def cut_to(self, steps: int) -> Schedule:
        """At most `steps`, but one pass over the data at least. An epoch is then only about one such pass."""
        steps = max(steps, self.steps_per_epoch)
        if steps >= self.steps:
            return self
        epochs = round(steps / self.steps_per_epoch)
        return Schedule(self.batch_size, steps // epochs, epochs)

    def warm_cosine(self, peak: float) -> keras.optimizers.schedules.LearningRateSchedule:
        """A learning rate that rises to `peak` and then falls to zero at the last step."""
        warm_up = int(WARM_UP_SHARE * self.steps)
        start = peak / (warm_up + 1)
        return keras.optimizers.schedules.CosineDecay(
            start, self.steps - warm_up, warmup_target=peak, warmup_steps=warm_up
        )


def _even_batch(most: int) -> int:
    """A batch that leaves a replica empty aborts the process, so all batches are full and divide evenly."""
    replicas = strategy().num_replicas_in_sync
    if most < replicas:
        raise ViewgenError(f"A batch of {most} cannot feed {replicas} devices; use fewer devices.")
    return most // replicas * replicas
