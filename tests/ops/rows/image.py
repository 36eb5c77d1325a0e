"""Image processing."""

import numpy as np

from support.op_table import normal, row, uniform

f32 = np.float32
PIXELS, WIDE = uniform(2, 5, 4, 3, dtype=f32), uniform(2, 5, 4, 3)
RGB = f32([[[0.8, 0.5, 0.3], [0.2, 0.7, 0.45]], [[0.5, 0.3, 0.9], [0.6, 0.2, 0.35]]])
BOXES = f32([[0.1, 0.15, 0.6, 0.9], [0.85, 0.1, 0.4, 0.75]])


def resized(method, antialias=False):
    return row(
        lambda tf, x: tf.image.resize(x, [3, 7], method, antialias=antialias),
        PIXELS,
        name=f"resize-{method}-{antialias}",
    )


def shifted(tf, x):
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=x,
        transforms=f32([[1, 0, 1, 0, 1, -2, 0, 0]]),
        output_shape=[5, 4],
        fill_value=0.0,
        interpolation="BILINEAR",
    )


ROWS = [
    *map(resized, ["bilinear", "nearest", "bicubic", "area", "mitchellcubic"]),
    resized("bicubic", True),
    row(
        lambda tf, x: [
            tf.image.resize(x[0], [7, 7], preserve_aspect_ratio=True),
            tf.image.resize_with_pad(x, 4, 7),
        ],
        PIXELS,
    ),
    row(lambda tf, x, boxes: tf.image.crop_and_resize(x, boxes, [1, 0], [2, 2]), PIXELS, BOXES),
    row(shifted, PIXELS),
    row(lambda tf, x: [tf.image.central_crop(x, 0.5), tf.image.resize_with_crop_or_pad(x, 2, 7)], WIDE),
    row(lambda tf, x: [tf.image.rot90(x, k) for k in range(-1, 3)] + [tf.image.flip_up_down(x[0])], WIDE),
    row(lambda tf, x: tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 2, 1, 1], "SAME"), WIDE),
    row(
        lambda tf, x: tf.extract_volume_patches(x, [1, 2, 2, 1, 1], [1, 1, 2, 1, 1], "SAME"),
        normal(2, 2, 3, 2, 2),
    ),
    row(lambda tf, x: [tf.image.rgb_to_hsv(x), tf.image.hsv_to_rgb(x)], WIDE),
    row(
        lambda tf, x: [
            getattr(tf.image, f)(x) for f in ("rgb_to_yiq", "yiq_to_rgb", "rgb_to_yuv", "yuv_to_rgb")
        ],
        WIDE,
    ),
    row(lambda tf, x: [tf.image.adjust_hue(x, 0.2), tf.image.adjust_saturation(x, 0.7)], RGB),
    row(
        lambda tf, x, k: [
            tf.image.adjust_contrast(x, k),
            tf.image.adjust_brightness(x, k),
            tf.image.adjust_gamma(x, k, 2),
        ],
        RGB,
        f32(1.5),
    ),
    row(
        lambda tf, x: [
            tf.image.grayscale_to_rgb(tf.image.rgb_to_grayscale(x)),
            tf.image.per_image_standardization(x),
        ],
        RGB,
    ),
    row(
        lambda tf, x: [tf.image.sobel_edges(x), tf.image.image_gradients(x), tf.image.total_variation(x)],
        WIDE,
    ),
    row(
        lambda tf, x: [
            tf.image.psnr(x, x**2, 1.0),
            tf.image.ssim(x, x**2, 1.0, 3),
            tf.image.ssim(x[0], x[1], 1.0, 2, return_index_map=True),
        ],
        PIXELS,
        order=1,
    ),
    row(lambda tf, x: tf.image.ssim_multiscale(x, x**2, 1.0, (0.4, 0.6), 2), PIXELS, order=1),
]
