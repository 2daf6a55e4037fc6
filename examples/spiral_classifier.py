"""An ordinary TensorFlow program: trains a small network to tell three spirals apart, and draws its answer.

Given a folder, it saves the model there.
"""

import sys

import numpy as np
import tensorflow as tf

ARMS, POINTS, STEPS = 3, 200, 2000
rng = tf.random.Generator.from_seed(1)

labels = tf.range(ARMS * POINTS) // POINTS
radius = rng.uniform([ARMS * POINTS], 0.05, 1.0)
angle = 5 * radius + tf.cast(labels, tf.float32) * (2 * np.pi / ARMS) + rng.normal([ARMS * POINTS], stddev=0.15)
points = tf.stack([radius * tf.cos(angle), radius * tf.sin(angle)], axis=1)

sizes = [(2, 32), (32, 32), (32, ARMS)]
weights = [tf.Variable(rng.normal(size, stddev=size[0] ** -0.5)) for size in sizes]
biases = [tf.Variable(tf.zeros(size[1])) for size in sizes]


def logits(x):
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        x = tf.tanh(x @ weight + bias)
    return x @ weights[-1] + biases[-1]


@tf.function
def train_step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits(points)))
    for variable, gradient in zip(weights + biases, tape.gradient(loss, weights + biases), strict=True):
        variable.assign_sub(0.3 * gradient)
    return loss


for step in range(STEPS + 1):
    loss = train_step()
    if step % 500 == 0:
        print(f"step {step:4}: loss {loss:.3f}")

correct = tf.argmax(logits(points), axis=1, output_type=tf.int32) == labels
print(f"accuracy: {tf.reduce_mean(tf.cast(correct, tf.float32)):.1%}")

for y in np.linspace(1, -1, 21):
    row = tf.constant([[x, y] for x in np.linspace(-1, 1, 50)], tf.float32)
    print("".join("#. "[arm] for arm in tf.argmax(logits(row), axis=1)))

if len(sys.argv) > 1:
    model = tf.Module()
    model.weights, model.biases = weights, biases

    @tf.function(input_signature=[tf.TensorSpec([None, 2])])
    def classify(points):
        return {"arm": tf.argmax(logits(points), axis=1), "chances": tf.nn.softmax(logits(points))}

    tf.saved_model.save(model, sys.argv[1], classify)
