import numpy as np
import pytest

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, official, raised


def pairs(tf, keys):
    return tf.lookup.KeyValueTensorInitializer(keys, tf.range(len(keys), dtype=tf.int64))


def test_static_tables(tmp_path):
    path = tmp_path / "vocabulary"
    path.write_text("one 1\ntwo 2\nthree 3\n")

    def program(tf, path):
        lookup, words = tf.lookup, tf.constant([["two", "x"], ["three 3", "one"]])
        File, LINE = lookup.TextFileInitializer, lookup.TextFileIndex.LINE_NUMBER
        tables = [
            lookup.StaticHashTable(File(path, tf.string, 0, tf.float32, 1, 2, " "), -1),
            lookup.StaticHashTable(File(path, tf.string, -2, tf.int64, LINE, value_index_offset=5), 0),
            lookup.StaticVocabularyTable(pairs(tf, ["one"]), 5),
            lookup.StaticVocabularyTable(None, 5),
        ]
        numbers = lookup.StaticVocabularyTable(pairs(tf, np.array([7, 9])), 3, tf.int32)
        keys = words, tf.sparse.from_dense(words), tf.strings.split(words[1])
        return [
            [[table.size(), [table.lookup(each) for each in keys]] for table in tables],
            numbers.lookup(tf.constant([9, 1, 2])),
            raised(tables[0].lookup, tf.constant([1])),
            raised(File, path, tf.string, LINE, tf.int64, 0),
            raised(lookup.StaticVocabularyTable, None, 0),
            raised(lambda: lookup.StaticHashTable(File(path + "x", tf.string, 0, tf.int64, LINE), 0)),
            raised(lambda: lookup.StaticHashTable(pairs(tf, ["a", "a"]), 0)),
        ]

    agree(program, str(path))


def mutable_tables(tf):
    experimental = tf.lookup.experimental
    return {
        "plain": experimental.MutableHashTable(tf.string, tf.float32, [0.0, -1.0]),
        "dense": experimental.DenseHashTable(tf.string, tf.float32, [0.0, -1.0], "", "$", 8),
    }


def write_tables(tf, path):
    tables = mutable_tables(tf)
    for table in tables.values():
        table.insert(tf.constant(["a", "b"]), tf.constant([[1.0, 2.0], [3.0, 4.0]]))
        table.remove(tf.constant(["a"]))
    tf.train.Checkpoint(**tables).write(path)


def read_tables(tf, path):
    tables = mutable_tables(tf)
    tf.train.Checkpoint(**tables).read(path).assert_consumed()
    return [table.lookup(tf.constant(["a", "b"])).numpy().tolist() for table in tables.values()]


def test_checkpoints_of_mutable_tables_cross_both_ways(tmp_path):
    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    write_tables(tf, ours)
    official(write_tables, theirs)
    assert read_tables(tf, theirs) == official(read_tables, ours) == [[[0, -1], [3, 4]]] * 2


def save_lookups(tf, folder):
    module = tf.Module()
    tf.io.write_file(f"{folder}.txt", "a\nb\n")
    source = tf.lookup.TextFileInitializer(f"{folder}.txt", tf.string, -2, tf.int64, -1)
    module.ids = tf.lookup.StaticVocabularyTable(source, 1)
    module.other = tf.lookup.StaticHashTable(pairs(tf, ["z", "b"]), 7)
    module.find = tf.function(
        lambda words: (module.ids[words], module.other[words.to_sparse()]),
        [tf.RaggedTensorSpec([None, None], tf.string)],
    )
    tf.saved_model.save(module, folder)
    tf.io.gfile.remove(f"{folder}.txt")


def use_lookups(tf, folder):
    ids, other = tf.saved_model.load(folder).find(tf.ragged.constant([["b", "z"], []]))
    return [ids.to_list(), other.values.numpy().tolist()]


def test_saved_tables_and_composite_signatures_cross_both_ways(tmp_path):
    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    save_lookups(tf, ours)
    official(save_lookups, theirs)
    assert use_lookups(tf, theirs) == official(use_lookups, ours) == [[[1, 2], []], [1, 0]]


def test_a_table_made_inside_a_function():
    @tf.function
    def find(words):
        return tf.lookup.StaticHashTable(pairs(tf, ["a", "b"]), -1).lookup(words)

    assert [find(tf.constant(word)).numpy() for word in "bq"] == [1, -1]


def test_changes_inside_a_function_keep_their_order():
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)

    @tf.function
    def count(key):
        table.insert(key, table.lookup(key) + 1)
        return table.lookup(key)

    assert [int(count(tf.constant(3, tf.int64))) for _ in range(3)] == [1, 2, 3]


def test_tables_in_a_graph():
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        found = tf.lookup.StaticHashTable(pairs(tf, ["a", "b"]), -1).lookup(tf.constant(["b", "c"]))
        with pytest.raises(tf.errors.FailedPreconditionError):
            session.run(found)
        session.run(graph.get_collection("table_initializer"))
        assert session.run(found).tolist() == [1, -1]
        assert tf.sparse.from_dense(found).eval().values.tolist() == [1, -1]


def test_a_table_goes_with_its_last_reference():
    def use():
        return int(tf.lookup.StaticVocabularyTable(pairs(tf, ["a"]), 2).size())

    use()
    with no_leaks():
        assert use() == 3
