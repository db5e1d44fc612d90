"""Plots and pages of what `viewgen.evaluation` measured."""
