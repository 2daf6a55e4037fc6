import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import agree, tensorflow

LOGITS = [[0.0, 1.0, 2.0], [1.0, 1.0, -1.0]]


@pytest.fixture(autouse=True)
def unseeded():
    yield
    for module in (tf, tensorflow()):
        module.random.set_seed(None)


def stateful(tf, seed=None):
    r = tf.random
    return [
        r.uniform([], seed=seed),
        r.uniform([3], -1, [1.0, 2.0, 3.0], seed=seed),
        r.uniform(tf.TensorShape([2, 2]), maxval=10, dtype=tf.int64, seed=seed),
        r.normal([5], 2.0, 3.0, tf.float64, seed),
        r.truncated_normal((9,), stddev=0.1, seed=seed),
        r.gamma([2], [[0.5], [4.0]], [1.0, 3.0], seed=seed),
        r.poisson([3], [2.0, 40.0], seed=seed),
        r.categorical(LOGITS, 4, seed=seed),
        r.shuffle(tf.range(8), seed),
        r.uniform_candidate_sampler([[1]], 1, 3, True, 9, seed),
        r.log_uniform_candidate_sampler([[1]], 1, 3, False, 9, seed).sampled_candidates,
        r.fixed_unigram_candidate_sampler([[1]], 1, 2, True, 3, unigrams=[1, 2, 3], seed=seed),
        r.all_candidate_sampler([[1]], 1, 3, True, seed),
        tf.random_normal_initializer(seed=seed)([2, 2]),
        tf.random_uniform_initializer(seed=seed)([2], tf.float64),
    ]


@covers("_RestartStreams")
@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(("global_seed", "seed"), [(1234, None), (None, 7), (0, 0), (-5, 2**30)])
def test_seeds(global_seed, seed, traced):
    def program(tf):
        tf.random.set_seed(global_seed)
        draw = tf.function(stateful, autograph=False) if traced else stateful
        first, second = draw(tf, seed), draw(tf, seed)
        tf.random.set_seed(global_seed)
        return first, second, draw(tf, seed)

    agree(program, traced=False)


def test_a_seed_set_while_tracing_belongs_to_the_function():
    def program(tf):
        @tf.function(autograph=False)
        def draw():
            tf.random.set_seed(3)
            return tf.random.uniform([2]), tf.random.uniform([2])

        return draw(), draw()

    agree(program, traced=False)


def test_a_loop_draws_anew_each_time_round():
    def program(tf):
        tf.random.set_seed(1)

        def step(i, total):
            return i + 1, 2 * total + tf.random.normal([2])

        return tf.function(
            lambda: tf.while_loop(lambda i, _: i < 3, step, (0, tf.zeros([2])), parallel_iterations=1), autograph=False
        )()

    agree(program, traced=False)


@pytest.mark.parametrize("seed", [None, 1])
def test_plans_for_different_shapes_share_a_stream(seed):
    draw = tf.function(lambda x: tf.random.uniform([4], seed=seed), input_signature=[tf.TensorSpec([None])])
    assert len({draw(tf.zeros([size])).numpy().tobytes() for size in (1, 2, 1, 2)}) == 4


@pytest.mark.parametrize("alg", ["auto_select", "philox", 1])
def test_stateless(alg):
    def program(tf):
        r, seed = tf.random, [3, -4]
        return [
            r.stateless_uniform([3], seed, 2, 5, alg=alg),
            r.stateless_uniform([3], seed, 2, 50, tf.int32, alg=alg),
            r.stateless_uniform([], seed, None, None, tf.uint64, alg=alg),
            r.stateless_normal([3], seed, 1.0, 2.0, tf.float16, alg=alg),
            r.stateless_truncated_normal([7], tf.constant(seed, tf.int64), alg=alg),
            r.stateless_binomial([4, 2], seed, [10, 200], [0.2, 0.7]),
            r.stateless_gamma([3, 2], seed, 0.7, [1.0, 2.0]),
            r.stateless_poisson([3, 2], seed, [1, 20]),
            r.stateless_categorical(LOGITS, 3, seed, tf.int32),
            r.stateless_parameterized_truncated_normal([3, 2], seed, [0.0, 1.0]),
            r.experimental.stateless_shuffle([1, 2, 3, 4, 5], seed, alg),
            r.split(seed, 3, alg),
            r.fold_in(seed, 11, alg),
        ]

    agree(program)


