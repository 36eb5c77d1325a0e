"""Files, records, codecs and Example parsing."""

import io
import tempfile
import zlib

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from PIL import Image

import tightflow as tf
from support.oracle import agree, official, raised


def test_gfile():
    def program(tf):
        gfile = tf.io.gfile
        with tempfile.TemporaryDirectory() as root:
            a, b, deep = (gfile.join(root, name) for name in ("a.txt", "b.txt", "x/y"))
            with gfile.GFile(a, "w") as file:
                file.write("é\r\n")
                file.write(b"two\nthree")
            with gfile.GFile(a, "a") as file:
                file.write("!")
            reader = gfile.GFile(a, "rb")
            seen = [
                reader.read(2),
                reader.tell(),
                reader.size(),
                gfile.GFile(a).readlines(),
                gfile.GFile(a).read(),
            ]
            reader.seek(-3, 2)
            gfile.makedirs(deep)
            gfile.copy(a, b)
            failures = [
                raised(gfile.copy, a, b),
                raised(gfile.rename, a, b),
                raised(gfile.GFile(deep + "/no").read),
                raised(gfile.GFile(deep).read),
                raised(reader.write, "x"),
                raised(gfile.GFile, a, "q"),
                raised(gfile.mkdir, deep + "/p/q"),
                raised(gfile.mkdir, deep),
                *[
                    raised(call, deep + "/no")
                    for call in (gfile.remove, gfile.rmtree, gfile.stat, gfile.listdir)
                ],
                raised(gfile.exists, "nosuchscheme://x"),
            ]
            gfile.rename(b, deep + "/.hidden")
            walked = [
                (top[len(root) :], sorted(dirs), sorted(files)) for top, dirs, files in gfile.walk(root)
            ]
            found = [path[len(root) :] for path in gfile.glob([root + "/*/*/*", root + "/[a-c].t?t"])]
            gfile.rmtree(root + "/x")
            return (
                seen,
                reader.read(),
                failures,
                walked,
                found,
                gfile.listdir(root),
                gfile.exists("file://" + a),
            )

    agree(program)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=300), max_size=8), st.sampled_from(["", "GZIP", "ZLIB"]))
def test_records_round_trip(records, compression):
    with tempfile.TemporaryDirectory() as folder:
        with tf.io.TFRecordWriter(
            f"{folder}/r", tf.io.TFRecordOptions(compression, compression_level=1)
        ) as writer:
            for record in records:
                writer.write(record)
                writer.flush()
        assert list(tf.data.TFRecordDataset(f"{folder}/r", compression).as_numpy_iterator()) == records


def test_record_files_equal_the_official_ones(tmp_path):
    def write(tf, path):
        writer = tf.io.TFRecordWriter(path)
        writer.write("é" * 100)
        writer.close()
        return (
            raised(writer.write, b"late"),
            raised(tf.io.TFRecordWriter, path + "/no"),
            raised(tf.io.TFRecordOptions, "LZ4"),
        )

    assert list(write(tf, str(tmp_path / "ours"))) == official(write, str(tmp_path / "theirs"))
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_a_dropped_writer_finishes_its_file(tmp_path):
    tf.io.TFRecordWriter(tmp_path / "r", "GZIP").write(b"only")
    assert tf.data.TFRecordDataset(tmp_path / "r", "GZIP").get_single_element() == b"only"


def test_images_agree_with_pillow():
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    np.testing.assert_array_equal(Image.open(io.BytesIO(tf.io.encode_png(pixels).numpy())), pixels)
    for kind, decode in ("PNG", tf.io.decode_png), ("BMP", tf.io.decode_bmp), ("BMP", tf.io.decode_image):
        Image.fromarray(pixels).save(file := io.BytesIO(), kind)
        np.testing.assert_array_equal(decode(file.getvalue()), pixels)
    np.testing.assert_allclose(
        tf.io.decode_image(file.getvalue(), dtype=tf.float64), pixels / 255, atol=0.005
    )
    jpeg = tf.io.encode_jpeg(pixels)
    assert tf.io.is_jpeg(jpeg) and not tf.io.is_jpeg(b"")
    assert tf.io.decode_and_crop_jpeg(jpeg, [1, 2, 3, 4]).shape == (3, 4, 3)


