"""Writing a finished run: its model, SavedModel, report and figures."""

from pathlib import Path

from viewgen import run_folder
from viewgen.evaluation import Results
from viewgen.export import write_saved_model
from viewgen.files import write_json
from viewgen.reporting.page import write_report
from viewgen.runs import Run


def save_run(run: Run, results: Results, out: Path) -> None:
    with run_folder.publishing(out) as staged:
        run.model.save(staged / run_folder.MODEL)
        write_saved_model(run, staged / run_folder.SAVED_MODEL)
        write_report(run, results, staged)
        write_json(staged / run_folder.METRICS, run.metrics)
        write_json(staged / run_folder.CONFIG, run.config)
