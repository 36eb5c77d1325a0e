from support.oracle import agree, raised


def test_assertions_on_values():
    def program(tf):
        found = {}
        for name in ("equal", "none_equal", "less", "less_equal", "greater", "greater_equal", "near"):
            check = getattr(tf.debugging, f"assert_{name}")
            traced = tf.function(lambda x, y, check=check: (check(x, y), x)[1], autograph=False)
            found[name] = [
                raised(f, tf.constant([1.0]), tf.constant(y)) for f in (check, traced) for y in (1.0, 2.0)
            ]
        for name in ("positive", "negative", "non_positive", "non_negative"):
            found[name] = [raised(getattr(tf.debugging, f"assert_{name}"), x) for x in (-1, 0, [1], [])]
        return found

    agree(program)


def test_assertions_on_shapes_and_types():
    def program(tf):
        check, x = tf.debugging, tf.ones([2, 3])
        patterns = ("NM", "NN", (2, None), (..., 3), ("*", "N"), (), "N", (2, ...), ".3", None)

        def square(x):
            check.assert_shapes([(x, "NN")])
            return x

        traced = tf.function(square, input_signature=[tf.TensorSpec(None)], autograph=False)
        return [
            [raised(check.assert_shapes, [(y, p), ([1, 2], "N")]) for y in (x, 1.0) for p in patterns],
            [raised(traced, y) for y in (x, x[:, :2], x[0])],
            [
                raised(f, x, n)
                for f in (check.assert_rank, check.assert_rank_at_least)
                for n in (1, 2, 3, [2])
            ],
            [raised(f, x) for f in (check.assert_scalar, check.assert_integer, check.assert_proper_iterable)],
            [raised(check.assert_type, x, tf.int32), raised(check.assert_all_finite, x / 0, "x")],
            [check.assert_same_float_dtype([x]), raised(check.assert_same_float_dtype, [x], tf.half)],
        ]

    agree(program)
