"""Classifies short reviews with an LSTM. Word order decides: the verdict after "but" wins."""

import random

import numpy as np
import tensorflow as tf

THINGS = ["plot", "acting", "music", "ending", "script"]
VERDICTS = [["dull", "weak", "awful"], ["great", "moving", "superb"]]


def review(label):
    def clause(verdict):
        return f"The {random.choice(THINGS)} was {random.choice(VERDICTS[verdict])}"

    return f"{clause(1 - label)}, but {clause(label).lower()}." if random.random() < 0.7 else clause(label)


tf.keras.utils.set_random_seed(0)
labels = np.arange(600) % 2
texts = [review(label) for label in labels]

vectorize = tf.keras.layers.TextVectorization(output_sequence_length=10)
vectorize.adapt(texts)
reviews = tf.data.Dataset.from_tensor_slices((texts, labels)).batch(25)
reviews = reviews.map(lambda text, label: (vectorize(text), label))

model = tf.keras.Sequential(
    [
        tf.keras.layers.Embedding(vectorize.vocabulary_size(), 16, mask_zero=True),
        tf.keras.layers.LSTM(16),
        tf.keras.layers.Dense(1, activation="sigmoid"),
    ]
)
model.compile(tf.keras.optimizers.Adam(0.02), "binary_crossentropy", metrics=["accuracy"])
model.fit(reviews.skip(4), epochs=4, shuffle=False, verbose=2)

_, accuracy = model.evaluate(reviews.take(4), verbose=0)
print(f"test accuracy {accuracy:.2f}")
assert accuracy > 0.95
