"""tf.function, AutoGraph and the choice of engine."""
