"""Fits a line by gradient descent, and compares it with the least-squares solution."""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, 200).astype("float32")
y = 3 * x + 2 + rng.normal(0, 0.1, 200).astype("float32")

slope, intercept = tf.Variable(0.0), tf.Variable(0.0)
for _ in range(100):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(slope * x + intercept - y))
    slope_gradient, intercept_gradient = tape.gradient(loss, [slope, intercept])
    slope.assign_sub(0.3 * slope_gradient)
    intercept.assign_sub(0.3 * intercept_gradient)

print(f"y = {slope.numpy():.3f} x + {intercept.numpy():.3f}")
np.testing.assert_allclose([slope.numpy(), intercept.numpy()], np.polyfit(x, y, 1), rtol=1e-3)
