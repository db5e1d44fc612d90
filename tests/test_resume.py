import errno
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from helpers import FEW_VIEW, SECTOR, erased, largest_difference, tiny_cnn2, tiny_pnn

from viewgen import saving
from viewgen.errors import ViewgenError
from viewgen.experiment import train
from viewgen.recipes import cnn2, pnn
from viewgen.runs import open_run
from viewgen.training import stages

SETTINGS = "--epochs 6 --train-azimuth 0:210 --set size=16 batch_size=16 arguments.width=4 arguments.dropout=0.3"
KILLED_WHILE_SAVING = """
import os, signal, sys, numpy as np
from viewgen import cli
from viewgen.training import stages
stages.MAX_SHARE_OF_TIME_SAVING = float("inf")
saves, save = [], np.savez
def dying(file, *arrays, **named):
    saves.append(file)
    if len(saves) == 3:
        file.write(b"half a checkpoint")
        file.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    save(file, *arrays, **named)
np.savez = dying
cli.main(sys.argv[1:])
"""


def weights(folder):
    return open_run(folder).model.get_weights()


def fail_at_save(monkeypatch, number, error):
    saves, save = [], np.savez

    def failing(*arguments, **named):
        saves.append(None)
        if len(saves) == number:
            raise error
        save(*arguments, **named)

    monkeypatch.setattr(stages, "MAX_SHARE_OF_TIME_SAVING", float("inf"))
    monkeypatch.setattr(np, "savez", failing)


def test_a_run_survives_a_kill_a_full_disk_and_ctrl_c(cli, stereo_manifest, tmp_path, monkeypatch, capsys):
    command = ["train", "cnn2", "--data", str(stereo_manifest), *SETTINGS.split(), "--out"]
    broken = tmp_path / "broken"
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, *command, broken], capture_output=True)
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(SystemExit, match="unfinished run"):
        cli("predict", broken, stereo_manifest)
    with pytest.raises(SystemExit, match="seed was 0, not 5"):
        cli(*command, broken, "--seed", 5)
    for error, ending in (
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "disk is full"),
        (KeyboardInterrupt(), "130"),
    ):
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match=ending):
            fail_at_save(patch, 2, error)
            cli(*command, broken)
    assert "Resuming training after epoch 3" in capsys.readouterr().err
    assert [path.name for path in broken.iterdir()] == ["unfinished"]
    cli(*command, broken)
    cli(*command, tmp_path / "whole")
    assert largest_difference(weights(broken), weights(tmp_path / "whole")) == 0


@pytest.mark.parametrize(("changes", "save"), [({}, 2), ({"network": "paper", "size": 16, "classifier_steps": 4}, 4)])
def test_a_pnn_resumes_in_either_stage(changes, save, toy_views, tmp_path, monkeypatch):
    monkeypatch.setattr("viewgen.training.schedule.STEPS_PER_CHECKPOINT", 2)
    # Only the weights matter here.
    monkeypatch.setattr("viewgen.experiment.save_run", lambda *arguments: None)

    def run(name):
        return train(pnn.RECIPE, toy_views, tmp_path / name, tiny_pnn(**changes), FEW_VIEW).model.get_weights()

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_at_save(patch, save, KeyboardInterrupt())
        run("broken")
    assert largest_difference(run("broken"), run("whole")) == 0


def test_a_failed_overwrite_keeps_the_old_run_and_other_data_cannot_resume_it(stereo_views, tmp_path, monkeypatch):
    old = train(cnn2.RECIPE, stereo_views, tmp_path, tiny_cnn2(), SECTOR).model.get_weights()
    (tmp_path / "notes.txt").write_text("mine")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(saving, "write_report", lambda *arguments: 1 / 0)
        train(cnn2.RECIPE, stereo_views, tmp_path, tiny_cnn2(seed=1), SECTOR, overwrite=True)
    assert largest_difference(old, weights(tmp_path)) == 0
    assert len(list(tmp_path.rglob("model.keras"))) == 1
    with pytest.raises(ViewgenError, match="the data differs"):
        train(cnn2.RECIPE, erased(stereo_views, [0]), tmp_path, tiny_cnn2(seed=1), SECTOR)
    train(cnn2.RECIPE, stereo_views, tmp_path, tiny_cnn2(seed=1), SECTOR, overwrite=True)
    assert largest_difference(old, weights(tmp_path)) > 0
    assert (tmp_path / "notes.txt").read_text() == "mine"
