"""`tf.keras`: the real Keras, on the tightflow backend."""

import sys

from keras_tightflow.bridge import loading as _loading

sys.modules.update(_loading.public_modules(__name__))
