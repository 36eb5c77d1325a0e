"""The patches to modules that Keras has imported by the time it asks for the trainer."""

from keras_tightflow.bridge import data, optimizers


def install() -> None:
    data.install()
    optimizers.install()
