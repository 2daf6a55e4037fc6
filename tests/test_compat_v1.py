"""Programs written for tf.compat.v1 give the same on evenflow as on TensorFlow."""

import gc
import inspect
import weakref

import evenflow
import numpy as np
import pytest
from evenflow.compat.v1 import _spellings
from oracle import assert_close, run_python, tensorflow

RNG = np.random.default_rng(0)
X, IDS, LABELS = RNG.normal(size=(6, 4)).astype(np.float32), [0, 2, 2, 1, 4, 0], [0, 1, 2, 2, 1, 0]


def in_session(program, module, *arguments):
    tf = module.compat.v1
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(allow_soft_placement=True)) as session:
        return program(tf, session, *arguments)


def sessions_agree(program):
    got, want = (module.nest.flatten(in_session(program, module)) for module in (evenflow, tensorflow()))
    for ours, theirs in zip(got, want, strict=True):
        assert ours == theirs if theirs is None or isinstance(theirs, str) else assert_close(ours, theirs, 10) is None


def network(tf):
    x = tf.placeholder(tf.float32, [None, 4], "x")
    with tf.variable_scope("net", initializer=tf.truncated_normal_initializer(stddev=0.5, seed=1)):
        table = tf.get_variable("table", [5, 4], initializer=tf.glorot_uniform_initializer(seed=2))
        weights = tf.get_variable("weights", [4, 3], regularizer=tf.nn.l2_loss)
        biases = tf.Variable(tf.zeros([3]), name="biases")
    logits = tf.nn.xw_plus_b(tf.tanh(x + tf.nn.embedding_lookup(table, IDS)), weights, biases, "logits")
    tf.losses.sparse_softmax_cross_entropy(LABELS, logits)
    tf.add_to_collection("outputs", logits)
    return x, logits, tf.losses.get_total_loss()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GradientDescent", {}),
        ("Momentum", {"momentum": 0.9, "use_nesterov": True}),
        ("Adam", {}),
        ("Adagrad", {}),
        ("Adadelta", {}),
        ("RMSProp", {"centered": True, "momentum": 0.5}),
        ("Ftrl", {"l1_regularization_strength": 0.01}),
    ],
)
def test_training(name, options):
    def program(tf, session):
        x, _, loss = network(tf)
        step = tf.train.get_or_create_global_step()
        rate = tf.train.exponential_decay(0.1, step, 2, 0.5, staircase=True)
        train = getattr(tf.train, f"{name}Optimizer")(rate, **options).minimize(loss, step)
        tf.global_variables_initializer().run()
        losses = [session.run([train, loss], {x: X})[1] for _ in range(4)]
        variables = {each.name: each for each in tf.global_variables()}
        return losses, sorted(variables), session.run(variables), [each.name for each in tf.trainable_variables()]

    sessions_agree(program)


def test_scopes_name_and_share_variables():
    def program(tf, session):
        def layer():
            with tf.variable_scope(None, "layer"):
                return tf.get_variable("w", [2, 2], initializer=tf.orthogonal_initializer(seed=1)).name

        names = []
        with tf.variable_scope("outer") as outer:
            names += [layer(), layer(), tf.identity(1, "x").name]
            with pytest.raises(ValueError, match="already exists"), tf.variable_scope("layer"):
                tf.get_variable("w", [2, 2])
        with tf.name_scope("other") as scope, tf.variable_scope(outer, reuse=True):
            names += [layer(), tf.identity(1, scope).name]
            with pytest.raises(ValueError, match="does not exist"):
                tf.get_variable("absent", [])
        for _ in range(2):
            with tf.variable_scope("outer", reuse=tf.AUTO_REUSE, custom_getter=lambda getter, *a, **k: getter(*a, **k)):
                names += [tf.get_variable("count", initializer=[1.0, 2.0]).name, tf.Variable(0).name]
        template = tf.make_template("template", layer)
        session.run(tf.global_variables_initializer())
        return names, template(), template(), session.run(outer.global_variables())

    sessions_agree(program)


