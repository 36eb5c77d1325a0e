"""Calls, branches, loops, and the tensor lists and optionals that their gradients are made of."""

import numpy as np

from support.op_table import normal, row

X, ITEM = normal(3, 2), normal(2)
KIND = {"element_dtype": np.float64}


def called(body, stateful):
    """`body` as one call op. A check of its input gives the function, and what it nests, a side effect."""

    def run(tf, x):
        def effect(y):
            if stateful:
                tf.debugging.Assert(tf.size(y) > 0, ["empty"])
            return y

        return tf.function(lambda x: body(tf, effect, x), autograph=False)(x)

    return run


def branch(tf, effect, x):
    return tf.cond(x[0, 0] < 9, lambda: tf.sin(effect(x)) * x, lambda: x)


def switch(tf, effect, x):
    return tf.switch_case(tf.size(x) // 6, [lambda: x, lambda: tf.sin(effect(x)) * x, lambda: -x])


def loop(tf, effect, x):
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.sin(effect(y)) * x), (0, x))[1]


def nested_call(tf, effect, x):
    return tf.function(lambda y: tf.sin(effect(y)) * x, autograph=False)(x * x)


def listed(tf, x):
    return tf.raw_ops.TensorListFromTensor(tensor=x, element_shape=[2])


def stacked(tf, handle):
    return tf.raw_ops.TensorListStack(input_handle=handle, element_shape=[2], **KIND)


def pop(tf, x):
    rest, item = tf.raw_ops.TensorListPopBack(input_handle=listed(tf, x), element_shape=[2], **KIND)
    return stacked(tf, rest), item


def scatter_into(tf, x, rows):
    op = tf.raw_ops.TensorListScatterIntoExistingList
    return stacked(tf, op(input_handle=listed(tf, x), tensor=rows, indices=[2, 0]))


def split_and_join(tf, x):
    parts = tf.raw_ops.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=np.array([1, 2]))
    no_dims = np.zeros(0, np.int64)
    return tf.raw_ops.TensorListConcatV2(
        input_handle=parts, element_shape=[-1, 2], leading_dims=no_dims, **KIND
    )[0]


def optional(tf, x):
    value = tf.raw_ops.OptionalFromValue(components=[x * x])
    return tf.raw_ops.OptionalGetValue(optional=value, output_types=[x.dtype], output_shapes=[x.shape])


ROWS = [
    *(
        row(called(body, stateful), X, name=f"{body.__name__}-{'stateful' if stateful else 'pure'}")
        for body in (branch, switch, loop, nested_call)
        for stateful in (False, True)
    ),
    row(pop, X, numpy=lambda x: [x[:2], x[2]]),
    row(scatter_into, X, normal(2, 2), numpy=lambda x, rows: np.stack([rows[1], x[1], rows[0]])),
    row(split_and_join, X, numpy=lambda x: x),
    row(optional, X, numpy=lambda x: [x * x]),
    row(
        lambda tf, x, item: stacked(
            tf, tf.raw_ops.TensorListPushBack(input_handle=listed(tf, x), tensor=item)
        ),
        X,
        ITEM,
        numpy=lambda x, item: np.vstack([x, item]),
    ),
    row(
        lambda tf, x, item: stacked(
            tf, tf.raw_ops.TensorListSetItem(input_handle=listed(tf, x), index=1, item=item)
        ),
        X,
        ITEM,
        numpy=lambda x, item: np.stack([x[0], item, x[2]]),
    ),
    row(
        lambda tf, x: tf.raw_ops.TensorListGetItem(
            input_handle=listed(tf, x), index=1, element_shape=[2], **KIND
        ),
        X,
        numpy=lambda x: x[1],
    ),
    row(
        lambda tf, x: tf.raw_ops.TensorListGather(
            input_handle=listed(tf, x), indices=[2, 0, 2], element_shape=[2], **KIND
        ),
        X,
        numpy=lambda x: x[[2, 0, 2]],
    ),
    row(
        lambda tf, x: stacked(tf, tf.raw_ops.TensorListResize(input_handle=listed(tf, x), size=2)),
        X,
        numpy=lambda x: x[:2],
    ),
    row(
        lambda tf, x: stacked(
            tf, tf.raw_ops.TensorListScatter(tensor=x, indices=[2, 0, 1], element_shape=[2])
        ),
        X,
        numpy=lambda x: x[[1, 2, 0]],
    ),
]