def test_encodings():
    def program(tf):
        io, sparse = tf.io, tf.SparseTensor([[0, 1], [1, 2]], [1.5, 2.5], [2, 3])
        fields = {"message_type": "tensorflow.TensorShapeProto.Dim", "field_names": ["size"]}
        message = io.encode_proto([[1]], [tf.constant([[7]], tf.int64)], **fields)
        return [
            io.decode_raw(["ab", "cdefg"], tf.int16, False, fixed_length=4),
            io.decode_compressed(zlib.compress(b"text"), "ZLIB"),
            io.encode_base64("a", pad=True),
            io.decode_csv(["1;?;x"], [[0.0], ["none"]], ";", na_value="?", select_cols=[0, 1]),
            raised(io.decode_csv, "1,2", [0, 0], select_cols=[1, 0]),
            io.parse_tensor(io.serialize_tensor([["a"]]), tf.string),
            io.serialize_sparse(sparse),
            io.deserialize_many_sparse(io.serialize_many_sparse(sparse), tf.float32),
            io.decode_proto(message, output_types=[tf.int64], **fields),
            io.decode_json_example('{"features": {"feature": {"a": {"int64List": {"value": [1]}}}}}'),
        ]

    agree(program)


def features_of(tf, **lists):
    return {
        key: tf.train.Feature(**{"float_list" if key == "f" else "int64_list": {"value": values}})
        for key, values in lists.items()
    }


ROWS = [
    {"f": [1, 2, 3, 4], "i": [5, 0, 2, 1], "lengths": [1, 0, 3], "splits": [0, 1, 1, 4], "ids": [0, 2, 2, 2]},
    {"f": [], "i": [], "lengths": [], "splits": [0], "ids": []},
    {"f": [5, 6], "i": [3, 1], "lengths": [2], "splits": [0, 2], "ids": [0, 0]},
]
for row in ROWS:
    row.update(starts=row["splits"][:-1], limits=row["splits"][1:], outer=[len(row["lengths"])])


def ragged_features(tf):
    Ragged = tf.io.RaggedFeature
    partitions = [
        [],
        [Ragged.RowLengths("lengths")],
        [Ragged.RowSplits("splits")],
        [Ragged.RowStarts("starts")],
        [Ragged.RowLimits("limits")],
        [Ragged.ValueRowIds("ids")],
        [Ragged.UniformRowLength(2)],
        [Ragged.UniformRowLength(1), Ragged.RowLengths("outer"), Ragged.RowSplits("splits")],
    ]
    return {f"r{i}": Ragged(tf.float32, "f", listed) for i, listed in enumerate(partitions)}


def test_parsing_examples():
    def program(tf):
        io = tf.io
        batch = [
            tf.train.Example(features={"feature": features_of(tf, **row)}).SerializeToString() for row in ROWS
        ]
        others = {
            "absent": io.FixedLenFeature([2, 1], tf.int64, [7, 8]),
            "ids": io.FixedLenSequenceFeature([2], tf.int64, True, -1),
            "lengths": io.VarLenFeature(tf.int64),
            "vector": io.SparseFeature("i", "f", tf.float32, 6),
            "matrix": io.SparseFeature(["i", "i"], "f", tf.float32, [6, 6]),
        }
        results = []
        for features in ragged_features(tf), others:
            traced = tf.function(lambda records, features=features: io.parse_example(records, features))
            results += [traced(tf.constant(batch)), io.parse_single_example(batch[0], features)]
        wrong = [
            {},
            {"f": io.FixedLenFeature([None], tf.float32)},
            {"f": io.FixedLenSequenceFeature([], tf.float32)},
        ]
        return results, [raised(io.parse_example, batch, features) for features in wrong]

    agree(program)


def test_parsing_sequence_examples():
    def program(tf):
        io, batch = tf.io, []
        for rows in ROWS, ROWS[2:]:
            message = tf.train.SequenceExample(context={"feature": features_of(tf, **rows[0])})
            for row in rows:
                for key, feature in features_of(tf, **row, one=[len(row["f"])]).items():
                    message.feature_lists.feature_list[key].feature.append(feature)
            batch.append(message.SerializeToString())
        context = {"outer": io.FixedLenFeature([], tf.int64), "f": io.RaggedFeature(tf.float32)}
        lists = ragged_features(tf) | {
            "one": io.FixedLenSequenceFeature([], tf.int64),
            "absent": io.FixedLenSequenceFeature([2], tf.string, allow_missing=True),
            "i": io.VarLenFeature(tf.int64),
        }
        return io.parse_sequence_example(batch, context, lists), io.parse_single_sequence_example(
            batch[0], context, lists
        )

    agree(program)


@pytest.mark.parametrize("as_text", [True, False])
def test_write_graph(tmp_path, as_text):
    with tf.Graph().as_default() as graph:
        tf.constant(1, name="the_node")
    path = tf.io.write_graph(graph, tmp_path / "new", "graph", as_text)
    assert b"the_node" in tf.io.read_file(path).numpy()
    assert tf.io.gfile.listdir(tmp_path / "new") == ["graph"]
