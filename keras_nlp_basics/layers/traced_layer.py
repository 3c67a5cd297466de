"""Any layer as a graph of TensorFlow's ops, which opens without the Python that defined it."""

import base64
from collections.abc import Sequence
from typing import Any, Self, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Config, Shape, Tensor, serializable
from keras_nlp_basics.layers.cudnn import without_cudnn
from keras_nlp_basics.storage.harmless_ops import HARMLESS_OPS


@serializable
class TracedLayer(keras.layers.Layer):
    """Computes what another layer did outside training, from a copy of its weights. Make one with `from_layer`.

    It can be trained further, though without the other layer's dropout, penalties or masks.

    Args:
        graph: A `GraphDef` in base64. Its first placeholder is the input, and the others are the weights. Its last
            node is the output.
        trained: Whether each weight is trainable.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        That of the other layer, with any number of rows. So is the output's.

    Raises:
        ValueError: If the graph could do more than compute, such as touch a file or call Python.

    Examples:
        >>> last_step = keras.layers.Lambda(lambda steps: 10 * steps[:, -1])
        >>> TracedLayer.from_layer(last_step, (None, 2))(keras.ops.array([[1.0, 2.0]])).numpy().tolist()
        [20.0]
    """

    def __init__(self, graph: str, trained: Sequence[bool], **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.graph = graph
        self.trained = tuple(trained)
        definition = tf.compat.v1.GraphDef.FromString(base64.b64decode(graph))
        _check_ops(definition)
        placeholders = [node for node in definition.node if node.op == "Placeholder"]
        specs = [tf.TensorSpec(node.attr["shape"].shape, node.attr["dtype"].type) for node in placeholders]
        self._input_dtype = specs[0].dtype.name
        self.copies = [
            self.add_weight(
                shape=spec.shape, initializer="zeros", dtype=spec.dtype.name, trainable=trainable, autocast=False
            )
            for spec, trainable in zip(specs[1:], trained, strict=True)
        ]

        def run_graph(*values: tf.Tensor) -> tf.Tensor:
            inputs = {node.name: value for node, value in zip(placeholders, values, strict=True)}
            return tf.graph_util.import_graph_def(definition, inputs, [f"{definition.node[-1].name}:0"])[0]

        self._run = tf.function(run_graph, specs, autograph=False)
        self.built = True

    @classmethod
    def from_layer(cls, layer: keras.layers.Layer, input_shape: Shape) -> Self:
        """Record a layer's computation.

        Args:
            layer: A built layer or model, with one input of floats and one output.
            input_shape: The shape of that input, with None for the number of rows.

        Returns:
            A layer of the same name, which gives the same outputs.

        Raises:
            ValueError: If the layer does more than compute from its input and its Keras weights.
        """
        variables = layer.variables

        def compute(inputs: tf.Tensor, *values: tf.Tensor) -> tf.Tensor:
            with keras.StatelessScope(list(zip(variables, values, strict=True))), without_cudnn(layer):
                return layer(inputs, training=False)

        specs = [tf.TensorSpec(variable.shape, variable.dtype) for variable in variables]
        function = tf.function(compute).get_concrete_function(tf.TensorSpec(input_shape, layer.input_dtype), *specs)
        constants = function.captured_inputs  # Large tensors that the layer holds become inputs too.
        if any(constant.dtype == tf.resource for constant in constants):
            raise ValueError("it reads a table or a tf.Variable that is not one of its Keras weights")

        definition = function.graph.as_graph_def()
        definition.ClearField("debug_info")  # It would name the files of this machine.
        graph = base64.b64encode(definition.SerializeToString()).decode()
        trainable = {id(variable) for variable in layer.trainable_variables}
        values = [*variables, *constants]
        traced = cls(graph, [id(value) in trainable for value in values], name=layer.name)
        for copy, value in zip(traced.copies, values, strict=True):
            copy.assign(value)
        return traced

    @override
    def call(self, inputs: Tensor) -> Tensor:
        return self._run(tf.cast(inputs, self._input_dtype), *map(tf.convert_to_tensor, self.copies))

    @override
    def compute_output_spec(self, inputs: Tensor) -> keras.KerasTensor:
        output = self._run.get_concrete_function().outputs[0]
        return keras.KerasTensor((inputs.shape[0], *output.shape[1:]), output.dtype.name)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"graph": self.graph, "trained": list(self.trained)}


def _check_ops(definition: Any) -> None:
    functions = definition.library.function
    nodes = [*definition.node, *(node for function in functions for node in function.node_def)]
    others = {node.op for node in nodes} - HARMLESS_OPS
    # A node would call a function that has the name of its op.
    others |= {function.signature.name for function in functions} & HARMLESS_OPS
    if others:
        raise ValueError(f"it uses the op {min(others)!r:.60}, which is not known to be harmless")
