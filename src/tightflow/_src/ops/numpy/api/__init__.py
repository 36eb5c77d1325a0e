"""`tf.experimental.numpy`: NumPy's signatures and dtype rules over the shared computations."""
