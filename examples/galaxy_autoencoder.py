"""Compresses pictures of galaxies with a quantised convolutional autoencoder, and resumes from a checkpoint."""

import json
import sys
import tempfile

import numpy as np
import tensorflow as tf

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 100
SIDE, BATCH = 32, 32
rng = np.random.default_rng(5)


def galaxy():
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    arms = 1 + np.cos(rng.integers(1, 4) * np.arctan2(y, x) - rng.uniform(4, 9) * np.hypot(x, y))
    return (arms * np.exp(-np.hypot(x, y) * rng.uniform(2, 4)))[..., None] * rng.uniform(0.3, 0.5, 3)


@tf.custom_gradient
def quantised(code):
    """Rounds to sixteen levels, and lets the gradient through."""
    return tf.round(code * 7.5) / 7.5, lambda upstream: upstream


class Autoencoder(tf.Module):
    def __init__(self, seed):
        super().__init__()
        generator = tf.random.Generator.from_seed(seed)
        shapes = [(3, 3, 3, 16), (3, 3, 16, 32), (1, 1, 32, 4), (4, 4, 16, 4), (3, 3, 16, 3)]
        self.filters = [tf.Variable(generator.normal(s, stddev=np.prod(s[:3]) ** -0.5)) for s in shapes]
        self.gain, self.offset = tf.Variable(tf.ones([32])), tf.Variable(tf.zeros([32]))
        self.velocities = [tf.Variable(tf.zeros_like(v), trainable=False) for v in self.trainable_variables]
        self.step = tf.Variable(0, dtype=tf.int64, trainable=False)

    def __call__(self, images):
        x = tf.nn.avg_pool2d(tf.nn.leaky_relu(tf.nn.conv2d(images, self.filters[0], 1, "SAME")), 2, 2, "VALID")
        x = tf.nn.conv2d(x, self.filters[1], 2, "SAME")
        x = tf.nn.silu(tf.nn.batch_normalization(x, *tf.nn.moments(x, [0, 1, 2]), self.offset, self.gain, 1e-3))
        code = quantised(tf.tanh(tf.nn.conv2d(x, self.filters[2], 1, "VALID")))
        x = tf.nn.elu(tf.nn.conv2d_transpose(code, self.filters[3], [tf.shape(x)[0], SIDE // 2, SIDE // 2, 16], 2))
        return tf.sigmoid(tf.nn.conv2d(tf.image.resize(x, [SIDE, SIDE]), self.filters[4], 1, "SAME"))

    @tf.function
    def train(self, batches, steps):
        loss = 0.0
        for _ in tf.range(steps):
            images = next(batches)
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(self(images) - images))
            gradients, _ = tf.clip_by_global_norm(tape.gradient(loss, self.trainable_variables), 0.1)
            for variable, velocity, gradient in zip(self.trainable_variables, self.velocities, gradients, strict=True):
                variable.assign_sub(0.5 * velocity.assign(0.9 * velocity + gradient))
            self.step.assign_add(1)
        return loss


def augmented(image, seed):
    image = tf.image.stateless_random_flip_left_right(tf.image.convert_image_dtype(image, tf.float32), seed)
    return tf.image.rot90(image, tf.random.stateless_uniform([], seed, 0, 4, tf.int32))


pictures = np.uint8(255 * np.array([galaxy() for _ in range(256)]))
seeds = tf.data.Dataset.counter().map(lambda n: tf.stack([n, 7]))
stream = tf.data.Dataset.zip(tf.data.Dataset.from_tensor_slices(pictures).shuffle(256, seed=1).repeat(), seeds)
stream = stream.map(augmented, tf.data.AUTOTUNE).batch(BATCH, drop_remainder=True).prefetch(1)

with tempfile.TemporaryDirectory() as folder:
    for seed in (1, 2):  # the second model carries on where the first stopped
        model, batches = Autoencoder(seed), iter(stream)
        manager = tf.train.CheckpointManager(tf.train.Checkpoint(model=model, batches=batches), folder, max_to_keep=1)
        manager.restore_or_initialize()
        model.train(batches, tf.constant(STEPS // 2))
        manager.save(checkpoint_number=model.step)

sample = tf.image.convert_image_dtype(pictures[:64], tf.float32)
print(json.dumps({"steps": int(model.step), "psnr": float(tf.reduce_mean(tf.image.psnr(model(sample), sample, 1.0)))}))
