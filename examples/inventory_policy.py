"""Learns when to restock a shop by policy gradients. It is all eager code, as first drafts are."""

import json
import sys

import tensorflow as tf

EPISODES = int(sys.argv[1]) if len(sys.argv) > 1 else 10
SHOPS, WEEKS, CAPACITY, ORDERS = 64, 20, 20, 8
tf.random.set_seed(8)


class Dense(tf.Module):
    def __init__(self, size, activation=tf.identity):
        super().__init__()
        self.size, self.activation, self.kernel = size, activation, None

    @tf.Module.with_name_scope
    def __call__(self, x):
        if self.kernel is None:
            self.kernel = tf.Variable(tf.random.normal([x.shape[-1], self.size], stddev=0.1), name="kernel")
            self.bias = tf.Variable(tf.zeros([self.size]), name="bias")
        return self.activation(x @ self.kernel + self.bias)


agent = tf.Module()
agent.trunk, agent.actor, agent.critic = Dense(32, tf.nn.tanh), Dense(ORDERS), Dense(1)

for episode in range(EPISODES):
    stock, history = tf.zeros([SHOPS], tf.int32), []
    with tf.GradientTape() as tape:
        for week in range(WEEKS):
            hidden = agent.trunk(tf.one_hot(stock, CAPACITY + 1))
            preferences = agent.actor(hidden)
            order = tf.argmax(preferences - tf.math.log(-tf.math.log(tf.random.uniform([SHOPS, ORDERS]))), 1, tf.int32)
            stock = tf.minimum(stock + order, CAPACITY)
            sold = tf.minimum(stock, tf.random.stateless_poisson([SHOPS], [episode, week], 3.0))
            stock -= sold
            profit = tf.cast(10 * sold - 4 * order - stock, tf.float32) / 20
            surprise = tf.nn.sparse_softmax_cross_entropy_with_logits(order, preferences)
            history.append((profit, surprise, agent.critic(hidden)[:, 0]))
        profits, surprises, values = map(tf.stack, zip(*history, strict=True))
        returns = tf.scan(lambda later, now: now + 0.5 * later, profits, reverse=True)
        loss = tf.reduce_mean(surprises * tf.stop_gradient(returns - values) + 0.5 * (returns - values) ** 2)
    for variable, gradient in zip(agent.variables, tape.gradient(loss, agent.variables), strict=True):
        variable.assign_sub(0.2 * gradient)

print(
    json.dumps({"weekly_profit": 20 * float(tf.reduce_mean(profits)), "variables": [v.name for v in agent.variables]})
)
