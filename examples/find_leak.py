"""Finds the line that makes a loop's memory grow, and checks the repair.

`tightflow leaks SCRIPT` gives the same answer for a whole script, without editing it.
"""

import tightflow as tf

weights = tf.Variable(tf.ones([256, 256]))
history = []


def leaking_step():
    errors = tf.square(weights - 0.5)
    history.append(errors)  # The mistake: all of the tensor is kept, though only its mean is wanted.


def repaired_step():
    errors = tf.square(weights - 0.5)
    history.append(float(tf.reduce_mean(errors)))


with tf.memory.track() as tracker:
    for _ in range(20):
        leaking_step()
print(tracker)

for step, expected in [(leaking_step, 1), (repaired_step, 0)]:
    history.clear()
    growth = tf.memory.monitor(step, epochs=3, iterations=20)
    print(f"{step.__name__} keeps {growth.handles:g} tensors a step, of {growth.handle_bytes:,.0f} bytes")
    assert growth.handles == expected
