"""What the op table cannot hold: other dtypes, seeds, static shapes and integer results."""

import numpy as np
import pytest

from support.op_table import normal, uniform
from support.oracle import agree, raised

f32 = np.float32
PIXELS = uniform(4, 8, 6, 3, dtype=f32)
BYTES = (PIXELS * 255).astype(np.uint8)
CORNERS = uniform(2, 12, 2, dtype=f32) / 2
BOXES, SCORES = np.concatenate([CORNERS, CORNERS + 0.3], -1), uniform(2, 12, dtype=f32)
CHANGES = {
    "brightness": [0.3],
    "contrast": [0.5, 2],
    "hue": [0.2],
    "saturation": [0.5, 2],
    "jpeg_quality": [20, 80],
    "crop": [[3, 4, 3]],
    "flip_left_right": [],
    "flip_up_down": [],
}


def pixel_types(tf):
    sources = BYTES[0], PIXELS[0], BYTES[0].astype(np.int32) << 22, BYTES[0].astype(np.int8)
    targets = tf.uint8, tf.int16, tf.float16, tf.float64
    return [tf.image.convert_image_dtype(x, t, s) for x in sources for t in targets for s in (False, True)]


def integer_images(tf):
    image, x = tf.image, tf.constant(BYTES[0])
    return [
        image.adjust_brightness(x, 0.5),
        image.adjust_contrast(x, 2.0),
        image.adjust_gamma(x, 0.5),
        image.adjust_hue(x, -0.3),
        image.adjust_saturation(x, 3),
        image.adjust_jpeg_quality(x, 50),
        image.rgb_to_grayscale(x),
        image.resize(x, [3, 3], "nearest"),
        image.resize(x, [3, 3]),
        image.per_image_standardization(x),
        image.psnr(x, x // 2, 255),
        image.ssim(x, x // 2, 255, 3),
        image.rot90(x, tf.constant(3)),
    ]


def stateless_changes(tf):
    found = [
        getattr(tf.image, f"stateless_random_{name}")(PIXELS[0], *args, seed=[1, k])
        for name, args in CHANGES.items()
        for k in (2, 3)
    ]
    crop = tf.image.stateless_sample_distorted_bounding_box(
        [8, 6, 3], BOXES[:1], [1, 2], area_range=[0.3, 0.6]
    )
    return (
        found,
        crop,
        tf.image.stateless_random_flip_up_down(PIXELS, [1, 2]),
        tf.nn.experimental.stateless_dropout(PIXELS, 0.4, [1, 2]),
    )


def seeded_changes(tf):
    tf.random.set_seed(4)
    try:
        found = [getattr(tf.image, f"random_{name}")(PIXELS[0], *args) for name, args in CHANGES.items()]
        dropped = [tf.nn.dropout(PIXELS, rate, [None, 1, 1, 3]) for rate in (0.3, 0, tf.constant(0.5))]
        loss = tf.nn.sampled_softmax_loss(
            normal(9, 2, dtype=f32),
            normal(9, dtype=f32),
            tf.constant([[1], [7]]),
            normal(2, 2, dtype=f32),
            4,
            9,
        )
        return found, dropped, loss, tf.image.random_flip_left_right(PIXELS, 3)
    finally:
        tf.random.set_seed(None)


def boxes(tf):
    image, one = tf.image, (tf.constant(BOXES[0]), SCORES[0], 8, 0.3, 0.2)
    return [
        image.non_max_suppression(*one),
        image.non_max_suppression_with_scores(*one, 0.5),
        image.non_max_suppression_padded(*one),
        image.non_max_suppression_padded(*one, True),
        image.non_max_suppression_padded(BOXES, SCORES, 8, 0.3, 0.2, True),
        image.non_max_suppression_overlaps(uniform(12, 12, dtype=f32), *one[1:]),
        image.combined_non_max_suppression(BOXES[:, :, None], SCORES[..., None], 3, 5),
        image.draw_bounding_boxes(PIXELS[:2], BOXES[:, :2], [[1.0, 0, 0]]),
        image.extract_glimpse(PIXELS[:1], [3, 3], [[0.9, 0.9]], noise="zero"),
    ]


def windows(tf):
    s = tf.signal
    cosines = [
        f(n, p, tf.float64)
        for f in (s.hann_window, s.hamming_window)
        for n in (1, 6, 7)
        for p in (True, False)
    ]
    others = [
        f(n) for f in (s.kaiser_window, s.kaiser_bessel_derived_window, s.vorbis_window) for n in (2, 7, 8)
    ]
    return (
        cosines,
        others,
        s.kaiser_window(1),
        s.linear_to_mel_weight_matrix(),
        s.linear_to_mel_weight_matrix(4, 9, 16000, 0, 8000, tf.float64),
    )


def sequences(tf):
    logits, labels = normal(6, 2, 4, dtype=f32), tf.constant([[1, 1, 2, 1, 3], [3, 0, 0, 2, 2]])
    return [
        tf.nn.ctc_greedy_decoder(logits, [6, 4], blank_index=0),
        tf.nn.ctc_beam_search_decoder(logits, [6, 4], 5, 2),
        tf.nn.collapse_repeated(labels, [5, 3]),
        tf.nn.ctc_unique_labels(labels),
        tf.nn.ctc_loss(labels[:, :3], logits, [3, 0], [6, 4], blank_index=-1),
    ]


def odd_inputs(tf):
    half, la = tf.constant(normal(3, 4), tf.float16), tf.linalg
    return [
        tf.nn.moments(half, [1], keepdims=True),
        tf.nn.softmax_cross_entropy_with_logits(tf.eye(3, 4), half),
        tf.nn.leaky_relu([-2, 3]),
        tf.eye(2, 3, [2], tf.int32),
        tf.eye(0),
        tf.eye(tf.constant(2), batch_shape=tf.constant([1]), dtype=tf.bool),
        la.diag([True, False], padding_value=False),
        tf.tensordot([1, 2], [3, 4], 1),
        tf.nn.conv2d(tf.zeros([0, 3, 3, 1]), tf.ones([2, 2, 1, 1]), 1, "SAME"),
        la.expm([[np.inf, 0], [0, 1]]),
        la.lstsq(np.ones((3, 2)), np.ones((3, 1)), fast=False),
        la.pinv(np.ones((2, 3)), 0.1),
        la.tridiagonal_solve(
            [tf.constant(d) for d in ([1.0, 2], [5.0, 6, 7], [1.0, 1])],
            tf.constant(normal(2, 3, dtype=f32)),
            "sequence",
            True,
        ),
        tf.audio.decode_wav(tf.audio.encode_wav(PIXELS[0, 0], 8000), 2, 4),
        tf.nn.embedding_lookup_sparse(tf.constant(PIXELS[0]), tf.ragged.constant([[1, 2], [0]]), None),
        tf.nn.with_space_to_batch(PIXELS, [2, 1], "SAME", lambda x, _, p: tf.nn.avg_pool(x, 3, 1, p), [3, 3]),
    ]


def static_shapes(tf):
    def shapes(x, sizes):
        k, wave = tf.ones([3, 3, 3, 2]), x[:, :, 0, 0]
        results = [
            tf.nn.convolution(x, k, padding="SAME", dilations=2),
            tf.nn.conv2d_transpose(x, tf.ones([2, 2, 5, 3]), [tf.shape(x)[0], 16, 12, 5], 2),
            tf.nn.conv1d(x, k[0], 1, "VALID"),
            tf.nn.moments(x, [0, 1])[1],
            tf.nn.softmax_cross_entropy_with_logits(x, x, 1),
            tf.image.resize(x, [4, 4], preserve_aspect_ratio=True),
            tf.image.resize(x, sizes),
            tf.image.resize_with_pad(x, 5, 9),
            tf.image.central_crop(x, 0.5),
            tf.image.random_crop(x[0], [2, 2, 3]),
            tf.image.rgb_to_grayscale(x),
            tf.image.sobel_edges(x),
            tf.signal.stft(wave, 4, 2, pad_end=True),
            tf.signal.dct(wave),
            tf.signal.overlap_and_add(x, 2),
            tf.tensordot(x, k, [[3], [2]]),
            tf.norm(x, axis=(1, 2), ord=1, keepdims=True),
            tf.eye(sizes[0], 3),
            tf.linalg.expm(x[:, :3, :3]),
            tf.nn.embedding_lookup(k, sizes, 1.0),
        ]
        found.extend(result.shape for result in results)

    found = []
    tf.function(shapes, autograph=False).get_concrete_function(
        tf.TensorSpec([None, 8, 6, 3]), tf.TensorSpec([2], tf.int32)
    )
    return found


def unknown_rank(tf):
    def run(x):
        return [
            tf.tensordot(x, x, [[0, 1], [0, 1]]),
            tf.linalg.matrix_transpose(x),
            tf.norm(x, axis=-1),
            tf.signal.rfft(x, [4]),
            tf.signal.frame(x, 2, 2, True),
            tf.nn.softmax_cross_entropy_with_logits(x, x),
            tf.image.flip_left_right(x),
            tf.image.resize_with_crop_or_pad(x, 3, 9),
            tf.nn.dropout(x, 0.0),
            tf.image.per_image_standardization(x),
        ]

    return tf.function(run, input_signature=[tf.TensorSpec(None)], autograph=False)(PIXELS[0])


def refusals(tf):
    x = tf.constant(PIXELS)
    calls = [
        (tf.nn.dropout, x, 1.0),
        (tf.nn.conv2d, x, x, [1, 1, 1], "SAME"),
        (tf.nn.max_pool, x, 2, 2, "same"),
        (tf.nn.sparse_softmax_cross_entropy_with_logits, [0], x),
        (tf.nn.sigmoid_cross_entropy_with_logits, x[0], x),
        (tf.norm, x, "fro"),
        (tf.tensordot, x, x, 5),
        (tf.einsum, "ab,bc", x),
        (tf.image.resize, x, [2.0, 2.0]),
        (tf.image.resize, x, [2, 2], "cubic"),
        (tf.image.central_crop, x, 0),
        (tf.image.pad_to_bounding_box, x, 1, 0, 8, 6),
        (tf.image.crop_to_bounding_box, x, 0, 4, 2, 3),
        (tf.image.random_hue, x, 0.6),
        (tf.signal.dct, x, 5),
        (tf.linalg.inv, tf.zeros([2, 2])),
    ]
    return [raised(*call) for call in calls]


PROGRAMS = [
    pixel_types,
    integer_images,
    stateless_changes,
    seeded_changes,
    boxes,
    windows,
    sequences,
    odd_inputs,
    static_shapes,
    unknown_rank,
    refusals,
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_agrees(program):
    agree(program)
