"""The default graph's collections, and the switch between eager and graph execution."""

from collections.abc import Iterable
from typing import Any

import tightflow as tf
from tightflow._src.core import scopes
from tightflow._src.core.scopes import get_default_graph
from tightflow._src.core.shape import give_dimensions
from tightflow._src.core.tensor import Tensor
from tightflow._src.native import runtime


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    GLOBAL_STEP = "global_step"
    SUMMARIES = "summaries"
    QUEUE_RUNNERS = "queue_runners"
    TABLE_INITIALIZERS = "table_initializer"
    ASSET_FILEPATHS = "asset_filepaths"
    REGULARIZATION_LOSSES = "regularization_losses"
    LOSSES = "losses"
    SAVERS = "savers"
    SAVEABLE_OBJECTS = "saveable_objects"
    WEIGHTS = "weights"
    BIASES = "biases"
    ACTIVATIONS = "activations"
    UPDATE_OPS = "update_ops"
    INIT_OP = "init_op"
    LOCAL_INIT_OP = "local_init_op"
    TRAIN_OP = "train_op"
    COND_CONTEXT = "cond_context"
    WHILE_CONTEXT = "while_context"


def add_to_collection(name: Any, value: Any) -> None:
    """Appends `value` to a collection of the default graph."""
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Iterable[Any], value: Any) -> None:
    """Appends `value` to each of several collections of the default graph."""
    get_default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """A copy of a collection; with `scope`, the items whose name starts with that pattern."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    """A collection of the default graph itself."""
    return get_default_graph().get_collection_ref(key)


def global_variables(scope: str | None = None) -> list[Any]:
    """The variables that a Saver saves by default."""
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Any]:
    """The variables that are not saved, such as those of metrics."""
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Any]:
    """The variables that an optimizer updates by default."""
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Any], name: str = "init") -> Any:
    """An operation that gives these variables their initial values."""
    return None if tf.executing_eagerly() else tf.group(*[v.initializer for v in var_list], name=name)


def global_variables_initializer() -> Any:
    """An operation that initializes the global variables made so far."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Any:
    """An operation that initializes the local variables made so far."""
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Any:
    """An operation that fills the lookup tables made so far."""
    return tf.group(*get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


def report_uninitialized_variables(
    var_list: Any = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """The names of those variables, by default global and local, that have no value yet."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    with tf.name_scope(name):
        names = tf.constant([variable.op.name for variable in variables], tf.string)
        return names[~tf.convert_to_tensor([variable.is_initialized() for variable in variables], tf.bool)]


def disable_eager_execution() -> None:
    """Adds ops to the default graph from now on, instead of executing them."""
    scopes.set_eager_by_default(False)


def disable_v2_behavior() -> None:
    """Disables eager execution, and gives the entries of shapes a `value`.

    Variables stay resource variables, and control flow stays functional.
    """
    give_dimensions(True)
    disable_eager_execution()


def enable_eager_execution(config: Any = None, device_policy: Any = None, execution_mode: Any = None) -> None:
    """Executes ops at once from now on, which is the default."""
    if device_policy is not None or execution_mode is not None:
        raise ValueError("tightflow always copies between devices silently, and executes synchronously.")
    if config is not None:
        runtime.require_unstarted("The ConfigProto")
        runtime.config.ParseFromString(config.SerializeToString())
    scopes.set_eager_by_default(True)
