"""Event files, as TensorBoard's own reader sees them in another process."""

import numpy as np
import pytest

import tightflow as tf
from support.handles import no_leaks
from support.oracle import assert_same, official, plain
from support.processes import output_of
from tightflow._src.summary import graph_summaries


def read_with_tensorboard(tf, folder):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    events = EventAccumulator(folder).Reload()
    found = {"has graph": events.Tags()["graph"]}
    for tag in set(events.Tags()["tensors"]) - {"__run_graph__"}:
        metadata = events.SummaryMetadata(tag)
        described = (
            metadata.plugin_data.plugin_name,
            metadata.plugin_data.content,
            metadata.summary_description,
        )
        found[tag] = (
            described,
            [(event.step, make_ndarray(event.tensor_proto)) for event in events.Tensors(tag)],
        )
    return found


def read(folder):
    return official(read_with_tensorboard, str(folder))


def write_every_kind(tf, folder):
    summary, random = tf.summary, np.random.default_rng(0)
    writer, step = summary.create_file_writer(folder), tf.Variable(0, dtype=tf.int64)

    @tf.function
    def train(x):
        with writer.as_default(), summary.record_if(lambda: step % 2 == 0), tf.name_scope("train"):
            summary.histogram("traced", x, step, buckets=3)
            return summary.scalar("loss", tf.reduce_sum(x), step)

    written = [summary.scalar("nowhere", 1.0, 0), summary.should_record_summaries()]
    with writer.as_default(step=5):
        written.append(summary.scalar("a b/é", 3, description="*about*"))
        summary.text("table", [["a", "b"]], step=1)
        for name, data in ("normal", random.normal(size=99)), ("same", [2, 2]), ("empty", []):
            summary.histogram(name, data)
        summary.image("floats", random.uniform(-0.2, 1.2, (4, 3, 5, 1)), max_outputs=2)
        summary.audio("tone", random.uniform(-1, 1, (2, 9, 1)).astype("float32"), 8000)
        summary.write("plain", tf.range(3), metadata=b"\n\x06\n\x04mine")  # A plugin named "mine".
        summary.graph(tf.function(lambda: tf.constant(1)).get_concrete_function().graph)
        with summary.record_if(False):
            written.append(summary.scalar("skipped", 1.0))
        with summary.create_noop_writer().as_default():
            written.append(summary.scalar("passed on", 1.0))
    for i in range(4):
        written.append(train(tf.range(4.0) * i))
        step.assign_add(1)
    writer.close()
    return written


def test_tensorboard_sees_what_the_official_package_writes(tmp_path):
    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    assert_same(plain(write_every_kind(tf, ours)), official(write_every_kind, theirs))
    found = read(ours)
    assert_same(found, read(theirs))
    assert [step for step, _ in found["train/loss"][1]] == [0, 2]


def write_in_a_session(tf, folder, summary=None):
    summary = summary or tf.compat.v1.summary
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        assert summary.merge_all() is None
        x = tf.compat.v1.placeholder(tf.float32, [])
        with tf.name_scope("layer"):
            summary.scalar("the loss", x)
            summary.scalar("the loss", 2 * x)
            summary.histogram("weights", x * [1.0, 2.0], family="group")
            summary.scalar("left out", x, collections=["other"])
        summary.image("picture", tf.ones([1, 2, 2, 1]))
        summary.text("note", tf.constant("hello"))
        merged = summary.merge_all()
        with summary.FileWriter(folder, graph) as writer:
            for step in range(3):
                writer.add_summary(session.run(merged, {x: step}), step)


def test_tensorboard_reads_session_summaries(tmp_path):
    write_in_a_session(tf, str(tmp_path / "ours"), graph_summaries)
    official(write_in_a_session, str(tmp_path / "theirs"))
    assert_same(read(tmp_path / "ours"), read(tmp_path / "theirs"))


def test_misuse_is_refused(tmp_path):
    writer = tf.summary.create_file_writer(tmp_path)
    with writer.as_default():
        with pytest.raises(ValueError, match="No step"):
            tf.summary.scalar("x", 1.0)
        with pytest.raises(ValueError, match="rank 0"):
            tf.summary.scalar("x", [1.0, 2.0], 0)
    writer.close()
    with pytest.raises(RuntimeError, match="closed"):
        writer.set_as_default()


def test_a_function_keeps_its_writer_open_and_no_longer(tmp_path):
    def make():
        writers = [tf.summary.create_file_writer(tmp_path)]

        def log(step):
            with writers.pop().as_default():
                tf.summary.scalar("x", 1.0, step)

        return tf.function(log).get_concrete_function(tf.TensorSpec([], tf.int64))

    with no_leaks():
        make()(tf.constant(7, tf.int64))
    assert [step for step, _ in read(tmp_path)["x"][1]] == [7]


def test_summaries_are_flushed_at_exit(tmp_path):
    source = """
        import sys
        tf.summary.create_file_writer(sys.argv[1]).set_as_default()
        tf.summary.scalar("last", 1.5, 3)
    """
    output_of(source, tmp_path)
    assert read(tmp_path)["last"][1] == [[3, 1.5]]