def test_gamma_gradients():
    def program(tf):
        alpha, beta = tf.constant([0.5, 3.0]), tf.constant(2.0)
        with tf.GradientTape() as tape:
            tape.watch([alpha, beta])
            samples = tf.random.stateless_gamma([5, 2], [1, 2], alpha, beta)
        return tape.gradient(samples, [alpha, beta])

    agree(program)


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("seed", [1, -1, 2**70 + 3, [4, 5], np.int64(6)], ids=str)
def test_generator(seed, traced):
    def program(tf):
        generator = tf.random.Generator.from_seed(seed, "philox")

        def draw():
            return [
                generator.normal([2, 2], 1.0, 2.0),
                generator.truncated_normal([5]),
                generator.uniform([], -1, 1, tf.float64),
                generator.uniform([3], 0, 9, tf.int32),
                generator.uniform_full_int([2]),
                generator.binomial([3, 2], [8.0, 90.0], 0.4),
                generator.make_seeds(2),
                generator.skip(10),
                generator.key,
            ]

        draw = tf.function(draw, autograph=False) if traced else draw
        return draw(), draw(), [child.normal([2]) for child in generator.split(2)], generator.state.read_value()

    agree(program, traced=False)


def test_generator_states():
    def program(tf):
        generator = tf.random.Generator.from_key_counter(2**64 - 1, [1, tf.constant(2, tf.int64)], "philox")
        states = [tf.random.Generator(generator).state.read_value(), tf.random.create_rng_state([1, 2, 3, 4], 1)]
        for reset, arguments in [
            ("reset", [[7, 8, 9]]),
            ("reset_from_seed", [tf.constant(5)]),
            ("reset_from_key_counter", [1, [2, 3]]),
        ]:
            getattr(generator, reset)(*arguments)
            states.append(generator.state.read_value())
        return states

    agree(program, traced=False)


def test_constant_initializers():
    agree(
        lambda tf: [
            tf.zeros_initializer()([2], tf.int32),
            tf.ones_initializer()([4, 2], partition_shape=[2, 2]),
            tf.constant_initializer(3.0)([2]),
            tf.constant_initializer.from_config(tf.constant_initializer([1, 2, 3, 4]).get_config())([2, 2], tf.float64),
        ]
    )


@pytest.mark.parametrize(
    "mistake",
    [
        lambda tf: tf.random.uniform([2], dtype=tf.int32),
        lambda tf: tf.random.uniform([2], 0, 3, tf.int8),
        lambda tf: tf.random.stateless_uniform([2], [1, 2], 0, None, tf.int32),
        lambda tf: tf.random.stateless_normal([2], [1, 2], alg="mersenne"),
        lambda tf: tf.random.categorical(LOGITS, 1, tf.float32),
        lambda tf: tf.random.Generator.from_state([1, 2], "philox"),
        lambda tf: tf.random_normal_initializer()([2], tf.int32),
    ],
)
def test_mistakes(mistake):
    for module in (tf, tensorflow()):
        with pytest.raises(ValueError):
            mistake(module)


def test_a_seed_set_inside_a_function_reaches_its_branches():
    def program(tf):
        def draw():
            tf.random.set_seed(5)
            return tf.cond(tf.constant(True), lambda: tf.random.uniform([3], seed=1), lambda: tf.zeros([3]))

        return tf.function(draw, autograph=False)()

    agree(program, traced=False)


def test_each_call_site_of_a_function_has_its_own_stream():
    def program(tf):
        tf.random.set_seed(2)
        weight = tf.Variable(1.0)
        draw = tf.function(lambda: weight * tf.random.uniform([]))
        twice = tf.function(lambda: [draw(), draw()])
        samples = [draw(), twice(), twice(), tf.function(lambda: [twice(), draw()])()]
        with tf.GradientTape():
            samples += [draw(), draw()]
        return samples, draw(), tf.vectorized_map(lambda x: x + tf.random.normal([2]), tf.zeros([3]))

    agree(program, traced=False)
