"""A classifier in the form in which one kernel call can answer some texts."""

import numpy as np

from keras_nlp_basics.classification.network import Network
from keras_nlp_basics.classification.parts import ClassifierParts
from keras_nlp_basics.features.bags import Bags
from keras_nlp_basics.features.sparse_table import SparseTable
from keras_nlp_basics.kernels.dense import ACTIVATION_NAMES, DenseLayers
from keras_nlp_basics.kernels.jit import read_only
from keras_nlp_basics.kernels.line_class import ClassifierArrays
from keras_nlp_basics.kernels.line_ids import LineReader
from keras_nlp_basics.text.tokenizer import Tokenizer


def classifier_arrays(tokenizer: Tokenizer, parts: ClassifierParts) -> ClassifierArrays:
    """Arrange a classifier for the kernels that answer in one call.

    Args:
        tokenizer: The classifier's tokenizer. It must have no phrases, which those kernels do not join.
        parts: The classifier, whose arrays are shared.

    Returns:
        The argument of the kernels in `kernels/line_class.py`.
    """
    features = parts.features
    network = parts.network
    # The kernels take both forms of the table, and read the sparse one if the dense one has no rows.
    no_rows = np.empty((0, network.table.shape[1]), np.float32)
    if isinstance(network.table, SparseTable):
        dense_table = no_rows
        sparse_rows = network.table.rows
    else:
        dense_table = network.table
        sparse_rows = Bags.from_matrix(no_rows)
    return ClassifierArrays(
        reader=LineReader(tokenizer.rules, tokenizer.most_bytes_out, features.vocabulary.hash_table),
        lengths=features.lengths[:],  # a plain tuple
        slots=features.slots,
        scales=read_only(parts.scales),
        frequency=parts.frequency,
        table=read_only(dense_table),
        sparse_rows=tuple(map(read_only, sparse_rows)),
        layers=_dense_layers(network),
        factor=np.float32(network.factor),
        intercepts=read_only(network.intercepts),
        classes=len(parts.classes),
        multi_label=parts.multi_label,
    )


def _dense_layers(network: Network) -> DenseLayers:
    # The last bias is among the intercepts, so the kernel never reaches it.
    biases = [network.bias_input * network.biases[0], *network.biases[1:]]
    matrices = [np.empty(0), *map(np.ravel, network.kernels)]
    return DenseLayers(
        widths=np.array([kernel.shape[1] for kernel in network.kernels], np.int64),
        biases=np.concatenate(biases, dtype=np.float32),
        matrices=np.concatenate(matrices, dtype=np.float32),
        activation=ACTIVATION_NAMES.index(network.activation),
    )
