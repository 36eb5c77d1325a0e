"""Signal processing."""

import numpy as np
import scipy.fft

from support.op_table import complex_normal, normal, row

X, Z, WAVE = normal(2, 3, 5), complex_normal(2, 3, 4), normal(2, 21)


def inverse_stft(tf, x):
    spectra = tf.signal.stft(x, 6, 2, pad_end=True)
    return spectra, tf.signal.inverse_stft(spectra, 6, 2, window_fn=tf.signal.inverse_stft_window_fn(2))


ROWS = [
    row(
        lambda tf, z: [
            getattr(tf.signal, f)(z) for f in ("fft", "ifft", "fft2d", "ifft2d", "fft3d", "ifft3d")
        ],
        Z,
    ),
    row(
        lambda tf, x: [
            tf.signal.rfft(x),
            tf.signal.rfft(x, [4]),
            tf.signal.rfft2d(x, [2, 8]),
            tf.signal.rfft3d(x),
        ],
        X,
    ),
    row(
        lambda tf, z: [
            tf.signal.irfft(z),
            tf.signal.irfft(z, [9]),
            tf.signal.irfft2d(z, [4, 3]),
            tf.signal.irfft3d(z),
        ],
        Z,
    ),
    row(
        lambda tf, z: [tf.signal.fftnd(z, [3, 2], [0, 2], "ortho"), tf.ifftnd(z, [2, 3, 4], [0, 1, 2])],
        Z,
        numpy=lambda z: [np.fft.fftn(z, [3, 2], [0, 2], "ortho"), np.fft.ifftn(z)],
    ),
    row(
        lambda tf, x: tf.signal.irfftnd(tf.signal.rfftnd(x, axes=[2, 0]), [4, 3], [2, 0], "forward"),
        X,
        numpy=lambda x: np.fft.irfftn(np.fft.rfftn(x, axes=[2, 0]), [4, 3], [2, 0], "forward"),
    ),
    row(lambda tf, x: [tf.signal.fftshift(x), tf.signal.ifftshift(x, -1), tf.signal.fftshift(x, [0, 1])], X),
    row(
        lambda tf, x: [tf.signal.dct(x, t) for t in (1, 2, 3, 4)],
        X,
        numpy=lambda x: [scipy.fft.dct(x, t) for t in (1, 2, 3, 4)],
    ),
    row(
        lambda tf, x: [tf.signal.idct(x, t, 6, norm="ortho") for t in (2, 3, 4)],
        X,
        numpy=lambda x: [scipy.fft.idct(x, t, 6, norm="ortho") for t in (2, 3, 4)],
    ),
    row(
        lambda tf, x: [
            tf.signal.frame(x, 2, 2, True, 7, axis=1),
            tf.signal.frame(x, 3, 1),
            tf.signal.frame(x, 9, 1),
        ],
        X,
    ),
    row(lambda tf, x: [tf.signal.overlap_and_add(x, 2), tf.signal.mfccs_from_log_mel_spectrograms(x)], X),
    row(inverse_stft, WAVE),
    row(
        lambda tf, x: [
            m := tf.signal.mdct(x, 8, pad_end=True),
            tf.signal.inverse_mdct(m),
            tf.signal.inverse_mdct(m, None, "ortho"),
        ],
        WAVE,
    ),
]
