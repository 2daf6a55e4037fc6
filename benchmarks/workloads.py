"""The workloads, each written as a user of each library would write it for speed.

A workload maps a library's name to a function of that library's module, which prepares the inputs and returns the
call to time. TensorFlow's version is evenflow's too. `summary` turns a first result into numbers that must agree.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

Call = Callable[[], Any]
RNG = np.random.default_rng(0)


def floats(*shape: int) -> np.ndarray:
    return RNG.standard_normal(shape, np.float32)


def moments(samples: np.ndarray) -> np.ndarray:
    return np.array([samples.mean(dtype=np.float64), samples.std(dtype=np.float64)])


@dataclasses.dataclass
class Workload:
    group: str
    name: str
    versions: dict[str, Callable[[Any], Call]]
    summary: Callable[[np.ndarray], np.ndarray] = np.asarray
    tolerance: float = 1e-4


def jitted(jax: Any, function: Callable[..., Any], *arrays: np.ndarray) -> Call:
    compiled, arguments = jax.jit(function), [jax.numpy.asarray(array) for array in arrays]
    return lambda: jax.block_until_ready(compiled(*arguments))


def jitted_update(jax: Any, update: Callable[..., Any], table: np.ndarray, *arrays: np.ndarray) -> Call:
    """The table is donated, so that JAX changes it in place."""
    compiled, state = jax.jit(update, donate_argnums=0), [jax.numpy.array(table)]
    arguments = [jax.numpy.asarray(array) for array in arrays]

    def call() -> Any:
        state[0] = compiled(state[0], *arguments).block_until_ready()
        return state[0]

    return call


def expression(group: str, name: str, arrays: list[np.ndarray], **bodies: Callable[..., Call]) -> Workload:
    """Each body takes the library and its versions of the arrays, and returns the call."""
    return Workload(
        group,
        name,
        {
            "tensorflow": lambda tf: bodies["tensorflow"](tf, *map(tf.constant, arrays)),
            "numpy": lambda np: bodies["numpy"](np, *arrays),
            "torch": lambda torch: bodies["torch"](torch, *map(torch.tensor, arrays)),
            "jax": lambda jax: jitted(jax, lambda *values: bodies["numpy"](jax.numpy, *values)(), *arrays),
        },
    )


def everywhere(body: Callable[..., Call]) -> dict[str, Callable[..., Call]]:
    return dict.fromkeys(("tensorflow", "numpy", "torch"), body)


def scatter_add(group: str, name: str, shape: tuple[int, ...], count: int, depth: int) -> Workload:
    table, updates = floats(*shape), floats(count, *shape[depth:])
    indices = RNG.integers(shape[:depth], size=(count, depth))
    axes = tuple(np.ascontiguousarray(indices.T))

    def tensorflow(tf: Any) -> Call:
        variable, where, what = tf.Variable(table), tf.constant(indices), tf.constant(updates)
        return lambda: variable.scatter_nd_add(where, what)

    def numpy(np: Any) -> Call:
        target, where = table.copy(), axes if depth > 1 else axes[0]
        return lambda: np.add.at(target, where, updates) or target

    def torch(torch: Any) -> Call:
        target, where, what = torch.tensor(table), tuple(map(torch.tensor, axes)), torch.tensor(updates)
        if depth == 1:
            return lambda: target.index_add_(0, where[0], what)
        return lambda: target.index_put_(where, what, accumulate=True)

    def jax(jax: Any) -> Call:
        return jitted_update(jax, lambda target, what, *where: target.at[where].add(what), table, updates, *axes)

    return Workload(group, name, {f.__name__: f for f in (tensorflow, numpy, torch, jax)})


def tape_step() -> Workload:
    """One step of gradient descent on a 32-64-10 network with a batch of 16, differentiated by the library."""
    x, y, layers = floats(16, 32), floats(16, 10), [floats(32, 64) / 6, floats(64), floats(64, 10) / 8, floats(10)]

    def loss(library: Any, mean: Any, x: Any, y: Any, w1: Any, b1: Any, w2: Any, b2: Any) -> Any:
        return mean(library.square(library.tanh(x @ w1 + b1) @ w2 + b2 - y))

    def tensorflow(tf: Any) -> Call:
        data, variables = [tf.constant(x), tf.constant(y)], [tf.Variable(layer) for layer in layers]

        def step() -> Any:
            with tf.GradientTape() as tape:
                value = loss(tf, tf.reduce_mean, *data, *variables)
            for variable, gradient in zip(variables, tape.gradient(value, variables), strict=True):
                variable.assign_sub(0.01 * gradient)
            return variables[0]

        return step

    def torch(torch: Any) -> Call:
        data, weights = [torch.tensor(x), torch.tensor(y)], [torch.tensor(w, requires_grad=True) for w in layers]

        def step() -> Any:
            gradients = torch.autograd.grad(loss(torch, torch.mean, *data, *weights), weights)
            with torch.no_grad():
                for weight, gradient in zip(weights, gradients, strict=True):
                    weight.sub_(gradient, alpha=0.01)
            return weights[0].detach()

        return step

    def jax(jax: Any) -> Call:
        data, weights = [jax.numpy.array(x), jax.numpy.array(y)], [jax.numpy.array(w) for w in layers]
        gradients = jax.grad(lambda weights: loss(jax.numpy, jax.numpy.mean, *data, *weights))

        def step() -> Any:  # not jitted: a compiled step belongs to the graph group
            weights[:] = [w - 0.01 * gradient for w, gradient in zip(weights, gradients(weights), strict=True)]
            return jax.block_until_ready(weights)[0]

        return step

    return Workload("eager", "gradient step, small MLP", {f.__name__: f for f in (tensorflow, torch, jax)})


def binomials(name: str, count: float, probability: float, size: int = 400_000) -> Workload:
    def torch(torch: Any) -> Call:
        counts, probabilities = torch.full([size], count), torch.full([size], probability)
        return lambda: torch.binomial(counts, probabilities)

    versions = {
        "tensorflow": lambda tf: lambda: tf.random.stateless_binomial([size], [1, 2], count, probability),
        "numpy": lambda np: lambda: RNG.binomial(int(count), probability, size),
        "torch": torch,
        "jax": lambda jax: jitted(
            jax, lambda key: jax.random.binomial(key, count, probability, [size]), jax.random.PRNGKey(1)
        ),
    }
    return Workload("kernel", name, versions, moments, 1e-2)


def normals(size: int = 3_000_000) -> Workload:
    versions = {
        "tensorflow": lambda tf: lambda: tf.random.stateless_normal([size], [1, 2]),
        "numpy": lambda np: lambda: RNG.standard_normal(size, np.float32),
        "torch": lambda torch: lambda: torch.randn(size),
        "jax": lambda jax: jitted(jax, lambda key: jax.random.normal(key, [size]), jax.random.PRNGKey(1)),
    }
    return Workload("kernel", "3 million normals", versions, moments, 1e-2)


def workloads() -> list[Workload]:
    near = np.round(floats(2000, 1), 1), np.round(floats(2000), 1)
    return [
        expression(
            "eager", "add two short vectors", [floats(8), floats(8)], **everywhere(lambda _, a, b: lambda: a + b)
        ),
        expression(
            "eager",
            "slice and sum",
            [floats(16, 16)],
            tensorflow=lambda tf, m: lambda: tf.reduce_sum(m[2:9, 1:5]),
            numpy=lambda _, m: lambda: m[2:9, 1:5].sum(),
            torch=lambda _, m: lambda: m[2:9, 1:5].sum(),
        ),
        scatter_add("eager", "scatter five rows into a variable", (100, 8), 5, 1),
        tape_step(),
        scatter_add("kernel", "scatter-add 50,000 rows", (100_000, 64), 50_000, 1),
        scatter_add("kernel", "scatter-add 800,000 points", (1000, 1000), 800_000, 2),
        binomials("400,000 binomials, small n", 10.0, 0.4),
        binomials("400,000 binomials, large n", 1000.0, 0.3),
        normals(),
        expression(
            "kernel", "broadcast ==, 4 million results", list(near), **everywhere(lambda _, a, b: lambda: a == b)
        ),
        expression(
            "kernel",
            "isclose, 2 million results",
            [near[0], near[1][:1000]],
            tensorflow=lambda tf, a, b: lambda: tf.experimental.numpy.isclose(a, b),
            numpy=lambda np, a, b: lambda: np.isclose(a, b),
            torch=lambda torch, a, b: lambda: torch.isclose(a, b),
        ),
    ]
