"""What a recipe needs around `model.fit`."""

from viewgen.training.devices import scope
from viewgen.training.multi_worker import fittable
from viewgen.training.precision import portable
from viewgen.training.schedule import Schedule
from viewgen.training.stages import Stages

__all__ = ["Schedule", "Stages", "fittable", "portable", "scope"]
