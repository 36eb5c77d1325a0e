"""Trains an encoder on one task and exports it; then loads the SavedModel and adapts it to another task."""

import tempfile

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)


def rings(count):
    """Points on four concentric rings, and the ring of each."""
    ring, angle = rng.integers(0, 4, count), rng.uniform(0, 2 * np.pi, count)
    radius = 0.5 * (ring + 1) + rng.normal(0, 0.03, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).astype("float32"), ring


class Dense(tf.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weights = tf.Variable(tf.random.normal([inputs, outputs], stddev=inputs**-0.5))
        self.bias = tf.Variable(tf.zeros([outputs]))

    def __call__(self, x):
        return x @ self.weights + self.bias


class Encoder(tf.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = Dense(2, 32), Dense(32, 8)

    @tf.function(input_signature=[tf.TensorSpec([None, 2])])
    def __call__(self, points):
        return tf.tanh(self.second(tf.nn.relu(self.first(points))))


def fit(encoder, head, variables, data, rate, steps):
    points, labels = data
    optimizer = tf.keras.optimizers.Adam(rate)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            logits = head(encoder(points))
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))

    for _ in range(steps):
        step()


def odd_rings(count):
    points, ring = rings(count)
    return points, ring % 2


def accuracy(encoder, head):
    points, labels = odd_rings(1000)
    return np.mean(np.argmax(head(encoder(points)), axis=1) == labels)


tf.random.set_seed(0)
encoder, ring_head = Encoder(), Dense(8, 4)
fit(encoder, ring_head, encoder.variables + ring_head.variables, rings(500), rate=0.02, steps=300)
encoder.tunable = list(encoder.variables)  # A loaded object has only the attributes that were saved.

with tempfile.TemporaryDirectory() as folder:
    tf.saved_model.save(encoder, folder)
    loaded = tf.saved_model.load(folder)

head, few_examples = Dense(8, 2), odd_rings(40)
fit(loaded, head, head.variables, few_examples, rate=0.1, steps=200)
print(f"accuracy from 40 examples, encoder frozen: {accuracy(loaded, head):.2f}")
fit(loaded, head, [*loaded.tunable, *head.variables], few_examples, rate=1e-4, steps=50)
tuned = accuracy(loaded, head)
print(f"accuracy after fine-tuning: {tuned:.2f}")
assert tuned > 0.9
