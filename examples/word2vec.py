"""Learns skip-gram word vectors with noise-contrastive estimation, and lists each word's nearest neighbour."""

import random

import tensorflow as tf

TOPICS = [
    ["cat", "dog", "horse", "sheep", "goat"],
    ["red", "green", "blue", "yellow", "purple"],
    ["piano", "violin", "flute", "drum", "harp"],
    ["bread", "rice", "soup", "cheese", "apple"],
]
WORDS = [word for topic in TOPICS for word in topic]
WINDOW, SIZE = 2, 8

random.seed(0)
tf.random.set_seed(0)
sentences = [random.choices(random.choice(TOPICS), k=6) for _ in range(300)]
pairs = [
    (word, sentence[j])
    for sentence in sentences
    for i, word in enumerate(sentence)
    for j in range(len(sentence))
    if 0 < abs(i - j) <= WINDOW
]
ids = tf.lookup.StaticHashTable(
    tf.lookup.KeyValueTensorInitializer(WORDS, tf.range(len(WORDS), dtype=tf.int64)), default_value=-1
)
batches = tf.data.Dataset.from_tensor_slices(pairs).shuffle(len(pairs)).batch(64).map(ids.lookup)

vectors = tf.Variable(tf.random.uniform([len(WORDS), SIZE], -0.5, 0.5))
weights = tf.Variable(tf.zeros([len(WORDS), SIZE]))
biases = tf.Variable(tf.zeros([len(WORDS)]))


@tf.function(input_signature=[tf.TensorSpec([None, 2], tf.int64)])
def train(batch):
    with tf.GradientTape() as tape:
        centres = tf.nn.embedding_lookup(vectors, batch[:, 0])
        losses = tf.nn.nce_loss(weights, biases, batch[:, 1:], centres, num_sampled=5, num_classes=len(WORDS))
        loss = tf.reduce_mean(losses)
    variables = [vectors, weights, biases]
    for variable, rows in zip(variables, tape.gradient(loss, variables)):
        variable.scatter_sub(tf.IndexedSlices(0.5 * rows.values, rows.indices))


for batch in batches.repeat(5):
    train(batch)

directions = tf.math.l2_normalize(vectors, axis=1)
similarity = tf.matmul(directions, directions, transpose_b=True) - 2 * tf.eye(len(WORDS))
nearest = {word: WORDS[index] for word, index in zip(WORDS, tf.argmax(similarity, axis=1).numpy())}
for topic in TOPICS:
    print(", ".join(f"{word} ~ {nearest[word]}" for word in topic))
    assert all(nearest[word] in topic for word in topic)
print("every word's nearest neighbour shares its topic")
