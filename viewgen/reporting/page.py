"""Self-contained HTML pages. Jinja escapes every value, so users' text stays text."""

import base64
import warnings
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from viewgen.evaluation import Results, accuracy_sentence
from viewgen.reporting import plots
from viewgen.run_folder import REPORT
from viewgen.runs import Run


def write_report(run: Run, results: Results, folder: Path) -> None:
    """Write a run's page, and its plots beside it."""
    figures = {
        "learning-curve": plots.learning_curve(results.histories),
        "accuracy-by-angle": plots.accuracy_by_angle(results),
        "confusion": plots.confusion(results.answers),
        "mistakes": plots.mistakes(results.answers),
        "turned": plots.turned(results.reconstructions),
        "error-by-turn": plots.error_by_turn(results.reconstructions),
    }
    write_page(
        "run.html",
        folder / REPORT,
        run=run,
        headline=accuracy_sentence(run.metrics),
        held_out=results.split.description,
        most_classes=plots.MOST_CLASSES,
        pictures={name: embedded(figure, folder / f"{name}.png") for name, figure in figures.items() if figure},
    )


def write_page(template: str, path: Path, **values: Any) -> None:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("viewgen.reporting", "."), autoescape=True)
    path.write_text(environment.get_template(template).render(values), encoding="utf-8", errors="replace")


def embedded(figure: Figure, path: Path) -> str:
    """Save a figure as a PNG file, and return it as an address that holds the picture itself."""
    with warnings.catch_warnings():
        # Matplotlib's font lacks some scripts; the page lists the classes as text.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # Left to `savefig`, the layout would cost a second drawing of everything.
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(path, dpi=plots.DPI, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
