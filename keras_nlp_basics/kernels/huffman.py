"""Huffman's tree, in linear time from sorted weights."""

import numpy as np

from keras_nlp_basics.kernels.jit import kernel


@kernel
def huffman_paths(weights: np.ndarray, order: np.ndarray) -> np.ndarray:
    """See `text.frequencies.huffman_paths`. `order` lists the words from light to heavy."""
    size = len(weights)
    merged = np.full(size, np.inf)  # Inner nodes are born in order of weight, so they queue up sorted too.
    link = np.zeros(2 * size - 1, np.int32)  # From each word, and then each node, to its parent.
    leaf = inner = 0
    for node in range(size - 1):
        weight = 0.0
        for branch in (1, -1):
            if leaf < size and weights[order[leaf]] <= merged[inner]:
                link[order[leaf]], weight, leaf = branch * (node + 1), weight + weights[order[leaf]], leaf + 1
            else:
                link[size + inner], weight, inner = branch * (node + 1), weight + merged[inner], inner + 1
        merged[node] = weight
    depth, deepest = np.zeros(len(link), np.int32), 0
    for child in range(len(link) - 2, -1, -1):
        depth[child] = depth[size + abs(link[child]) - 1] + 1
        deepest = max(deepest, depth[child])
    paths = np.zeros((size, deepest), np.int32)
    for word in range(size):
        child = word
        for level in range(depth[word] - 1, -1, -1):
            paths[word, level] = np.sign(link[child]) * (size - abs(link[child]))  # The root becomes node 0.
            child = size + abs(link[child]) - 1
    return paths
