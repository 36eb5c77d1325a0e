import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tightflow._src.cli import main as cli

DIGITS = Path(cli.__file__).with_name("digits")


def test_the_demo_learns_the_digits_quietly_and_leaks_nothing():
    process = subprocess.run(
        [sys.executable, "-m", "tightflow", "demo", "--json"], capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (0, "")
    report = json.loads(process.stdout)
    assert (
        report["test_accuracy"] >= 0.95 and report["leaked_handles"] == 0 and report["reloaded_model_agrees"]
    )


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda data: None, "has neither"),
        (lambda data: data[: len(data) // 2], "cannot be read"),
        (lambda data: gzip.compress(gzip.decompress(data)[:-1]), "truncated"),
        (lambda data: gzip.compress(b"<html>not found</html>"), "not an IDX file"),
        (lambda data: gzip.compress(b"\0\0\x08\x03" + b"\xff" * 12), "over the limit"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, capsys, damage, complaint):
    path = Path(shutil.copytree(DIGITS, tmp_path / "data"), "train-images-idx3-ubyte.gz")
    damaged = damage(path.read_bytes())
    path.unlink() if damaged is None else path.write_bytes(damaged)
    assert cli.main(["demo", "--data", str(path.parent)]) == 2
    message = capsys.readouterr().err
    assert complaint in message and path.name in message


def test_the_doctor_reports_the_library_and_the_devices(capsys):
    assert cli.main(["doctor", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert "tensorflow" in report["library"] and "/device:CPU:0" in report["devices"]


def test_the_doctor_explains_a_missing_library(tmp_path, monkeypatch):
    monkeypatch.setenv("TIGHTFLOW_LIBRARY", str(tmp_path))
    process = subprocess.run([sys.executable, "-m", "tightflow", "doctor"], capture_output=True, text=True)
    assert process.returncode == 1 and "was not found" in process.stdout
