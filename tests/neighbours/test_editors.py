"""Completion and type checkers see the lazily loaded names."""

import re
import rlcompleter
import subprocess
import sys

import pytest

import tightflow as tf

PROGRAM = """\
import tightflow as tf
reveal_type(tf.reduce_sum)
reveal_type(tf.nn.softmax)
reveal_type(tf.data.Dataset.range(3))
tf.no_such_name
tf.reduce_sum(1, no_such_argument=2)
"""


def test_completion_offers_public_names_only():
    completer = rlcompleter.Completer({"tf": tf})
    assert completer.attr_matches("tf.reduce_su") == ["tf.reduce_sum("]
    assert completer.attr_matches("tf.experimental.dlpack.to_") == ["tf.experimental.dlpack.to_dlpack("]
    assert {"constant", "keras", "nn"} <= set(dir(tf))
    assert not {"TYPE_CHECKING", "_lazy", "_src"} & set(dir(tf))


def test_mypy_sees_signatures_and_mistakes(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--cache-dir=/dev/null", "program.py"]
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-keras.*,pandas.*,scipy.*,rich.*]\nfollow_imports = skip\n"
    )
    report = subprocess.run(command, cwd=tmp_path, timeout=300, text=True, capture_output=True).stdout
    for line, words in enumerate(["keepdims", "logits", "Dataset", "no_such_name", "no_such_argument"], 2):
        assert re.search(rf"program.py:{line}: .*{words}", report), report
