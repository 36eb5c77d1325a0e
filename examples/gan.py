"""Trains a small GAN, in a custom loop, to imitate a cloud of points in the plane."""

import numpy as np
import tensorflow as tf

CENTRE, SPREAD = [2.0, -1.0], [0.5, 0.25]
BATCH_SIZE, NOISE_SIZE, STEPS = 128, 4, 1500


def network(inputs, outputs):
    layers = tf.keras.layers
    return tf.keras.Sequential([tf.keras.Input([inputs]), layers.Dense(32, "elu"), layers.Dense(outputs)])


def optimizer(rate):
    return tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.CosineDecay(rate, STEPS), beta_1=0.5)


tf.keras.utils.set_random_seed(0)
generator, generator_optimizer = network(NOISE_SIZE, 2), optimizer(2e-3)
critic, critic_optimizer = network(2, 1), optimizer(2e-2)


@tf.function
def train():
    real = tf.random.normal([BATCH_SIZE, 2], CENTRE, SPREAD)
    with tf.GradientTape() as generator_tape, tf.GradientTape() as critic_tape:
        fake_score = critic(generator(tf.random.normal([BATCH_SIZE, NOISE_SIZE])))
        generator_loss = tf.reduce_mean(tf.nn.softplus(-fake_score))
        critic_loss = tf.reduce_mean(tf.nn.softplus(fake_score) + tf.nn.softplus(-critic(real)))
    generator_gradients = generator_tape.gradient(generator_loss, generator.trainable_variables)
    critic_gradients = critic_tape.gradient(critic_loss, critic.trainable_variables)
    generator_optimizer.apply_gradients(zip(generator_gradients, generator.trainable_variables))
    critic_optimizer.apply_gradients(zip(critic_gradients, critic.trainable_variables))


for _ in range(STEPS):
    train()

points = generator(tf.random.normal([5000, NOISE_SIZE])).numpy()
print(f"generated centre {points.mean(0).round(1)} and spread {points.std(0).round(2)}")
print(f"real centre {CENTRE} and spread {SPREAD}")
np.testing.assert_allclose([points.mean(0), points.std(0)], [CENTRE, SPREAD], atol=0.15)
