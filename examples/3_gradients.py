"""Back-propagation by hand; two costs on a saturated sigmoid; and the optimizers side by side."""

from functools import partial

import keras
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf

import keras_nlp_basics as knb

# p = sigmoid(v . tanh(W x)), with the cost -log p. The chain rule carries the error back, layer by layer.
random = np.random.default_rng(0)
x = random.normal(size=3)
w = random.normal(size=(4, 3))
v = random.normal(size=4)
hidden = np.tanh(w @ x)
error = 1 / (1 + np.exp(-v @ hidden)) - 1
hidden_error = error * v * (1 - hidden**2)
by_hand = [np.outer(hidden_error, x), error * hidden]

w = tf.Variable(w)
v = tf.Variable(v)
with tf.GradientTape() as tape:
    cost = -tf.math.log_sigmoid(tf.tensordot(v, tf.tanh(tf.linalg.matvec(w, x)), 1))
print("by hand equals automatic:", all(map(np.allclose, by_hand, tape.gradient(cost, [w, v]), strict=True)))


def descend(optimizer, cost, start, steps):
    """Return the weights before each step of an optimizer, and after the last."""
    weights = keras.Variable(start)
    optimizer.build([weights])

    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            value = cost(weights.value)
        optimizer.apply([tape.gradient(value, weights.value)])
        return weights.value

    return np.array([start, *(step().numpy() for _ in range(steps))])


def valley(point):
    return point[..., 0] ** 2 / 2 + 10 * point[..., 1] ** 2


figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
# The neuron is sure and wrong. The quadratic cost's gradient has the factor p (1 - p), which is then almost nothing.
for name in "quadratic", "cross-entropy":
    cost_of_score = partial(knb.models.ClassCost(name), tf.constant([1]))
    path = descend(knb.SparseOptimizer("sgd", 0.5), cost_of_score, [[-4.0]], 200)
    chances = tf.sigmoid(path[:, 0, 0]).numpy()
    print(f"{name}: right after {np.argmax(chances > 0.5)} steps")
    left.plot(chances, label=name)
left.set(xlabel="step", ylabel="P(true class)", title="A saturated sigmoid")

rates = {"sgd": 0.04, "momentum": 0.02, "nesterov": 0.02, "adagrad": 0.6, "adadelta": 50, "rmsprop": 0.1, "adam": 0.2}
for rule, rate in rates.items():
    path = descend(knb.SparseOptimizer(rule, float(rate)), valley, [-4.0, 1.0], 60)
    right.semilogy(valley(path), label=f"{rule} at {rate}")
right.set(xlabel="step", ylabel="cost", title="A narrow valley", ylim=(1e-5, 30))
left.legend(frameon=False, loc="lower right")
right.legend(frameon=False, bbox_to_anchor=(1, 1))
figure.savefig("gradients.png", dpi=90)
