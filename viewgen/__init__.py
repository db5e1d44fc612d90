"""Recognize objects from viewpoints that were not in training."""
