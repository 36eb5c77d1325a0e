import pytest

import tightflow as tf
from support.oracle import agree, raised


def test_names_scopes_and_lookup():
    def program(tf):
        with tf.Graph().as_default() as graph:
            made = [tf.constant(1.0, name=name) for name in ("a", "A", "a_1", "a", "a")]
            with tf.name_scope("outer") as outer, tf.name_scope("inner"):
                made.append(made[0] + 1)
            with graph.name_scope(outer), tf.device("/job:worker"), tf.device("/cpu:0"):
                made.append(tf.identity(made[0]))
            refused = [raised(graph.get_tensor_by_name, name) for name in ("a", "a:1", "b:0")]
            refused += [raised(graph.get_operation_by_name, "a:0"), raised(tf.constant, 1, name="bad name")]
            names = [op.name for op in graph.get_operations()]
            return names, made[-1].device, refused, [op.name for op in made[0].consumers()]

    agree(program)


def test_static_values_and_shapes():
    def program(tf):
        with tf.Graph().as_default():
            x = tf.compat.v1.placeholder(tf.float32, [None, 3])
            values = [tf.shape(x)[0], tf.rank(x), tf.range(3), tf.constant([[1]] * 200), x]
            shaped = [
                tf.zeros([tf.shape(x)[0], 2]),
                tf.reshape(x, [-1, 1, 3]),
                tf.fill(tf.shape(x), 1),
                x[:, None],
            ]
            return [tf.get_static_value(value) for value in values], [tensor.shape for tensor in shaped]

    agree(program)


def test_shape_algebra():
    def program(tf):
        shapes = [tf.TensorShape(dims) for dims in (None, [], [None], [2], [2, None], [None, 3], [1, 3])]
        results = []
        for a in shapes:
            results.append(
                [a.rank, a.num_elements(), a[:1], bool(a), raised(a.with_rank, 1), raised(a.as_list)]
            )
            for b in shapes:
                results.append([a == b, a.is_compatible_with(b), a.is_subtype_of(b), a.concatenate(b)])
                results.append(
                    [a.most_specific_compatible_shape(b), raised(a.merge_with, b) or a.merge_with(b)]
                )
                results.append(raised(tf.broadcast_static_shape, a, b) or tf.broadcast_static_shape(a, b))
        return results

    agree(program)


def test_a_tensor_that_escapes_a_trace_names_the_line_that_made_it():
    escaped = []
    tf.function(lambda x: escaped.append(x + 1))(tf.constant(1))
    with pytest.raises(TypeError, match=r"out of scope.*test_graphs\.py:\d+"):
        escaped[0] * 2


def test_side_effects_keep_program_order():
    v = tf.Variable(0)

    @tf.function
    def program():
        seen = []
        for value in range(1, 20):
            v.assign(value)
            seen.append(v + 0)
        return seen

    assert [int(value) for value in program()] == list(range(1, 20))
