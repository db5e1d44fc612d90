"""Recognize objects from viewpoints that were not in training."""

__version__ = "0.1.0"
