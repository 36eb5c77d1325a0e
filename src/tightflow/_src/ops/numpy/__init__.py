"""NumPy's semantics on tensors, shared by `tf.experimental.numpy` and the Keras backend.

The modules here compute; they take tensors whose dtypes the caller has already chosen. The rules that
choose them are in `api` for NumPy, and in `keras_tightflow` for Keras.
"""
