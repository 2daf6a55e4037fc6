"""Learns the energy of molecules from the forces on their atoms, with a message-passing network fed from TFRecords."""

import json
import os
import sys
import tempfile

import numpy as np
import tensorflow as tf

EPOCHS = int(sys.argv[1]) if len(sys.argv) > 1 else 2
ELEMENTS, WIDTH, BASIS = 4, 32, 12
rng = np.random.default_rng(9)
FEATURES = {
    "elements": tf.io.RaggedFeature(tf.int64),
    "positions": tf.io.RaggedFeature(tf.float32, partitions=[tf.io.RaggedFeature.UniformRowLength(3)]),
    "forces": tf.io.RaggedFeature(tf.float32, partitions=[tf.io.RaggedFeature.UniformRowLength(3)]),
}


def molecule():
    elements = rng.integers(ELEMENTS, size=rng.integers(4, 12))
    positions = rng.normal(size=(len(elements), 3))
    offsets, strength = positions[:, None] - positions, 1 + 0.3 * (elements[:, None] + elements)
    forces = np.sum(offsets * (strength * np.exp(-np.sum(offsets**2, -1)))[..., None], 1)
    example = tf.train.Example()
    example.features.feature["elements"].int64_list.value.extend(elements)
    example.features.feature["positions"].float_list.value.extend(positions.ravel())
    example.features.feature["forces"].float_list.value.extend(forces.ravel())
    return example.SerializeToString()


def as_graph(records):
    batch = tf.io.parse_example(records, FEATURES)
    owners = batch["elements"].value_rowids()
    pairs = tf.where((owners[:, None] == owners) & ~tf.eye(tf.size(owners), dtype=tf.bool))
    positions, forces = (tf.reshape(batch[name].flat_values, [-1, 3]) for name in ("positions", "forces"))
    return batch["elements"].values, positions, pairs, forces


def weight(*shape):
    return tf.Variable(rng.normal(0, shape[0] ** -0.5, shape), dtype=tf.float32)


weights = {
    "elements": weight(ELEMENTS, WIDTH),
    "layers": [{"radial": weight(BASIS, WIDTH), "update": weight(WIDTH, WIDTH)} for _ in range(2)],
    "energy": weight(WIDTH, 1),
}


def energy(elements, positions, pairs):
    receivers, senders = tf.unstack(pairs, axis=1)
    distances = tf.norm(tf.gather(positions, receivers) - tf.gather(positions, senders), axis=1, keepdims=True)
    radial, atoms = (
        tf.exp(-4 * (distances - tf.linspace(0.0, 3.0, BASIS)) ** 2),
        tf.gather(weights["elements"], elements),
    )
    for layer in weights["layers"]:
        messages = tf.gather(atoms, senders) * (radial @ layer["radial"])
        atoms += tf.nn.softplus(tf.math.unsorted_segment_sum(messages, receivers, tf.size(elements)) @ layer["update"])
    return tf.reduce_sum(atoms @ weights["energy"])


@tf.function
def train_epoch(dataset):
    total, count = 0.0, 0
    for elements, positions, pairs, forces in dataset:
        with tf.GradientTape() as tape:
            with tf.GradientTape(watch_accessed_variables=False) as inner:
                inner.watch(positions)
                potential = energy(elements, positions, pairs)
            loss = tf.reduce_mean(tf.square(forces + inner.gradient(potential, positions)))
        tf.debugging.assert_all_finite(loss, "the fit has diverged")
        descend = lambda w, g: w.assign_sub(0.05 * tf.clip_by_norm(tf.convert_to_tensor(g), 1.0))  # noqa: E731
        tf.nest.map_structure(descend, weights, tape.gradient(loss, weights))
        total, count = total + loss, count + 1
    return total / tf.cast(count, tf.float32)


with tempfile.TemporaryDirectory() as folder:
    for shard in range(2):
        with tf.io.TFRecordWriter(os.path.join(folder, f"molecules-{shard}.tfrecord")) as writer:
            for _ in range(160):
                writer.write(molecule())
    files = tf.data.Dataset.list_files(os.path.join(folder, "*.tfrecord"), seed=4)
    dataset = files.interleave(tf.data.TFRecordDataset, cycle_length=2).batch(16).map(as_graph).prefetch(2)
    losses = [float(train_epoch(dataset)) for _ in range(EPOCHS)]

print(json.dumps({"first": losses[0], "last": losses[-1]}))
