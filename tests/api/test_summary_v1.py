"""TensorFlow 1's summaries."""

import evenflow
import numpy as np
from op_table import covers, invalid, op_table, rand, values
from oracle import tensorflow

ONE, OTHER = (evenflow.raw_ops.ScalarSummary(tags=tag, values=1.0).numpy() for tag in "ab")
REAL = {"dtypes": ["float32", "int64"], "gradient": False}

# fmt: off
test_scalar_summary = op_table("ScalarSummary", None, **REAL, large=([b"tag"] * 500, rand(500)), cases={
    "one":      (b"loss", rand()),
    "several":  ([b"a", b"b"], rand(2)),
    "mismatch": (b"loss", rand(2), invalid("must have shape []")),
})
test_histogram_summary = op_table("HistogramSummary", None, **REAL, large=(b"weights", rand(300, 300)), cases={
    "spread":   (b"weights", rand(9, 9)),
    "extremes": (b"weights", np.array([0, 1e-12, -1e-12, 1e-30, 1e300, -1e30])),
    "empty":    (b"weights", rand(0)),
    "nan":      (b"weights", values([np.nan]), invalid("Nan in summary histogram for: weights")),
})
test_tensor_summary = op_table("TensorSummaryV2", None, **REAL, large=(b"tag", rand(300, 300), b"\x12\1a"), cases={
    "matrix": (b"tag", rand(2, 3), b"\x12\1a"),
})
test_merge_summary = op_table("MergeSummary", None, dtypes=["string"], large=([[b"\n\0"] * 500],), cases={
    "two":       ([ONE, [OTHER]],),
    "duplicate": ([ONE, ONE], invalid("Duplicate tag a")),
    "garbage":   ([b"\xff"], invalid("is not a")),
})
# fmt: on


def logged(tf, folder):
    with tf.Graph().as_default(), tf.Session() as session, tf.summary.FileWriter(str(folder)) as writer:
        x = tf.placeholder(tf.float32, [None, 2, 2, 1])
        with tf.name_scope("layer"):
            tf.summary.scalar("mean (x)", tf.reduce_mean(x))
            tf.summary.scalar("mean (x)", 2, family="again")
            tf.summary.histogram("x", x)
            tf.summary.histogram("x", x + 1)
        tf.summary.text("note", tf.constant("hello"))
        others = [tf.summary.image("x", x, collections=[]), tf.summary.audio("y", x[:, :, 0, 0], 8000, collections=[])]
        feeds = {x: np.arange(-2, 6).reshape(2, 2, 2, 1)}
        writer.add_summary(session.run(tf.summary.merge_all(), feeds), 3)
        writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="by hand", simple_value=4)]), np.int64(5))
        writer.add_summary(session.run(tf.summary.merge(others), feeds))
    (file,) = folder.iterdir()
    return list(tf.train.summary_iterator(str(file)))[1:]


@covers("ImportEvent")
def test_a_session_s_summaries(tmp_path):
    ours, theirs = (logged(tf.compat.v1, tmp_path / tf.__name__) for tf in (evenflow, tensorflow()))
    for got, want in zip(ours[:2], theirs[:2], strict=True):
        assert (got.step, str(got.summary)) == (want.step, str(want.summary))
    images, clips = (value.tensor.string_val for value in ours[2].summary.value)
    files = [each.image.encoded_image_string or each.audio.encoded_audio_string for each in theirs[2].summary.value]
    assert [*images[2:], *clips[::2]] == files
