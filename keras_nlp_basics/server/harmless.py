"""A SavedModel is a program. This decides, without running one, that it can only compute."""

from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from keras_nlp_basics.errors import DataError

_OPS = frozenset(
    """
    Abs Add AddN AddV2 All Any Assert BatchMatMulV2 BiasAdd BroadcastTo Cast ConcatV2 Const Cumsum DenseBincount
    DivNoNan EnsureShape Equal Exp ExpandDims Fill FloorDiv FloorMod GatherNd GatherV2 Greater GreaterEqual
    HashTableV2 Identity If IsFinite IsNan Less LessEqual Log LogSoftmax LogicalAnd LogicalNot LogicalOr
    LookupTableFindV2 LookupTableImportV2 LowerBound MatMul Max Maximum Minimum Mul Neg NoOp NotEqual OnesLike Pack
    Pad PadV2 PartitionedCall Prod RaggedRange RaggedTensorToTensor Range ReadVariableOp RealDiv Relu Reshape
    ResourceGather Roll Rsqrt Select SelectV2 Shape Sigmoid Sign Size Slice Softmax SparseSegmentMeanWithNumSegments
    Split Sqrt Square Squeeze StatefulPartitionedCall StatelessIf StatelessWhile StaticRegexReplace StopGradient
    StridedSlice StringSplitV2 Sub Sum Tanh TensorScatterUpdate Tile TopKV2 Transpose UnicodeDecode UnicodeEncode
    Unique UniqueWithCounts Unpack UnsortedSegmentJoin UnsortedSegmentSum UpperBound Where While ZerosLike
    """.split()  # noqa: SIM905
)


def harmless_graph(folder: Path) -> Any:
    """Return the folder's meta graph, unless loading or calling it could touch a file, the network or Python."""
    if any(path.is_symlink() or not (path.is_file() or path.is_dir()) for path in folder.rglob("*")):
        raise DataError(f"{folder} holds a link or a device, and a model must hold its own files.")
    try:
        (graph,) = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
    except (OSError, DecodeError, ValueError):
        raise DataError(f"{folder} holds no whole SavedModel. Write a new one with `knb export`.") from None
    objects, functions = graph.object_graph_def, graph.graph_def.library.function
    # Without objects, TensorFlow would run the top-level graph, which it otherwise only reads constants from.
    if not objects.nodes or graph.asset_file_def or any(node.WhichOneof("kind") == "asset" for node in objects.nodes):
        raise DataError(f"{folder} reads other files, or is not from TensorFlow 2, so it is not served.")
    others = [(each, {node.op for node in each.node_def} - _OPS | {each.signature.name} & _OPS) for each in functions]
    # Every SavedModel has functions that save and restore its variables. They are harmless if nothing names them.
    reachable = b"".join([objects.SerializeToString(), *(each.SerializeToString() for each, ops in others if not ops)])
    for function, ops in others:
        if ops and (function.signature.name.encode() in reachable or function.signature.name in _OPS):
            raise DataError(f"{folder} uses {', '.join(sorted(ops))}, which is not known to be harmless.")
    return graph
