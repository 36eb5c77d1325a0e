"""`keras.ops.numpy`. For the functions that are not here, Keras composes its own from these."""

from keras_tightflow.src.ops.numpy.arrays import *  # noqa: F403
from keras_tightflow.src.ops.numpy.pointwise import *  # noqa: F403
from keras_tightflow.src.ops.numpy.totals import *  # noqa: F403
