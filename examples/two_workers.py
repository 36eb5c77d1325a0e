"""Fits a linear model on a cluster, and compares it with the least-squares solution.

Start it with `tightflow run --workers 2 two_workers.py`, or on each machine with TF_CONFIG set.
"""

import numpy as np
import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()  # Before any other use of TensorFlow.

rng = np.random.default_rng(0)
x = rng.normal(size=(128, 3)).astype("float32")
y = x @ np.array([[1], [-2], [3]], "float32") + rng.normal(0, 0.01, (128, 1)).astype("float32")
batches = strategy.experimental_distribute_dataset(tf.data.Dataset.from_tensor_slices((x, y)).batch(32))

with strategy.scope():
    weights = tf.Variable(tf.random.normal([3, 1]))
    optimizer = tf.keras.optimizers.SGD(0.1)


def replica_step(features, targets):
    with tf.GradientTape() as tape:
        errors = tf.square(features @ weights - targets)
        loss = tf.nn.compute_average_loss(errors, global_batch_size=32)
    optimizer.apply_gradients([(tape.gradient(loss, weights), weights)])
    return loss


@tf.function
def step(batch):
    return strategy.reduce(tf.distribute.ReduceOp.SUM, strategy.run(replica_step, args=batch), axis=None)


for _ in range(15):
    for batch in batches:
        loss = step(batch)

found = weights.numpy()
print(f"{strategy.num_replicas_in_sync} replicas, loss {loss.numpy():.4f}, weights {found.ravel().round(2)}")
np.testing.assert_allclose(found, np.linalg.lstsq(x, y, rcond=None)[0], atol=0.005)