def test_state_belongs_to_a_session():
    def program(tf, first):
        count = tf.Variable(1, name="count")
        bump, noise = tf.assign_add(count, 2), tf.random_normal([2], seed=3)
        with tf.control_dependencies([bump]):
            after = tf.cond(count > 3, lambda: count * 10, lambda: tf.identity(count))
        second = tf.Session()
        missing = first.run(tf.report_uninitialized_variables())
        for session in (first, second):
            session.run(count.initializer)
        results = [
            after.eval(),
            after.eval(),
            count.eval(second),
            first.run(noise),
            first.run(noise),
            second.run(noise),
        ]
        count.load(7, second)
        return missing, results, second.run(count)

    sessions_agree(program)


def test_branches_that_update_averages():
    def program(tf, session):
        x, training, calls = tf.placeholder(tf.float32, [4]), tf.placeholder(tf.bool), tf.Variable(0)
        averages, counting = tf.train.ExponentialMovingAverage(0.5), tf.assign_add(calls, 1)
        mean = tf.reduce_mean(x)

        def update():
            with tf.control_dependencies([counting, averages.apply([mean])]):
                return tf.identity(mean)

        chosen = tf.cond(training, update, lambda: averages.average(mean))
        reset = tf.cond(training, tf.no_op, lambda: tf.group(tf.assign(calls, 0)))
        tf.global_variables_initializer().run()
        results = [session.run(chosen, {x: row, training: flag}) for row, flag in zip(X, [1, 1, 0], strict=False)]
        return results, [(session.run(reset, {training: flag}), calls.eval()) for flag in (True, False)]

    sessions_agree(program)


def test_slices_of_variables_and_of_gradients():
    def program(tf, session):
        rows = tf.Variable(tf.constant(0.5, shape=[3, 2], name="half"))
        rows.initializer.run()
        [gradient] = tf.gradients(tf.gather(rows, [2, 0]), rows)
        return session.run(rows[1].assign([7, 8])), rows.eval(), session.run(gradient), session.run("half:0")

    sessions_agree(program)


def test_feeds_and_fetches_of_every_kind():
    def program(tf, session):
        sparse, pair = tf.sparse_placeholder(tf.float32), (tf.placeholder(tf.int32), tf.placeholder(tf.string))
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), 0)
        words = tf.string_split(pair[1])
        tf.tables_initializer().run()
        feeds = {
            sparse: tf.SparseTensorValue([[0, 1]], [2.0], [2, 2]),
            pair: (np.array([1, 2]), np.array(["a b", "c"])),
        }
        fetches = {"dense": tf.sparse_tensor_to_dense(sparse), "words": words, "ids": table.lookup(words.values)}
        assert pair[0] == session.graph.get_tensor_by_name(pair[0].name)
        return session.run(fetches, feeds), session.make_callable(tf.div(pair[0], 2), [pair[0]])([5, -5])

    sessions_agree(program)


def test_iterators():
    def program(tf, session):
        limit = tf.placeholder(tf.int64, [])
        once = (
            tf.data.Dataset.from_tensor_slices(X).map(lambda row: row * 2).batch(4).make_one_shot_iterator().get_next()
        )
        again = tf.data.make_initializable_iterator(counted := tf.data.Dataset.range(limit))
        either = tf.data.Iterator.from_structure(counted.output_types, counted.output_shapes)
        results, element = [session.run(once), session.run(once)], (again.get_next(), either.get_next())
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(once)
        for _ in range(2):
            session.run([again.initializer, either.make_initializer(counted.skip(1))], {limit: 5})
            results += [session.run(element), session.run(element)]
        return results

    sessions_agree(program)


