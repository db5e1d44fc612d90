import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from five_steps import weights_after_five_steps
from helpers import largest_difference, python

SCRIPT = Path(__file__).with_name("five_steps.py")


@pytest.fixture(scope="module")
def one_device(stereo_manifest, toy_folder):
    return weights_after_five_steps(stereo_manifest, toy_folder)


def assert_matches(one_device, folder):
    for name, weights in one_device.items():
        others = list(np.load(folder / f"{name}.npz").values())
        assert largest_difference(weights, others) < 1e-4, name


def test_two_replicas_match_one_device(one_device, stereo_manifest, toy_folder, tmp_path):
    python(SCRIPT, 2, stereo_manifest, toy_folder, tmp_path)
    assert_matches(one_device, tmp_path)
    assert json.loads((tmp_path / "run" / "metrics.json").read_text())["test_views"] == 48
    assert (tmp_path / "search" / "best.json").exists()


def test_two_workers_match_one_device_and_only_the_chief_writes(one_device, stereo_manifest, toy_folder, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]}
    folders, workers = [tmp_path / "chief", tmp_path / "other"], []
    try:
        for index, folder in enumerate(folders):
            folder.mkdir()
            task = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            command = [sys.executable, SCRIPT, "1", stereo_manifest, toy_folder, folder]
            with (folder / "log").open("w") as log:
                workers.append(subprocess.Popen(command, env=os.environ | {"TF_CONFIG": task}, stderr=log))
        for worker, folder in zip(workers, folders, strict=True):
            assert worker.wait(timeout=400) == 0, (folder / "log").read_text()[-3000:]
            assert_matches(one_device, folder)
    finally:
        for worker in workers:
            worker.kill()
    assert [(folder / "run").exists() for folder in folders] == [True, False]
    assert json.loads((folders[0] / "run" / "metrics.json").read_text())["test_views"] == 48
