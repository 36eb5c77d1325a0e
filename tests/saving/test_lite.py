import importlib
import sys

import pytest

from support.oracle import official
from support.processes import output_of


def test_a_converted_model_runs_without_the_official_package(tmp_path):
    pytest.importorskip("ai_edge_litert")

    def convert(tf):
        triple = tf.function(lambda x: x * 3).get_concrete_function(tf.TensorSpec([1]))
        return tf.lite.TFLiteConverter.from_concrete_functions([triple], tf.Module()).convert()

    (tmp_path / "triple.tflite").write_bytes(official(convert))
    program = """
        import sys
        x = tf.constant([1.0, 3.0])
        lite = tf.lite.Interpreter(sys.argv[1])
        source, result = lite.get_input_details()[0]["index"], lite.get_output_details()[0]["index"]
        lite.resize_tensor_input(source, [2])
        lite.allocate_tensors()
        lite.set_tensor(source, x)
        lite.invoke()
        print(lite.get_tensor(result).tolist(), "tensorflow" in sys.modules)
    """
    assert output_of(program, tmp_path / "triple.tflite") == "[3.0, 9.0] False"


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    spec = importlib.util.find_spec("tightflow._src.saving.lite")
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    spec.loader.exec_module(lite := importlib.util.module_from_spec(spec))
    with pytest.raises(ImportError, match=r"tightflow\[lite\]"):
        lite.Interpreter("model.tflite")
