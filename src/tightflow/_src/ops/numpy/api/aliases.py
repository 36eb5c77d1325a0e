"""NumPy's own constants and scalar types, with the names that NumPy 2 dropped."""

import numpy as np

from tightflow._src.core.tensor import Tensor

ndarray = Tensor
complex_, float_, string_, unicode_ = np.complex128, np.float64, np.bytes_, np.str_
