"""A SavedModel is a program. This decides, without running one, that it can only compute."""

from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.storage.harmless_ops import HARMLESS_OPS


def harmless_graph(folder: Path) -> Any:
    """Read a SavedModel's graph, and check that neither loading nor calling it can do more than compute.

    Args:
        folder: The folder that holds `saved_model.pb`.

    Returns:
        Its `MetaGraphDef`.

    Raises:
        DataError: If it is damaged, or could touch a file, the network or Python.
    """
    if any(path.is_symlink() or not (path.is_file() or path.is_dir()) for path in folder.rglob("*")):
        raise DataError(f"{folder} holds a link or a device, and a model must hold its own files.")
    try:
        (graph,) = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
    except OSError, DecodeError, ValueError:
        raise DataError(f"{folder} holds no whole SavedModel. Write a new one with `knb export`.") from None
    objects = graph.object_graph_def.nodes
    has_assets = graph.asset_file_def or any(node.WhichOneof("kind") == "asset" for node in objects)
    # Without objects, TensorFlow would run the top-level graph, which it otherwise only reads constants from.
    if has_assets or not objects:
        raise DataError(f"{folder} reads other files, or is not from TensorFlow 2, so it is not served.")
    if ops := _reachable_other_ops(graph):
        raise DataError(f"{folder} uses {', '.join(sorted(ops))}, which is not known to be harmless.")
    return graph


def _reachable_other_ops(graph: Any) -> set[str]:
    """The ops that the graph could run, and that are not on the list."""
    callers = [graph.object_graph_def.SerializeToString()]
    suspects = []
    for function in graph.graph_def.library.function:
        name = function.signature.name
        if name in HARMLESS_OPS:  # A node with this op would call the function instead.
            return {f"a function named {name}"}
        if other_ops := {node.op for node in function.node_def} - HARMLESS_OPS:
            suspects.append((name, other_ops))
        else:
            callers.append(function.SerializeToString())
    # Every SavedModel has functions that save and restore its variables. They cannot run if nothing names them.
    everything = b"".join(callers)
    return {op for name, other_ops in suspects if name.encode() in everything for op in other_ops}
