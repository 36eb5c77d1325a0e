"""Small but whole programs of the kinds that TensorFlow's users write. Each takes the library and a folder."""

import collections

import numpy as np


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def with_known_weights(model):
    for seed, weight in enumerate(model.trainable_weights):
        weight.assign(noise(*weight.shape, seed=seed) * 0.3)
    return model


def variational_autoencoder(tf, folder):
    keras, layers = tf.keras, tf.keras.layers

    class Autoencoder(keras.Model):
        def __init__(self):
            super().__init__()
            self.encoder = keras.Sequential(
                [
                    keras.Input([8, 8, 1]),
                    layers.Conv2D(3, 3, 2, "same", activation="elu"),
                    layers.Flatten(),
                    layers.Dense(4),
                ]
            )
            self.decoder = keras.Sequential(
                [
                    keras.Input([2]),
                    layers.Dense(32),
                    layers.Reshape([4, 4, 2]),
                    layers.Conv2DTranspose(1, 3, 2, "same"),
                ]
            )
            self.generator = tf.random.Generator.from_seed(3)
            self.divergence = keras.metrics.Mean(name="divergence")

        def train_step(self, images):
            with tf.GradientTape() as tape:
                mean, log_variance = tf.split(self.encoder(images), 2, axis=1)
                logits = self.decoder(mean + tf.exp(log_variance / 2) * self.generator.normal(tf.shape(mean)))
                error = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(images, logits), [1, 2, 3])
                divergence = -0.5 * tf.reduce_sum(1 + log_variance - mean**2 - tf.exp(log_variance), 1)
                loss = tf.reduce_mean(error + divergence)
            gradients, _ = tf.clip_by_global_norm(tape.gradient(loss, self.trainable_weights), 5.0)
            self.optimizer.apply_gradients(zip(gradients, self.trainable_weights))
            self.divergence.update_state(divergence)
            return {"divergence": self.divergence.result()}

    model = with_known_weights(Autoencoder())
    model.compile(
        keras.optimizers.RMSprop(keras.optimizers.schedules.CosineDecay(0.01, 10)), jit_compile=False
    )
    history = model.fit(
        (noise(20, 8, 8, 1) > 0).astype("float32"), batch_size=8, epochs=2, shuffle=False, verbose=0
    )
    return history.history["divergence"], model.decoder(tf.zeros([1, 2]))


def actor_critic(tf, folder):
    Step = collections.namedtuple("Step", "state reward done")
    actor, critic = tf.Variable(noise(2, 3)), tf.Variable(noise(2, 1))
    optimizer, huber = tf.keras.optimizers.Nadam(0.05), tf.keras.losses.Huber(reduction="sum")

    def environment(state, action):
        state = (state * 0.9 + [action - 1, 0.4]).astype("float32")
        return state, np.float32(-abs(state[0])), np.bool_(state[1] > 1.8)

    @tf.function
    def episode(state, number):
        chosen, values, rewards = (tf.TensorArray(tf.float32, 0, dynamic_size=True) for _ in range(3))
        with tf.GradientTape() as tape:
            for t in tf.range(20):
                logits = state[None] @ actor
                action = tf.random.stateless_categorical(logits, 1, [number, t])[0, 0]
                chosen = chosen.write(t, tf.nn.log_softmax(logits)[0, action])
                values = values.write(t, tf.squeeze(state[None] @ critic))
                step = Step(
                    *tf.numpy_function(environment, [state, action], [tf.float32, tf.float32, tf.bool])
                )
                state, rewards = (
                    tf.ensure_shape(step.state, [2]),
                    rewards.write(t, tf.reshape(step.reward, [])),
                )
                if step.done:
                    break
            returns = tf.scan(lambda later, reward: reward + 0.9 * later, rewards.stack(), 0.0, reverse=True)
            advantage = returns - tf.stop_gradient(values.stack())
            loss = huber(values.stack()[:, None], returns[:, None]) - tf.reduce_sum(
                chosen.stack() * advantage
            )
        optimizer.apply_gradients(zip(tape.gradient(loss, [actor, critic]), [actor, critic]))
        return returns

    return [episode(tf.zeros([2]), tf.constant(number)) for number in range(3)], actor, critic


