import csv
import json

import keras_tuner
import pytest
from helpers import FEW_VIEW, SECTOR, erased, tiny_cnn2, tiny_pnn

from viewgen.configs import read_config
from viewgen.data import SplitRule, split_views
from viewgen.data.training_data import load_for_training
from viewgen.recipes import ablation, cnn2, tuning


def test_the_ablation_skips_finished_rows_and_keeps_its_rows_comparable(cli, stereo_manifest, tmp_path, monkeypatch):
    command = ("ablate", "--data", stereo_manifest, "--split", "cnn2", "--out", tmp_path)
    cli(*command, "--epochs", 1, "--only", "vanilla-no-head")
    trained, measure = [], ablation._measure
    monkeypatch.setattr(ablation, "_measure", lambda config, data: trained.append(config) or measure(config, data))
    cli(*command, "--epochs", 1, "--only", "vanilla-no-head", "original")
    assert trained == [ablation.config_of("original", epochs=1)]
    original, vanilla = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert (original["variant"], original["published"], vanilla["published"]) == ("original", "0.895", "0.8871")
    assert (tmp_path / "report.html").read_text().count("<table>") == 6
    with pytest.raises(SystemExit, match="epochs was 1, not 2"):
        cli(*command, "--epochs", 2)


def test_tuning_resumes_and_never_sees_the_test_views(stereo_views, tmp_path):
    blind = erased(stereo_views, split_views(stereo_views, SECTOR).test)
    best, first = tuning.tune("cnn2", stereo_views, tmp_path / "a", tiny_cnn2(), SECTOR, trials=2)
    assert first.config == tiny_cnn2()
    assert read_config(tmp_path / "a" / "best.json", cnn2.PRESETS["fast"]) == best.config
    tuning.tune("cnn2", blind, tmp_path / "b", tiny_cnn2(), SECTOR, trials=1)
    finished = (tmp_path / "b" / "trials" / "0.json").stat().st_mtime_ns
    tuning.tune("cnn2", blind, tmp_path / "b", tiny_cnn2(), SECTOR, trials=2)
    assert (tmp_path / "b" / "trials" / "0.json").stat().st_mtime_ns == finished
    trials = [[json.loads((tmp_path / name / "trials" / f"{n}.json").read_text()) for n in (0, 1)] for name in "ab"]
    assert trials[0] == trials[1]
    assert trials[0][0]["config"] != trials[0][1]["config"]


def test_a_hypermodel_works_in_a_stock_tuner(toy_views, tmp_path):
    rule = SplitRule(FEW_VIEW.name, FEW_VIEW.full_objects, FEW_VIEW.known_views, validate=True)
    config = tiny_pnn(epochs=1, turning_weight=0)
    hypermodel = tuning.PNNHyperModel(load_for_training(toy_views, rule, config.preparation, eyes=1), config)
    tuner = keras_tuner.RandomSearch(hypermodel, tuning.OBJECTIVE, max_trials=1, directory=tmp_path)
    tuner.search()
    (trial,) = tuner.oracle.get_best_trials()
    assert trial.status == "COMPLETED"
    assert 0 <= trial.score <= 1
