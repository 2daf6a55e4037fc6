"""Fits an SEIR model to case counts by differentiating through its solver, and reports how sure the fit is."""

import json
import sys

import numpy as np
import tensorflow as tf

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 60
REGIONS, DAYS = 12, 60
rng = np.random.default_rng(3)
travel = tf.constant(0.97 * np.eye(REGIONS) + 0.03 * rng.dirichlet(np.ones(REGIONS), REGIONS))


class Epidemic(tf.Module):
    def __init__(self, contact, recovery):
        super().__init__()
        self.log_contact = tf.Variable(np.log(contact), name="log_contact")
        self.log_recovery = tf.Variable(np.log(recovery), name="log_recovery")

    def slopes(self, state):
        susceptible, exposed, infectious = tf.unstack(state)
        infections = tf.exp(self.log_contact) * susceptible * tf.linalg.matvec(travel, infectious)
        return tf.stack([-infections, infections - exposed / 4, exposed / 4 - tf.exp(self.log_recovery) * infectious])

    def __call__(self, days):
        state = tf.constant([[0.999], [0.0], [0.001]], tf.float64) * tf.ones([REGIONS], tf.float64)
        cases = tf.TensorArray(tf.float64, size=days)
        for day in tf.range(days):
            first = self.slopes(state)
            second = self.slopes(state + first / 2)
            third = self.slopes(state + second / 2)
            state += (first + 2 * second + 2 * third + self.slopes(state + third)) / 6
            cases = cases.write(day, state[1] / 4)
        return tf.math.log(cases.stack())


truth = Epidemic(rng.uniform(0.3, 0.6, REGIONS), 0.2)
observed = tf.function(truth)(tf.constant(DAYS)) + rng.normal(0, 0.05, (DAYS, REGIONS))
model = Epidemic(np.full(REGIONS, 0.4), 0.25)
moments = [(tf.Variable(tf.zeros_like(v)), tf.Variable(tf.zeros_like(v))) for v in model.trainable_variables]


@tf.function
def fit(rate):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.math.squared_difference(model(tf.constant(DAYS)), observed))
    gradients = tape.gradient(loss, model.trainable_variables)
    for variable, gradient, (mean, square) in zip(model.trainable_variables, gradients, moments, strict=True):
        mean.assign(0.8 * mean + 0.2 * gradient)
        square.assign(0.99 * square + 0.01 * gradient**2)
        variable.assign_sub(rate * mean / (tf.sqrt(square) + 1e-9))
    return loss


@tf.function
def standard_errors():
    with tf.GradientTape() as tape:
        predicted = model(tf.constant(DAYS))[::10]
    sensitivity = tf.reshape(tape.jacobian(predicted, model.log_contact), [-1, REGIONS])
    return 0.05 * tf.sqrt(tf.linalg.diag_part(tf.linalg.inv(tf.matmul(sensitivity, sensitivity, transpose_a=True))))


for step in range(STEPS):
    loss = fit(tf.constant(0.02 * (1 - step / STEPS), tf.float64))
with tf.autodiff.ForwardAccumulator(model.log_recovery, tf.constant(1.0, tf.float64)) as accumulator:
    peak = tf.reduce_max(tf.reduce_logsumexp(model(tf.constant(DAYS)), axis=1))
print(json.dumps({
    "loss": float(loss),
    "standard_error": float(tf.reduce_mean(standard_errors())),
    "peak_per_recovery": float(accumulator.jvp(peak)),
}))  # fmt: skip
