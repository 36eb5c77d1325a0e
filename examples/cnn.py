"""Trains a convolutional classifier on 28 x 28 images, and saves it as a .keras file.

With --data it reads the four IDX files of MNIST or Fashion-MNIST. Without, it draws its own images.
"""

import argparse
import gzip
import math
from pathlib import Path

import numpy as np
import tensorflow as tf

BATCH_SIZE = 64


def read_idx(path):
    data = path.read_bytes() if path.exists() else gzip.decompress(Path(f"{path}.gz").read_bytes())
    rank = data[3]
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(np.frombuffer(data, ">u4", rank, 4))


def read_split(folder, split):
    return read_idx(folder / f"{split}-images-idx3-ubyte"), read_idx(folder / f"{split}-labels-idx1-ubyte")


def draw_split(count):
    """Noise with one bright stripe, whose height is the label."""
    rng = np.random.default_rng(count)
    images, labels = rng.integers(0, 64, (count, 28, 28), np.uint8), rng.integers(0, 10, count)
    images[np.arange(count), 4 + 2 * labels] = 255
    return images, labels


def build_model():
    layers = tf.keras.layers
    return tf.keras.Sequential(
        [
            tf.keras.Input((28, 28)),
            layers.Rescaling(1 / 255),
            layers.Reshape((28, 28, 1)),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(64, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(128, activation="relu"),
            layers.Dropout(0.2),
            layers.Dense(10, activation="softmax"),
        ]
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, metavar="DIR", help="a folder of IDX files, gzipped or not")
parser.add_argument("--epochs", type=int, default=4)
parser.add_argument("--output", default="cnn.keras")
args = parser.parse_args()

if args.data:
    (images, labels), test = read_split(args.data, "train"), read_split(args.data, "t10k")
else:
    (images, labels), test = draw_split(384), draw_split(128)

tf.keras.utils.set_random_seed(0)
steps = args.epochs * math.ceil(len(images) / BATCH_SIZE)
optimizer = tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.CosineDecay(3e-3, steps))
model = build_model()
model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(images, labels, batch_size=BATCH_SIZE, epochs=args.epochs, verbose=2)
model.save(args.output)

_, accuracy = model.evaluate(*test, batch_size=256, verbose=0)
print(f"test accuracy {accuracy:.4f}; saved {args.output}")
