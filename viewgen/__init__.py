"""Recognize objects from viewpoints that were not in training."""

__version__ = "0.2.0"
