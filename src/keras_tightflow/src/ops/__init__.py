"""The functions behind `keras.ops`, under the names by which Keras looks for them."""

from keras_tightflow.src.ops import (
    core as core,
    image as image,
    linalg as linalg,
    math as math,
    nn as nn,
    numpy as numpy,
)
from keras_tightflow.src.ops.core import *  # noqa: F403
