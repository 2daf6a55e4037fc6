"""Tags the residues of proteins with a recurrent network under a conditional random field."""

import json
import os
import sys
import tempfile

import numpy as np
import tensorflow as tf

EPOCHS = int(sys.argv[1]) if len(sys.argv) > 1 else 2
FAVOURITES = {"H": "AELMQK", "E": "VIYFWT", "C": "GPNDSC"}
WIDTH, TAGS = 32, len(FAVOURITES)
tf.random.set_seed(11)
rng = np.random.default_rng(11)


def protein():
    tags = "".join(str(rng.choice(list(FAVOURITES))) * int(rng.integers(3, 9)) for _ in range(rng.integers(3, 9)))
    return "".join(rng.choice(list(FAVOURITES[tag] * 3 + "RHX")) for tag in tags) + "\t" + tags


class Tagger(tf.Module):
    def __init__(self, residues):
        super().__init__()
        initial = tf.random_normal_initializer(stddev=0.2, seed=1)
        self.embedding = tf.Variable(initial([residues, WIDTH]))
        self.gates = tf.Variable(initial([2 * WIDTH, 2 * WIDTH]))
        self.readout = tf.Variable(initial([WIDTH, TAGS]))
        self.transitions = tf.Variable(tf.zeros([TAGS, TAGS]))

    def emissions(self, ids):
        def cell(hidden, embedded):
            keep, new = tf.split(tf.concat([hidden, embedded], 1) @ self.gates, 2, axis=1)
            return tf.sigmoid(keep) * hidden + (1 - tf.sigmoid(keep)) * tf.tanh(new)

        steps = tf.nn.embedding_lookup(self.embedding, tf.transpose(ids))
        return tf.einsum("tbw,wk->btk", tf.scan(cell, steps, tf.zeros_like(steps[0])), self.readout)

    def loss(self, ids, tags, lengths):
        scores, mask = self.emissions(ids), tf.sequence_mask(lengths, dtype=tf.float32)
        moves = tf.gather_nd(self.transitions, tf.stack([tags[:, :-1], tags[:, 1:]], -1))
        right = tf.reduce_sum(tf.gather(scores, tags, batch_dims=2) * mask) + tf.reduce_sum(moves * mask[:, 1:])
        paths = scores[:, 0]
        for t in tf.range(1, tf.shape(ids)[1]):
            longer = tf.reduce_logsumexp(paths[:, :, None] + self.transitions, axis=1) + scores[:, t]
            paths = tf.where(t < lengths[:, None], longer, paths)
        return (tf.reduce_sum(tf.reduce_logsumexp(paths, axis=1)) - right) / tf.reduce_sum(mask)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64)])
    def decode(self, ids):
        scores = self.emissions(ids[None])[0]
        best, sources = scores[0], tf.TensorArray(tf.int32, size=0, dynamic_size=True)
        for score in scores[1:]:
            candidates = best[:, None] + self.transitions
            sources = sources.write(sources.size(), tf.argmax(candidates, output_type=tf.int32))
            best = tf.reduce_max(candidates, axis=0) + score
        last = tf.argmax(best, output_type=tf.int32)
        earlier = tf.scan(lambda tag, source: source[tag], sources.stack(), last, reverse=True)
        return tf.concat([earlier, [last]], 0)


def table(keys):
    return tf.lookup.KeyValueTensorInitializer(list(keys), tf.range(len(keys), dtype=tf.int64))


residues = tf.lookup.StaticVocabularyTable(table("ACDEFGHIKLMNPQRSTVWY"), num_oov_buckets=2)
structures = tf.lookup.StaticHashTable(table(FAVOURITES), default_value=-1)
model = Tagger(int(residues.size()))


def encoded(line):
    letters = tf.strings.bytes_split(tf.strings.split(line, "\t"))
    return residues.lookup(letters[0]), tf.cast(structures.lookup(letters[1]), tf.int32), tf.size(letters[0])


@tf.function(reduce_retracing=True)
def train(ids, tags, lengths):
    with tf.GradientTape() as tape:
        loss = model.loss(ids, tags, lengths)
    for variable, gradient in zip(model.variables, tape.gradient(loss, model.variables), strict=True):
        if isinstance(gradient, tf.IndexedSlices):
            variable.scatter_sub(gradient)
        else:
            variable.assign_sub(tf.clip_by_norm(gradient, 0.5))
    return loss


with tempfile.TemporaryDirectory() as folder:
    with tf.io.gfile.GFile(path := os.path.join(folder, "proteins.tsv"), "w") as file:
        file.write("sequence\tstructure\n" + "".join(protein() + "\n" for _ in range(600)))
    proteins = tf.data.TextLineDataset(path).skip(1).map(encoded, num_parallel_calls=tf.data.AUTOTUNE).cache()
    batches = proteins.shuffle(200, seed=2).bucket_by_sequence_length(lambda *p: p[2], [25, 35], [24, 16, 16])
    with tf.summary.create_file_writer(folder).as_default():
        for step, batch in batches.repeat(EPOCHS).prefetch(2).enumerate():
            tf.summary.scalar("loss", loss := train(*batch), step=step)
    hits = [model.decode(ids) == tags for ids, tags, _ in proteins.take(50)]

print(json.dumps({"loss": float(loss), "accuracy": float(np.mean(tf.concat(hits, 0)))}))
