"""Back-propagation by hand; two costs on a saturated sigmoid; and the optimizers side by side."""

import keras
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf

import keras_nlp_basics as knb

# p = sigmoid(v . tanh(W x)), with the cost -log p. The chain rule carries the error back, layer by layer.
random = np.random.default_rng(0)
x, w, v = random.normal(size=3), random.normal(size=(4, 3)), random.normal(size=4)
hidden = np.tanh(w @ x)
error = 1 / (1 + np.exp(-v @ hidden)) - 1
by_hand = np.outer(error * v * (1 - hidden**2), x), error * hidden
w, v = tf.Variable(w), tf.Variable(v)
with tf.GradientTape() as tape:
    cost = -tf.math.log_sigmoid(tf.tensordot(v, tf.tanh(tf.linalg.matvec(w, x)), 1))
print("by hand equals automatic:", all(map(np.allclose, by_hand, tape.gradient(cost, [w, v]))))


def descend(optimizer, cost, start, steps):
    weights = keras.Variable(start)
    optimizer.build([weights])

    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            value = cost(weights.value)
        optimizer.apply([tape.gradient(value, weights.value)])
        return weights.value

    return np.array([start, *(step().numpy() for _ in range(steps))])


figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
# The neuron is sure and wrong. The quadratic cost's gradient has the factor p (1 - p), which is then almost nothing.
for name in "quadratic", "cross-entropy":
    loss = knb.layers.ClassLoss(name)
    path = descend(
        knb.SparseOptimizer("sgd", 0.5), lambda s, f=loss: f(s, tf.constant([[1]]), tf.ones(1)), [[-4.0]], 200
    )
    chances = tf.sigmoid(path[:, 0, 0]).numpy()
    print(f"{name}: right after {np.argmax(chances > 0.5)} steps")
    left.plot(chances, label=name)
left.set(xlabel="step", ylabel="P(true class)", title="A saturated sigmoid")

rates = {"sgd": 0.04, "momentum": 0.02, "nesterov": 0.02, "adagrad": 0.6, "adadelta": 50, "rmsprop": 0.1, "adam": 0.2}
for rule, rate in rates.items():
    path = descend(knb.SparseOptimizer(rule, float(rate)), lambda p: p[0] ** 2 / 2 + 10 * p[1] ** 2, [-4.0, 1.0], 60)
    right.semilogy(path[:, 0] ** 2 / 2 + 10 * path[:, 1] ** 2, label=f"{rule} at {rate}")
right.set(xlabel="step", ylabel="cost", title="A narrow valley", ylim=(1e-5, 30))
left.legend(frameon=False, loc="lower right"), right.legend(frameon=False, bbox_to_anchor=(1, 1))
figure.savefig("gradients.png", dpi=90)
