"""Learns XOR in the TensorFlow 1 style: build a graph, then run it in a Session."""

import tensorflow as tf

v1 = tf.compat.v1
INPUTS = [[0, 0], [0, 1], [1, 0], [1, 1]]
TARGETS = [[0], [1], [1], [0]]


def dense(inputs, units, name):
    with v1.variable_scope(name):
        weights = v1.get_variable("weights", [inputs.shape[1], units])
        return inputs @ weights + v1.get_variable("bias", [units], initializer=v1.zeros_initializer())


with tf.Graph().as_default():
    v1.set_random_seed(1)
    x = v1.placeholder(tf.float32, [None, 2])
    y = v1.placeholder(tf.float32, [None, 1])
    logits = dense(tf.tanh(dense(x, 8, "hidden")), 1, "output")
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=logits))
    train = v1.train.AdamOptimizer(0.05).minimize(loss)
    prediction = tf.cast(logits > 0, tf.int32)

    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        for _ in range(300):
            session.run(train, {x: INPUTS, y: TARGETS})
        answers = session.run(prediction, {x: INPUTS}).tolist()

for (a, b), (answer,) in zip(INPUTS, answers):
    print(f"{a} xor {b} = {answer}")
assert answers == TARGETS