def test_old_spellings():
    def program(tf, session):
        images = tf.reshape(X, [1, 3, 4, 2])
        kernel = tf.reshape(X[:2], [2, 2, 2, 1])
        return session.run(
            [
                tf.reduce_sum(X, reduction_indices=1, keep_dims=True),
                tf.argmax(X, dimension=1),
                tf.where(X[:, 0] > 0, X, -X),
                tf.gather(X, [1], None, "gather", 1),
                tf.log(tf.to_float([1, 2])),
                tf.nn.conv2d(images, filter=kernel, strides=[1, 1, 1, 1], padding="SAME", use_cudnn_on_gpu=False),
                tf.nn.max_pool(images, [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
                tf.nn.dropout(X, keep_prob=0.5, seed=1),
                tf.nn.in_top_k(X, LABELS, 2),
                tf.nn.softmax_cross_entropy_with_logits(labels=tf.one_hot(LABELS, 4), logits=X),
                tf.nn.fused_batch_norm(images, [1.0, 2.0], [0.0, 1.0]),
                tf.image.resize_images(images[0], [5, 7], align_corners=True),
                tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0]),
                tf.py_func(np.sum, [X], tf.float32),
                tf.losses.huber_loss(X, X * 3, X[:, :1] > 0),
                tf.losses.softmax_cross_entropy(tf.one_hot(LABELS, 4), X, label_smoothing=0.1),
                tf.losses.sigmoid_cross_entropy(X > 0, X, reduction=tf.losses.Reduction.SUM),
                tf.train.piecewise_constant(tf.constant(5), [2, 5], [1.0, 0.5, 0.1]),
                tf.variance_scaling_initializer(seed=1)([2, 3, 4]),
            ]
        )

    sessions_agree(program)


@pytest.mark.parametrize("path", _spellings._RESPELT_IN)
def test_respelt_functions_have_tensorflow_s_parameters(path):
    ours, theirs = (
        getattr(module.compat.v1, path) if path else module.compat.v1 for module in (evenflow, tensorflow())
    )
    for name in _spellings._pairs(_spellings._RESPELT_IN[path]):
        assert [*inspect.signature(getattr(ours, name)).parameters] == [
            *inspect.signature(getattr(theirs, name)).parameters
        ], name


def test_a_name_that_changed_its_meaning_is_not_borrowed():
    with pytest.raises(AttributeError, match=r"evenflow lacks tf.compat.v1.nn.ctc_loss"):
        evenflow.compat.v1.nn.ctc_loss  # noqa: B018


@pytest.mark.parametrize("writer", ["evenflow", "tensorflow"])
def test_checkpoints_graphs_and_models_pass_both_ways(writer, tmp_path):
    writing, reading = (evenflow, tensorflow())[:: 1 if writer == "evenflow" else -1]

    def write(tf, session):
        x, logits, loss = network(tf)
        train = tf.train.AdamOptimizer(0.1).minimize(loss)
        saver = tf.train.Saver(max_to_keep=2)
        tf.global_variables_initializer().run()
        for step in range(3):
            train.run({x: X})
            saver.save(session, str(tmp_path / "run"), step)
        tf.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"y": logits})
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["logits"])
        before = logits.eval({x: X})
        train.run({x: X})
        return before, logits.eval({x: X}), frozen.SerializeToString()

    def resume(tf, session):
        saver = tf.train.import_meta_graph(str(tmp_path / "run-2.meta"))
        saver.restore(session, tf.train.latest_checkpoint(str(tmp_path)))
        session.run(tf.get_collection(tf.GraphKeys.TRAIN_OP), {"x:0": X})
        saver.save(session, str(tmp_path / "resumed"), write_state=False)
        assert [each.op.name for each in tf.trainable_variables()] == ["net/table", "net/weights", "net/biases"]
        return session.run(tf.get_collection("outputs")[0], {"x:0": X})

    def rebuild(tf, session):
        x, logits, _ = network(tf)
        tf.train.Saver().restore(session, str(tmp_path / "resumed"))
        return logits.eval({x: X})

    def serve(tf, session):
        meta = tf.saved_model.loader.load(session, [tf.saved_model.tag_constants.SERVING], str(tmp_path / "model"))
        signature = meta.signature_def["serving_default"]
        return session.run(signature.outputs["y"].name, {signature.inputs["x"].name: X})

    before, after, frozen = in_session(write, writing)
    assert sorted(path.name for path in tmp_path.glob("*.meta")) == ["run-1.meta", "run-2.meta"]
    for module in (reading, writing):
        tf = module.compat.v1
        wrapped = tf.wrap_function(lambda tf=tf: tf.import_graph_def(tf.GraphDef.FromString(frozen), name=""), [])
        assert_close(wrapped.prune("x:0", "logits:0")(tf.constant(X)), before)
        assert_close(
            module.saved_model.load(str(tmp_path / "model")).signatures["serving_default"](tf.constant(X))["y"], before
        )
        assert_close(in_session(serve, module), before)
        assert_close(in_session(resume, module), after, 10)
        assert_close(in_session(rebuild, module), after, 10)