def beam_search_served(tf, folder):
    class Decoder(tf.Module):
        def __init__(self):
            words = ["<end>", "the", "cat", "sat", "down", "là"]
            self.words = tf.constant(words)
            self.ids = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(words, tf.range(6)), 1)
            self.embedding, self.mixing = tf.Variable(noise(6, 4)), tf.Variable(noise(4, 4))

        def scores(self, tokens):
            x = tf.gather(self.embedding, tokens)
            weights = tf.einsum("bqd,de,bke->bqk", x, self.mixing, x) / tf.sqrt(4.0)
            causal = tf.linalg.band_part(tf.ones_like(weights), -1, 0)
            mixed = tf.nn.softmax(weights + (causal - 1) * 1e9) @ x
            return tf.nn.log_softmax(tf.matmul(mixed[:, -1], self.embedding, transpose_b=True))

        @tf.function(input_signature=[tf.TensorSpec([], tf.string)])
        def __call__(self, prompt):
            beams, totals = self.ids[tf.strings.split(tf.strings.lower(prompt))][None], tf.zeros([1])
            while tf.shape(beams)[1] < 6:
                tf.autograph.experimental.set_loop_options(
                    shape_invariants=[(beams, tf.TensorShape([None, None])), (totals, tf.TensorShape([None]))]
                )
                totals, best = tf.math.top_k(tf.reshape(totals[:, None] + self.scores(beams), [-1]), 3)
                beams = tf.concat([tf.gather(beams, best // 6), (best % 6)[:, None]], 1)
            kept = tf.ragged.boolean_mask(tf.gather(self.words, beams), beams != 0)
            return {"text": tf.strings.reduce_join(kept, 1, separator=" "), "score": totals}

    tf.saved_model.save(Decoder(), folder)
    loaded = tf.saved_model.load(folder)
    return loaded("The dog"), loaded.signatures["serving_default"](prompt=tf.constant("là CAT sat"))


def physics_informed_network(tf, folder):
    weights = [tf.Variable(noise(*shape).astype("float64")) for shape in ([2, 5], [5], [5, 1])]
    points = tf.constant(noise(7, 2), tf.float64)

    def residual():
        x, t = points[:, :1], points[:, 1:]
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([x, t])
            u = tf.tanh(tf.concat([x, t], 1) @ weights[0] + weights[1]) @ weights[2]
            u_x = tape.gradient(u, x)
        return tf.reduce_mean((tape.gradient(u, t) + u * u_x - 0.01 / np.pi * tape.gradient(u_x, x)) ** 2)

    @tf.function
    def damped_newton_step():
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                loss = residual()
            slope = inner.gradient(loss, weights[1])
        curvature = outer.jacobian(slope, weights[1]) + 5 * tf.eye(5, dtype=tf.float64)
        weights[1].assign_sub(tf.linalg.solve(curvature, slope[:, None])[:, 0])
        return loss

    return [damped_newton_step() for _ in range(3)], weights[1]


def segmentation_from_records(tf, folder):
    path = f"{folder}/images.tfrecord"
    with tf.io.TFRecordWriter(path, "GZIP") as writer:
        for seed in range(6):
            pixels = np.random.default_rng(seed).integers(0, 256, (10 + seed, 12, 3), "uint8")
            example = tf.train.Example()
            example.features.feature["png"].bytes_list.value.append(tf.io.encode_png(pixels).numpy())
            example.features.feature["seed"].int64_list.value.extend([seed, 1])
            writer.write(example.SerializeToString())

    def prepare(record):
        kinds = {"png": tf.io.FixedLenFeature([], tf.string), "seed": tf.io.FixedLenFeature([2], tf.int64)}
        fields = tf.io.parse_single_example(record, kinds)
        image = tf.image.convert_image_dtype(tf.io.decode_png(fields["png"], 3), tf.float32)
        image = tf.image.stateless_random_crop(
            tf.image.resize_with_pad(image, 10, 10), [8, 8, 3], fields["seed"]
        )
        if fields["seed"][0] % 2 == 0:
            image = tf.image.flip_left_right(image)
        mask = tf.cast(tf.image.rgb_to_grayscale(image)[..., 0] > 0.45, tf.int32)
        return image, mask, tf.gather([1.0, 2.0], mask)

    batches = (
        tf.data.TFRecordDataset(path, "GZIP").map(prepare, tf.data.AUTOTUNE).cache().batch(4).prefetch(1)
    )
    layers, image = tf.keras.layers, tf.keras.Input([8, 8, 3])
    skip = layers.ReLU()(
        layers.BatchNormalization()(layers.SeparableConv2D(4, 3, padding="same", use_bias=False)(image))
    )
    coarse = layers.UpSampling2D(interpolation="bilinear")(layers.AveragePooling2D(2)(skip))
    model = with_known_weights(
        tf.keras.Model(image, layers.Conv2D(2, 1, activation="softmax")(layers.concatenate([skip, coarse])))
    )
    model.compile(
        tf.keras.optimizers.SGD(0.1, 0.9, nesterov=True),
        "sparse_categorical_crossentropy",
        weighted_metrics=[tf.keras.metrics.MeanIoU(2, sparse_y_pred=False, name="overlap")],
    )
    return model.fit(batches, epochs=2, validation_data=batches.take(1), verbose=0, shuffle=False).history


def tabular_classifier(tf, folder):
    rows = [
        f"{20 + 3 * i},{['red', 'blue', 'teal', 'green'][i % 4]},{i % 3 * 1.5},{i % 2}" for i in range(12)
    ]
    with open(path := f"{folder}/people.csv", "w") as file:
        file.write("\n".join(["age,colour,income,label", *rows]))
    batches = tf.data.experimental.make_csv_dataset(path, 4, label_name="label", num_epochs=1, shuffle=False)
    layers = tf.keras.layers
    kinds = {"age": "int32", "colour": "string", "income": "float32"}
    inputs = {name: tf.keras.Input([], dtype=dtype, name=name) for name, dtype in kinds.items()}
    colours, scaling = layers.StringLookup(output_mode="one_hot"), layers.Normalization(axis=None)
    colours.adapt(batches.map(lambda x, _: x["colour"]))
    scaling.adapt(batches.map(lambda x, _: x["income"]))
    ages = layers.Embedding(3, 2)(layers.Discretization([30.0, 40.0])(inputs["age"]))
    features = layers.concatenate(
        [ages, colours(inputs["colour"]), scaling(layers.Reshape([1])(inputs["income"]))]
    )
    model = with_known_weights(
        tf.keras.Model(inputs, layers.Dense(1, "sigmoid", kernel_regularizer="l2")(features))
    )
    model.compile("adagrad", "binary_crossentropy", metrics=[tf.keras.metrics.AUC(name="auc")])
    history = model.fit(
        batches.map(lambda x, y: (dict(x), y)), epochs=2, class_weight={0: 1, 1: 2}, verbose=0, shuffle=False
    )
    model.save(f"{folder}/people.keras")
    person = {"age": tf.constant([33]), "colour": tf.constant(["pink"]), "income": tf.constant([2.0])}
    return history.history, tf.keras.models.load_model(f"{folder}/people.keras").predict(person, verbose=0)


def graph_convolutions(tf, folder):
    edges = np.array([[0, 1], [1, 2], [2, 3], [3, 0], [1, 4], [4, 5]])
    links = tf.sparse.reorder(tf.SparseTensor(np.vstack([edges, edges[:, ::-1]]), tf.ones([12]), [6, 6]))
    links = tf.sparse.add(links, tf.sparse.eye(6))
    links = links / tf.sparse.reduce_sum(links, 1, keepdims=True)
    nodes, kernel = (
        tf.Variable(noise(6, 3)),
        tf.Variable(noise(3, 2), constraint=lambda w: tf.clip_by_norm(w, 2)),
    )
    optimizer, labels = tf.keras.optimizers.AdamW(0.05), tf.constant([0, 0, 1, 1, 0, 1])

    @tf.function
    def step(links, known):
        with tf.GradientTape() as tape:
            source, target = tf.unstack(links.indices, axis=1)
            affinity = tf.nn.leaky_relu(tf.reduce_sum(tf.gather(nodes, source) * tf.gather(nodes, target), 1))
            attention = tf.sparse.softmax(links.with_values(affinity * links.values))
            hidden = tf.nn.gelu(tf.sparse.sparse_dense_matmul(attention, nodes))
            logits = tf.math.unsorted_segment_mean(tf.gather(hidden, target), source, 6) @ kernel
            loss = tf.reduce_mean(
                tf.boolean_mask(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits), known)
            )
        optimizer.apply(tape.gradient(loss, [nodes, kernel]), [nodes, kernel])
        return loss

    return [step(links, tf.range(6) != hidden) for hidden in range(4)], nodes, kernel


def speech_recognizer(tf, folder):
    wave = tf.sin(tf.linspace(0.0, 300.0, 800) ** 1.1)[:, None] * 0.5 + noise(800, 1) / 20
    tf.io.write_file(f"{folder}/word.wav", tf.audio.encode_wav(wave, 8000))
    audio, rate = tf.audio.decode_wav(tf.io.read_file(f"{folder}/word.wav"), desired_channels=1)
    spectrum = tf.abs(tf.signal.stft(tf.squeeze(audio, -1), 128, 64))
    bands = tf.signal.linear_to_mel_weight_matrix(8, spectrum.shape[-1], rate, 80.0, 3800.0)
    features = tf.signal.mfccs_from_log_mel_spectrograms(
        tf.math.log(tf.tensordot(spectrum, bands, 1) + 1e-3)
    )[None, :, :5]
    layers = tf.keras.layers
    recurrent = layers.Bidirectional(layers.GRU(3, return_sequences=True))
    model = with_known_weights(
        tf.keras.Sequential(
            [tf.keras.Input([None, 5]), layers.LayerNormalization(), recurrent, layers.Dense(4)]
        )
    )
    optimizer, frames, losses = tf.keras.optimizers.SGD(0.05), [features.shape[1]], []
    for _ in range(2):
        with tf.GradientTape() as tape:
            logits = model(features, training=True)
            losses.append(tf.nn.ctc_loss(tf.constant([[1, 2, 2]]), logits, [3], frames, False, blank_index=0))
        optimizer.apply(tape.gradient(losses[-1], model.trainable_weights), model.trainable_weights)
    [decoded], _ = tf.nn.ctc_greedy_decoder(tf.transpose(logits, [1, 0, 2]), frames, blank_index=0)
    return losses, tf.sparse.to_dense(decoded)


def resumed_forecaster(tf, folder):
    series = np.sin(np.arange(60, dtype="float32") / 4)

    def session(steps):
        windows = tf.data.Dataset.from_tensor_slices(series).window(6, 1, drop_remainder=True)
        windows = windows.flat_map(lambda window: window.batch(6)).map(lambda w: (w[:-1, None], w[-1:]))
        batches = iter(windows.shuffle(20, seed=1).repeat().batch(8))
        layers = tf.keras.layers
        model = tf.keras.Sequential(
            [tf.keras.Input([5, 1]), layers.Conv1D(3, 2, padding="causal"), layers.LSTM(4), layers.Dense(1)]
        )
        optimizer = tf.keras.optimizers.Adam(0.02, clipnorm=1.0)
        optimizer.build(with_known_weights(model).trainable_weights)
        state = tf.train.Checkpoint(
            model=model, optimizer=optimizer, batches=batches, step=tf.Variable(0, dtype=tf.int64)
        )
        manager = tf.train.CheckpointManager(state, folder, max_to_keep=1)
        manager.restore_or_initialize()

        @tf.function
        def train(count):
            for _ in tf.range(count):
                x, y = next(batches)
                with tf.GradientTape() as tape:
                    loss = tf.reduce_mean(tf.keras.losses.huber(y, model(x)))
                optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
                tf.summary.scalar("loss", loss, state.step.assign_add(1))

        with tf.summary.create_file_writer(f"{folder}/log").as_default():
            train(tf.constant(steps))
        manager.save(state.step)
        return state.step, model(series[None, :5, None]), manager.latest_checkpoint.removeprefix(folder)

    return session(3), session(4)


def session_classifier(tf, folder):
    v1 = tf.compat.v1
    images, labels = noise(12, 6, 6, 1), np.arange(12) % 3
    with tf.Graph().as_default() as graph:
        iterator = v1.data.make_initializable_iterator(
            tf.data.Dataset.from_tensor_slices((images, labels)).batch(5)
        )
        x, y = iterator.get_next()
        x = v1.placeholder_with_default(x, [None, 6, 6, 1], "images")
        with v1.variable_scope("net", regularizer=lambda w: 0.01 * tf.nn.l2_loss(w)):
            kernel = v1.get_variable("kernel", initializer=noise(3, 3, 1, 2))
            dense = v1.get_variable("dense", [18, 3], initializer=v1.constant_initializer(noise(18, 3)))
        pooled = v1.nn.max_pool(
            tf.nn.relu(v1.nn.conv2d(x, kernel, [1, 1, 1, 1], "SAME")), [1, 2, 2, 1], [1, 2, 2, 1], "VALID"
        )
        logits = tf.matmul(tf.reshape(tf.nn.lrn(pooled), [-1, 18]), dense, name="logits")
        v1.losses.sparse_softmax_cross_entropy(y, logits)
        step, averages = v1.train.get_or_create_global_step(), tf.train.ExponentialMovingAverage(0.5)
        optimizer = v1.train.MomentumOptimizer(
            v1.train.exponential_decay(0.05, step, 2, 0.5, staircase=True), 0.9
        )
        with tf.control_dependencies([optimizer.minimize(v1.losses.get_total_loss(), step)]):
            train = averages.apply(v1.trainable_variables())
        with v1.Session() as session:
            session.run([v1.global_variables_initializer(), iterator.initializer])
            try:
                while True:
                    session.run(train)
            except tf.errors.OutOfRangeError:
                saved = v1.train.Saver().save(session, f"{folder}/net", step)
            v1.train.Saver(averages.variables_to_restore()).restore(session, saved)
            return session.run([logits, step], {x: images[:2]}), sorted(
                v.op.name for v in graph.get_collection("variables")
            )


PROGRAMS = [
    variational_autoencoder,
    actor_critic,
    beam_search_served,
    physics_informed_network,
    segmentation_from_records,
    tabular_classifier,
    graph_convolutions,
    speech_recognizer,
    resumed_forecaster,
    session_classifier,
]
