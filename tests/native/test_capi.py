"""The C API as we bind it: status, tensors, graphs, functions and eager execution."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest

import tightflow as tf
from support.handles import no_leaks
from tightflow._src.core import attrs
from tightflow._src.core.dispatch import describe, raw
from tightflow._src.native import _eager, capi, errors, ledger, library, protos, runtime
from tightflow._src.native.capi_table import SIGNATURES


@pytest.fixture
def graph():
    owned = ledger.Owned("graph", capi.TF_NewGraph(), capi.TF_DeleteGraph)
    yield owned.handle
    owned.close()


def add_node(graph, op_type, name, inputs=(), **values):
    description = capi.TF_NewOperation(graph, op_type.encode(), name.encode())
    for source in inputs:
        capi.TF_AddInput(description, capi.Output(source, 0))
    for key, value in values.items():
        encoded = attrs.serialize(key, describe(op_type).attrs[key].kind, value)
        capi.TF_SetAttrValueProto(description, key.encode(), encoded, len(encoded))
    return capi.TF_FinishOperation(description)


def test_the_library_exports_every_function_in_the_table():
    assert [name for name in SIGNATURES if not hasattr(library.load(), name)] == []


def test_the_table_agrees_with_the_headers_on_the_number_of_arguments():
    folder = Path(library.path()).parent / "include/tensorflow/c"
    if not folder.is_dir():
        pytest.skip("this library comes without headers")
    text = "".join(path.read_text() for path in [*folder.glob("*.h"), *folder.glob("eager/c_api*.h")])
    text = re.sub(r"//.*", "", text)
    for name, signature in SIGNATURES.items():
        declared = re.search(rf"\b{name}\(([^;]*)\);", text)[1]
        declared = re.sub(r"\)\s*\([^)]*\)", ")", declared)  # The arguments of a callback.
        count = 0 if declared.strip() in ("", "void") else declared.count(",") + 1
        assert count == len(re.findall(r"\w+", signature)) - 1, name


def test_status_holds_a_code_and_a_message():
    status = capi.TF_NewStatus()
    assert (capi.TF_GetCode(status), capi.TF_Message(status)) == (errors.OK, b"")
    capi.TF_SetStatus(status, errors.CANCELLED, b"stop")
    assert (capi.TF_GetCode(status), capi.TF_Message(status)) == (errors.CANCELLED, b"stop")
    capi.TF_DeleteStatus(status)


@pytest.mark.parametrize("code", range(1, 17))
def test_each_code_has_its_own_class(code):
    error = errors.from_status(code, "why")
    name = protos.enum("error.Code").Name(code).title().replace("_", "")
    assert (type(error).__name__, error.error_code, str(error)) == (f"{name}Error", code, "why")


def test_a_failed_call_does_not_taint_the_next(graph):
    with pytest.raises(errors.NotFoundError, match="NoSuchOp"):
        capi.read_buffer(capi.TF_GraphGetOpDef, graph, b"NoSuchOp")
    assert protos.OpDef.FromString(capi.read_buffer(capi.TF_GraphGetOpDef, graph, b"Neg")).name == "Neg"


def test_a_tensor_has_the_layout_of_its_array():
    array = np.arange(6, dtype=np.int16).reshape(2, 3)
    native = tf.constant(array)._resolve()
    assert capi.TF_TensorType(native) == tf.int16.as_datatype_enum
    assert [capi.TF_Dim(native, axis) for axis in range(capi.TF_NumDims(native))] == [2, 3]
    assert ctypes.string_at(capi.TF_TensorData(native), capi.TF_TensorByteSize(native)) == array.tobytes()
    capi.TF_DeleteTensor(native)


def test_strings_outlive_the_tensor_that_they_were_made_for():
    words = [b"", b"short", b"\0" * 23, b"long" * 100]
    native = tf.constant(words)._resolve()
    assert capi.TF_TensorByteSize(native) == 24 * len(words)
    churn = [tf.constant([b"x" * 400] * 4) for _ in range(20)]
    assert _eager.adopt_tensor(native).numpy().tolist() == words != churn[0].numpy().tolist()


def test_building_finding_and_iterating_operations(graph):
    feed = add_node(graph, "Placeholder", "feed", dtype=tf.int32, shape=[None, 2])
    negated = add_node(graph, "Neg", "negated", [feed])
    assert (capi.TF_OperationName(negated), capi.TF_OperationOpType(negated)) == (b"negated", b"Neg")
    assert capi.TF_OperationOutputType(capi.Output(negated, 0)) == tf.int32.as_datatype_enum
    assert capi.TF_GraphOperationByName(graph, b"feed") == feed
    assert capi.TF_GraphOperationByName(graph, b"absent") is None
    position = ctypes.c_size_t(0)
    assert list(iter(lambda: capi.TF_GraphNextOperation(graph, ctypes.byref(position)), None)) == [
        feed,
        negated,
    ]
    dims = capi.int64_array([0, 0])
    capi.TF_GraphGetTensorShape(graph, capi.Output(negated, 0), dims, 2)
    assert list(dims) == [-1, 2]
    with pytest.raises(errors.InvalidArgumentError, match="Duplicate"):
        add_node(graph, "Neg", "negated", [feed])


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("string", b"a\0b"),
        ("int", -(2**40)),
        ("float", 0.5),
        ("bool", True),
        ("type", tf.bfloat16),
        ("shape", tf.TensorShape([None, 3])),
        ("shape", tf.TensorShape(None)),
        ("list(int)", [1, -2]),
        ("list(int)", []),
        ("list(string)", [b"", b"x"]),
        ("list(type)", [tf.string, tf.int8]),
        ("list(shape)", [tf.TensorShape([]), tf.TensorShape([1])]),
    ],
)
def test_attributes_survive_the_native_graph(kind, value):
    with tf.Graph().as_default() as graph:
        raw.NoOp()._set_attr("_probe", value, kind)
    native = protos.GraphDef.FromString(capi.read_buffer(capi.TF_GraphToGraphDef, graph._native.handle))
    assert attrs.decode(native.node[0].attr["_probe"]) == value


def test_our_graph_def_equals_the_native_one_and_imports_again():
    with tf.Graph().as_default() as graph, tf.device("/cpu:0"):
        x = tf.compat.v1.placeholder(tf.float32, [None, 2], name="x")
        with tf.control_dependencies([raw.NoOp()]):
            tf.concat(tf.split(x, 2, 1)[::-1], 0, name="swapped")
    native = protos.GraphDef.FromString(capi.read_buffer(capi.TF_GraphToGraphDef, graph._native.handle))
    assert list(graph.as_graph_def().node) == list(native.node)
    with tf.Graph().as_default() as again:
        tf.import_graph_def(native, name="")
    assert tf.compat.v1.Session(graph=again).run("swapped:0", {"x:0": [[1, 2]]}).tolist() == [[2], [1]]


def test_a_function_is_in_the_runtime_while_any_twin_lives():
    first, second = (tf.function(lambda x: x * 7).get_concrete_function(tf.constant(1)) for _ in range(2))
    name = first._function.name.encode()
    assert second._function.name.encode() == name
    assert (int(first(tf.constant(2))), int(second(tf.constant(3)))) == (14, 21)
    del first
    assert int(second(tf.constant(4))) == 28
    del second
    assert not capi.TFE_ContextHasFunction(runtime.context(), name)


def test_eager_execution_with_lists_attributes_and_several_outputs():
    with no_leaks():
        assert [int(part) for part in raw.Unpack(raw.ConcatV2([[1], list(range(2, 21))], 0), num=20)] == list(
            range(1, 21)
        )
        assert raw.TopKV2([3.0, 9.0, 5.0], 2).indices.numpy().tolist() == [1, 2]
        assert raw.NoOp() is None


def test_a_failed_op_names_itself_and_holds_nothing():
    with no_leaks():
        try:
            raw.MatMul(tf.ones([2, 3]), tf.ones([2, 3]))
        except errors.InvalidArgumentError as error:
            message = error.message
    assert "MatMul" in message and "Source Location" not in message
    with pytest.raises(TypeError, match="no attribute 'transposed'"):
        raw.MatMul([[1.0]], [[1.0]], transposed=True)


def test_an_owned_handle_is_freed_exactly_once():
    freed = []
    owned = ledger.Owned("probe", 7, freed.append)
    assert ledger.live_counts()["probe"] == 1
    owned.close()
    del owned
    ledger.Owned("probe", 8, freed.append)
    assert (freed, ledger.live_counts()["probe"]) == ([7, 8], 0)


def test_a_function_that_fails_does_not_cancel_the_next():
    pick = tf.function(lambda i: tf.gather([1, 2], i))
    with pytest.raises(errors.InvalidArgumentError):
        pick(tf.constant(2))
    assert int(pick(tf.constant(1))) == 2
