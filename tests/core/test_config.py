import pytest

import tightflow as tf
from support.processes import output_of


def test_ops_and_variables_go_to_the_logical_device_asked_for():
    printed = output_of("""
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        tf.config.threading.set_intra_op_parallelism_threads(1)
        with tf.device(tf.config.list_logical_devices("CPU")[1]):
            v = tf.Variable(1.0)
            moved = tf.identity(v + 1)

        @tf.function
        def across(x):
            with tf.device("CPU:0"):
                return x * v

        print(v.device[-5:], moved.device[-5:], (tf.constant(1) + 1).device[-5:], float(across(moved)))
    """)
    assert printed == "CPU:1 CPU:1 CPU:0 2.0"


def test_settings_are_refused_once_they_could_have_no_effect():
    tf.constant(1) + 1
    with pytest.raises(RuntimeError, match="before any op"):
        tf.config.threading.set_inter_op_parallelism_threads(3)
    with pytest.raises(ValueError, match="non-GPU"):
        tf.config.experimental.set_memory_growth(tf.config.list_physical_devices("CPU")[0], True)
