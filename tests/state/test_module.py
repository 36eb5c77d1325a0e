import copy
import pickle

import pytest

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, raised


def test_names_and_order_of_variables_agree():
    def program(tf):
        class MyHTTPLayer2D(tf.Module):
            @tf.Module.with_name_scope
            def build(self):
                self.z = tf.Variable(1.0, name="z")
                self.a = {"y": tf.Variable(2.0, trainable=False, name="y"), "x": [tf.Variable(3.0, name="x")]}

        with tf.name_scope("outer"):
            inner = MyHTTPLayer2D()
        inner.build()
        top = tf.Module(name="top")
        top.first, top.own, top.again, inner.parent = inner, tf.Variable(4.0), [inner.z], top
        groups = top.variables, top.trainable_variables, top.non_trainable_variables, top.submodules
        return [[item.name for item in group] for group in groups], raised(tf.Module, name="not valid")

    agree(program)


def test_containers_stay_the_users_own():
    module, layers = tf.Module(), []
    module.layers = layers
    layers.append(tf.Variable(1.0))
    assert module.layers is layers and module.variables[0] is layers[0]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_have_their_own_variables(duplicate):
    module = tf.Module()
    module.weights = [tf.Variable([1.0, 2.0])]
    twin = duplicate(module)
    twin.weights[0].assign_add([1.0, 1.0])
    assert [each.weights[0].numpy().tolist() for each in (module, twin)] == [[1, 2], [2, 3]]


def test_a_module_is_freed_without_the_collector():
    with no_leaks():
        module = tf.Module()
        module.weight = tf.Variable(1.0)
        assert len(module.trainable_variables) == 1
        del module
