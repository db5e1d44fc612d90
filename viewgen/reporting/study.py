"""The page of an ablation study."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viewgen.reporting.page import embedded, write_page
from viewgen.reporting.plots import confusion_matrix
from viewgen.run_folder import REPORT


def write_study(
    out: Path, rows: Sequence[dict[str, Any]], tables: Mapping[str, Sequence[str]], epochs: int, held_out: str
) -> None:
    """Write the tables, and the confusion matrix of each variant's first seed."""
    variants = {}
    for name in dict.fromkeys(row["variant"] for row in rows):
        own = [row for row in rows if row["variant"] == name]
        accuracies = [row["accuracy"] for row in own]
        figure = confusion_matrix(own[0]["classes"], np.array(own[0]["confusion"]))
        variants[name] = own[0] | {
            "accuracies": accuracies,
            "mean": statistics.mean(accuracies),
            "picture": embedded(figure, out / f"confusion-{name}.png"),
        }
    write_page("study.html", out / REPORT, variants=variants, tables=tables, epochs=epochs, held_out=held_out)
