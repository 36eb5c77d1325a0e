"""Two replicas, as two devices of one process or as two workers, give the numbers of one."""

import json
from pathlib import Path

import pytest
from distribute.scenarios import SCENARIOS

import tightflow as tf
from support.processes import run_command

PROGRAM = Path(__file__).with_name("scenarios.py")


@pytest.fixture(scope="module", params=["devices", "workers", "gpu"])
def results(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("scenarios")
    if kind == "gpu" and not tf.config.list_physical_devices("GPU"):
        pytest.skip("there is no GPU")
    options = ["--workers", 2] if kind == "workers" else []
    hidden = {} if kind == "gpu" else {"CUDA_VISIBLE_DEVICES": ""}
    process = run_command("run", *options, PROGRAM, kind, folder, env=hidden, timeout=900)
    assert process.returncode == 0, process.stderr
    found = [json.loads(path.read_text()) for path in folder.glob("results-*.json")]
    assert len(found) == (2 if kind == "workers" else 1)
    return found


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(results, name):
    for failures in results:
        assert not failures[name], failures[name]
