"""The Keras 3 backend over tightflow. Keras imports it; programs use `tf.keras`."""
