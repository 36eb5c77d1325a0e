import json
from xml.etree import ElementTree

import pytest

import tightflow as tf
from tightflow._src.cli.main import main


def inspected(capsys, *arguments, code=0):
    assert main(["inspect", "--json", *map(str, arguments)]) == code
    return json.loads(capsys.readouterr().out)


def save(path, activation=tf.nn.relu, weight=1.0):
    module = tf.Module()
    module.w = tf.Variable(tf.fill([3, 2], weight))
    module.serve = tf.function(
        lambda x: {"y": activation(x @ module.w)}, [tf.TensorSpec([None, 3], name="x")]
    )
    tf.saved_model.save(module, path, signatures=module.serve)
    return path


def write_graph(folder, name, transpose=False, scope="block"):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [2, 2], "x")
        with tf.name_scope(scope):
            tf.tanh(tf.matmul(x, x + 1, transpose_b=transpose, name="product"))
    return tf.io.write_graph(graph, folder, name, as_text=name.endswith("txt"))


def test_a_saved_model_and_its_checkpoint(tmp_path, capsys):
    report = inspected(capsys, save(tmp_path / "model"))
    assert report["signatures"]["serving_default"] == {
        "inputs": {"x": {"dtype": "float32", "shape": [None, 3]}},
        "outputs": {"y": {"dtype": "float32", "shape": [None, 2]}},
    }
    assert [(v["shape"], v["bytes"]) for v in report["variables"]] == [([3, 2], 24)] and report["op_counts"][
        "Relu"
    ]
    assert inspected(capsys, tmp_path / "model/variables/variables")["variables"] == report["variables"]


@pytest.mark.parametrize("name", ["graph.pb", "graph.pbtxt"])
def test_the_operations_of_a_graph_def(tmp_path, capsys, name):
    product = inspected(capsys, write_graph(tmp_path, name), "--ops")["operations"][3]
    assert (product["name"], product["inputs"], product["attributes"]["T"]) == (
        "block/product",
        ["x", "block/add"],
        "float32",
    )


def test_diff_finds_the_first_op_that_differs_whatever_it_is_called(tmp_path, capsys):
    first = write_graph(tmp_path, "a.pb")
    assert inspected(capsys, first, "--diff", write_graph(tmp_path, "b.pbtxt", scope="other")) == {
        "difference": None
    }
    found = inspected(capsys, first, "--diff", write_graph(tmp_path, "c.pb", True), code=1)["difference"]
    assert (found["first"]["name"], found["attributes"]) == ("block/product", ["transpose_b"])


def test_diff_looks_inside_functions_and_at_weights(tmp_path, capsys):
    first = save(tmp_path / "a")
    found = inspected(capsys, first, "--diff", save(tmp_path / "b", tf.tanh), code=1)["difference"]
    assert (found["first"]["op"], found["second"]["op"]) == ("Relu", "Tanh")
    assert inspected(capsys, first, "--diff", save(tmp_path / "c", weight=2.0), code=1)["difference"][
        "attributes"
    ] == ["value"]


def test_names_stay_text_in_the_drawing_and_on_the_terminal(tmp_path, capsys):
    (path := tmp_path / "odd.pbtxt").write_text(
        'node { name: "<script>/[red]\\033[2J" op: "A&B" }', "utf-8-sig"
    )
    assert main(["inspect", str(path), "--ops", "--svg", str(tmp_path / "graph.svg")]) == 0
    assert "<script>/[red]\\x1b[2J" in capsys.readouterr().out
    texts = [element.text for element in ElementTree.parse(tmp_path / "graph.svg").iterfind(".//{*}text")]
    assert texts == ["<script>", "[red]?[2J", "A&B"]


@pytest.mark.parametrize("content", [b"", b"\xff\xfe junk", b'node { name: "a" op: "Neg" input: "a" }'])
def test_a_damaged_file_is_named(tmp_path, capsys, content):
    (path := tmp_path / "graph.pb").write_bytes(content)
    assert main(["inspect", str(path), "--svg", str(tmp_path / "graph.svg")]) == 2
    assert "graph.pb" in capsys.readouterr().err
