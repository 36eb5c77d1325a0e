"""The TensorFlow 1 API: Sessions, variable scopes, Saver and optimizers."""
