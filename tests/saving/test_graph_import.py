import pytest
from google.protobuf import text_format

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, official
from tightflow._src.core.function_import import FunctionLibrary
from tightflow._src.native import protos

FLOAT = "attr { key: 'T' value { type: DT_FLOAT } }"
X = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"


def parsed(text):
    return text_format.Parse(text, protos.GraphDef())


def old_style_graph(tf):
    """A loop of Switch and Merge nodes, and a function called by its name."""
    from tensorflow.python.framework.function import Defun

    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = tf.compat.v1.placeholder(tf.float32, [1], name="x")
            shapes = [tf.TensorShape([None])]
            (grown,) = tf.while_loop(
                lambda v: tf.size(v) < 4, lambda v: [tf.concat([v, v + 1], 0)], [x], shapes
            )
            pair = Defun(tf.float32, func_name="pair")(lambda a: (a + 1, a * 2))
            tf.identity(Defun(tf.float32, func_name="second")(lambda a: pair(a)[1])(grown), name="y")
    finally:
        tf.compat.v1.enable_control_flow_v2()
    return graph.as_graph_def().SerializeToString()


def test_old_loops_and_calls_run_when_imported_twice():
    definition = protos.GraphDef.FromString(official(old_style_graph))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        first, second = (
            tf.import_graph_def(definition, {"x": tf.constant([start])}, ["y:0"])[0] for start in (1.0, 10.0)
        )
        assert [value.tolist() for value in session.run([first, second])] == [[2, 4, 4, 6], [20, 22, 22, 24]]


def test_names_and_maps_agree():
    def program(tf):
        with tf.Graph().as_default() as source:
            x = tf.compat.v1.placeholder(tf.float32, [None], name="x")
            tf.negative(x, name="scope/y").set_shape([3])
        definition = source.as_graph_def(add_shapes=True)
        with tf.Graph().as_default() as graph:
            found = [
                tf.import_graph_def(definition, None, ["scope/y:0", "x"], name)
                for name in (None, None, "", "")
            ]
            (mapped,) = tf.import_graph_def(definition, {"x:0": found[0][0]}, ["scope/y"], "mapped")
        return [op.name for op in graph.get_operations()], found[0][0].shape, mapped.inputs[0].name

    agree(program)


def test_import_inside_a_function():
    definition = parsed(f"{X} node {{ name: 'y' op: 'Square' input: 'x' {FLOAT} }}")
    square = tf.function(lambda x: tf.import_graph_def(definition, {"x:0": x}, ["y:0"])[0])
    assert square(tf.constant(3.0)).numpy() == 9


def test_a_long_chain_in_reverse_order():
    definition = parsed(X)
    for index in reversed(range(3000)):
        node = definition.node.add(name=f"n{index}", op="Neg", input=[f"n{index - 1}" if index else "x"])
        node.attr["T"].type = tf.float32.as_datatype_enum
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(definition, name="")
    assert graph.get_operations()[-1].name == "n2999"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (X + X, "not unique"),
        (f"node {{ name: 'a' op: 'Neg' input: 'gone' {FLOAT} }}", "gone"),
        (f"node {{ name: 'a' op: 'Neg' input: 'a' {FLOAT} }}", "cycle"),
        (f"{X} node {{ name: 'a' op: 'Neg' input: 'x:3' {FLOAT} }}", "x:3"),
        (f"{X} node {{ name: 'a' op: 'AddV2' input: 'x' {FLOAT} }}", "1 inputs"),
        (
            f"{X} node {{ name: 'a' op: 'Neg' input: 'x' attr {{ key: 'T' value {{ type: DT_INT32 }} }} }}",
            "'a'",
        ),
        (
            f"{X} node {{ name: 'a' op: 'Unpack' input: 'x' {FLOAT} attr {{ key: 'num' value {{ i: 999999999 }} }} }}",
            "cannot have",
        ),
        ("node { name: 'a b' op: 'NoOp' }", "invalid characters"),
    ],
)
def test_damage_is_named(text, message):
    with tf.Graph().as_default(), pytest.raises(ValueError, match=message):
        tf.import_graph_def(parsed(text))


def test_a_missing_op_is_named():
    with tf.Graph().as_default(), pytest.raises(tf.errors.NotFoundError, match="Frobnicate"):
        tf.import_graph_def(parsed("node { name: 'a' op: 'Frobnicate' }"))


def library_of(op):
    signature = "name: 'f' input_arg { name: 'x' type: DT_FLOAT } output_arg { name: 'y' type: DT_FLOAT }"
    body = f"node_def {{ name: 'n' op: '{op}' input: 'x' {FLOAT} }} ret {{ key: 'y' value: 'n:y:0' }}"
    return FunctionLibrary(parsed(f"library {{ function {{ signature {{ {signature} }} {body} }} }}").library)


def test_functions_of_one_name_do_not_collide():
    x = tf.constant(3.0)
    with no_leaks():
        functions = [library_of(op)["f"] for op in ("Neg", "Square", "Neg")]
        assert [float(function.run([x])[0]) for function in functions] == [-3, 9, -3]
        assert functions[0].name == functions[2].name
        del functions
    with pytest.raises(ValueError, match="calls itself"):
        library_of("f")["f"]
