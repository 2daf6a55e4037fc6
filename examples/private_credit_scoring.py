"""Trains a credit model from a CSV file with differential privacy: each applicant's gradient is clipped on its own."""

import csv
import itertools
import json
import os
import sys
import tempfile

import numpy as np
import tensorflow as tf

EPOCHS = int(sys.argv[1]) if len(sys.argv) > 1 else 2
NUMBERS, HOMES, BATCH = ["income", "debt", "age", "late_payments"], ["rent", "own", "mortgage"], 128
rng = np.random.default_rng(21)
noise = tf.random.Generator.from_seed(21)
sizes = [len(NUMBERS) + 8, 64, 32, 1]
kernels = [tf.Variable(noise.truncated_normal([a, b], stddev=a**-0.5)) for a, b in itertools.pairwise(sizes)]
biases = [tf.Variable(tf.zeros([size])) for size in sizes[1:]]


def logits(x):
    for kernel, bias in zip(kernels, biases, strict=True):
        x = tf.nn.bias_add(x @ kernel, bias)
        x = x if kernel is kernels[-1] else tf.nn.gelu(x)
    return x[:, 0]


def encoded(columns, defaulted):
    home = tf.one_hot(tf.strings.to_hash_bucket_fast(tf.strings.lower(columns["home"]), 8), 8)
    return tf.concat([tf.stack([columns[name] for name in NUMBERS], 1), home], 1), tf.cast(defaulted, tf.float32)


def clipped_gradient(applicant):
    features, defaulted = applicant
    with tf.GradientTape() as tape:
        loss = tf.nn.sigmoid_cross_entropy_with_logits(defaulted[None], logits(features[None]))
    return tf.clip_by_global_norm(tape.gradient(loss, kernels + biases), 1.0)[0]


@tf.function
def train(features, defaulted):
    for variable, each in zip(
        kernels + biases, tf.vectorized_map(clipped_gradient, (features, defaulted)), strict=True
    ):
        variable.assign_sub(0.3 * (tf.reduce_sum(each, 0) + noise.normal(variable.shape, stddev=0.7)) / BATCH)


with tempfile.TemporaryDirectory() as folder:
    with open(path := os.path.join(folder, "loans.csv"), "w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow([*NUMBERS, "home", "defaulted"])
        for numbers in rng.normal(size=(4096, len(NUMBERS))):
            home = rng.choice(HOMES)
            risk = numbers @ [-1, 1.5, 0, 1] + numbers[0] * numbers[1] + (home == "rent") + rng.normal(0, 0.5)
            rows.writerow([*numbers.round(3), home.title(), int(risk > 1)])
    loans = tf.data.experimental.make_csv_dataset(path, BATCH, label_name="defaulted", num_epochs=1, shuffle_seed=3)
    loans = loans.map(encoded)
    for _ in range(EPOCHS):
        for batch in loans:
            train(*batch)
    confusion = sum(tf.math.confusion_matrix(y, tf.cast(logits(x) > 0, tf.int32), 2) for x, y in loans)

print(json.dumps({"accuracy": float(tf.linalg.trace(confusion) / tf.reduce_sum(confusion))}))
