"""A Keras variable, held in a `tf.Variable`."""

from collections.abc import Callable
from typing import Any

from keras.src.backend.common import KerasVariable

import tightflow as tf
from keras_tightflow.src.ops.tensors import dense
from tightflow._src.core.tensor import Reference, Tensor
from tightflow._src.core.trackable import Trackable


class Variable(KerasVariable, Trackable):
    """A container of state. Tapes, checkpoints and `tf` functions take it as they take a `tf.Variable`."""

    is_tensor_like = True

    def _initialize(self, value: Any) -> None:
        self._value = tf.Variable(
            value,
            trainable=self._trainable,
            name=self._name,
            dtype=self._dtype,
            synchronization=tf.VariableSynchronization[self._synchronization.upper()],
            aggregation=tf.VariableAggregation[self._aggregation.upper()],
        )

    def _initialize_with_initializer(self, initializer: Callable[..., Any]) -> None:
        # As a function, so that it runs outside whatever is being traced.
        self._initialize(lambda: dense(initializer(self._shape, dtype=self._dtype), self._dtype))

    def _convert_to_tensor(self, value: Any, dtype: Any = None) -> Tensor:
        return dense(value, dtype)

    def _direct_assign(self, value: Tensor) -> None:
        self._value.assign(value)

    @property
    def trainable(self) -> bool:
        """Whether optimizers update this variable, and tapes watch it."""
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._trainable = bool(value)
        # A variable that starts frozen must be seen by tapes once it is thawed.
        if value and self._value is not None:
            self._value._trainable = True

    @property
    def handle(self) -> Tensor:
        return self._value.handle

    def numpy(self) -> Any:
        """A copy of the value."""
        return self.value.numpy()

    def ref(self) -> Reference:
        """A hashable reference, for sets and dictionary keys."""
        return Reference(self)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return tf.convert_to_tensor(self.value)

    def _saved_object(self) -> Any:
        return self._value