def test_a_failed_restore_changes_nothing(tmp_path):
    def program(tf, session):
        small, large = tf.Variable([1]), tf.Variable([2, 3])
        tf.global_variables_initializer().run()
        prefix = tf.train.Saver({"a": small, "b": small}).save(session, tmp_path / "saved")
        small.load([9])
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.train.Saver({"a": small, "b": large}).restore(session, prefix)
        return small.eval().tolist()

    assert in_session(program, evenflow) == [9]


def test_wrap_function_keeps_its_variables():
    def program(tf):
        def accumulate(x, add):
            total = tf.compat.v1.get_variable("total", initializer=1.0)
            with tf.control_dependencies([total.assign_add(x) if add else total.assign_sub(x)]):
                return {"total": tf.identity(total, "now")}

        wrapped = tf.compat.v1.wrap_function(accumulate, [tf.TensorSpec([], name="x"), True])
        results = [wrapped(tf.constant(2.0))["total"], wrapped.prune("x:0", "now:0")(tf.constant(3.0))]
        return [float(each) for each in (*results, *wrapped.variables)]

    assert program(evenflow) == program(tensorflow()) == [3, 6, 6]


def test_dropping_a_graph_frees_it():
    graph = in_session(lambda tf, session: (network(tf), weakref.ref(session.graph))[1], evenflow)
    gc.collect()
    assert graph() is None


SCRIPT = """
import tensorflow.compat.v1 as tf
from tensorflow.python.platform import gfile
tf.disable_v2_behavior()
tf.logging.set_verbosity(tf.logging.WARN)
tf.Variable(0, name="w")
tf.reset_default_graph()
w = tf.Variable([1.0, 2.0], name="w")
double = tf.reshape(w, [w.get_shape()[0].value]) * w.shape[0]
session = tf.InteractiveSession()
tf.global_variables_initializer().run()
path = tf.train.Saver().save(session, "./saved")
double = tf.py_func(abs, [double], tf.float32)
tf.train.Saver().save(session, "./without_graph")
print(double.eval({w: [3, 4]}), tf.gfile.Exists(path + ".index") and gfile.Exists(path + ".meta"))
session.close()
with tf.Graph().as_default() as graph, tf.Session() as session:
    tf.train.import_meta_graph("saved.meta").restore(session, path)
    w = graph.get_tensor_by_name("w:0")
    print(session.run(w + 1), session.run(tf.assign(w, [5.0, 6.0])), tf.global_variables()[0].name)
"""


def test_a_script_in_graph_mode(tmp_path):
    done = run_python("-m", "evenflow", "-c", SCRIPT, cwd=tmp_path)
    assert done.stdout.splitlines() == ["[6. 8.] True", "[2. 3.] [5. 6.] w:0"], done.stderr
    assert (done.returncode, "without_graph has no .meta file" in done.stderr) == (0, True)
