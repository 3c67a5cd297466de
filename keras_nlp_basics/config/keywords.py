"""The options of each public function, for editors and type checkers. `make generated` writes this file."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from keras.layers import Layer
    from keras.optimizers import Optimizer

    from keras_nlp_basics.inference.word_vectors import WordVectors


class SharedOptions(TypedDict, total=False):
    """The options of every model."""

    text_column: str | Sequence[str] | None
    no_header: bool
    records: Literal["lines", "paragraphs", "files"] | None
    encoding: str
    tokenizer: Literal["words", "whitespace", "characters"]
    keep_case: bool
    max_vocabulary: int | None
    vocabulary: str | PathLike[str] | None
    threads: int | None
    seed: int
    epochs: int | None
    optimizer: Literal["sgd", "momentum", "nesterov", "adagrad", "adadelta", "rmsprop", "adam"] | Optimizer | None
    learning_rate: float | None
    schedule: Literal["constant", "linear", "late", "epoch", "plateau"]
    rate_factor: float
    patience: int | None
    initializer: Literal["normal", "uniform", "xavier-normal", "xavier-uniform"] | None
    weight_decay: float | None
    clip: float
    checkpoint_seconds: float
    device: Literal["auto", "cpu", "gpu"]
    distribute: Literal["mirrored", "multi-worker"] | None
    replicas: int | None
    vectors: str | PathLike[str] | WordVectors | None


class WordVectorOptions(SharedOptions, total=False):
    """The options of skipgram, cbow."""

    min_count: int
    step: Literal["auto", "fused", "automatic"]
    dim: int
    window: int
    window_side: Literal["both", "left", "right"]
    fixed_window: bool
    loss: Literal["negative-sampling", "nce", "hierarchical", "softmax"]
    negatives: int
    noise_exponent: float
    subsample: float | None
    epoch_decay: float | None
    phrases: bool
    phrase_words: int
    phrase_threshold: float
    freeze: bool
    batch_size: int | None
    char_ngrams: int | Sequence[int] | None
    combine: Literal["mean", "sum"]


class LanguageModelOptions(SharedOptions, total=False):
    """The options of ngram, nplm, rnn."""

    min_count: int
    order: int
    smoothing: Literal["kneser-ney", "interpolated", "katz", "add-k", "none"]
    add_k: float
    prune: int | Sequence[int]
    memory: str | None
    dim: int
    hidden: int
    dropout: float | None
    loss: Literal["sampled-softmax", "softmax", "nce", "hierarchical"]
    samples: int
    untied: bool
    running_text: bool
    batch_size: int | None
    table_learning_rate: float | None
    activation: Literal["tanh", "relu", "sigmoid"]
    direct: bool
    encoder: str | PathLike[str] | Layer | None
    cell: Literal["lstm", "gru", "elman"]
    layers: int
    unroll: int
    recurrent_dropout: float


class LogisticOptions(SharedOptions, total=False):
    """The options of logistic."""

    min_count: int | None
    step: Literal["auto", "fused", "automatic"]
    label_column: str | Sequence[str]
    label_separator: str | None
    multi_label: bool
    weight_column: str | Sequence[str] | None
    class_weights: str | dict[Any, float] | None
    threshold: float | None
    max_features: int | None
    ngrams: int | None
    char_ngrams: int | Sequence[int] | None
    weighting: Literal["indicator", "tf-idf", "naive-bayes"] | None
    dropout: float
    batch_size: int
    loss: Literal["cross-entropy", "quadratic"]


class ClassifierOptions(LogisticOptions, total=False):
    """The options of perceptron, logistic, mlp."""

    no_averaging: bool
    dim: int
    hidden: int | Sequence[int]
    activation: Literal["tanh", "relu", "sigmoid"]
    freeze: bool


class NetworkOptions(SharedOptions, total=False):
    """The options of skipgram, cbow, nplm, rnn, perceptron, logistic, mlp."""

    min_count: int | None
    step: Literal["auto", "fused", "automatic"]
    dim: int
    window: int
    window_side: Literal["both", "left", "right"]
    fixed_window: bool
    loss: Literal[
        "negative-sampling", "nce", "hierarchical", "softmax", "sampled-softmax", "cross-entropy", "quadratic"
    ]
    negatives: int
    noise_exponent: float
    subsample: float | None
    epoch_decay: float | None
    phrases: bool
    phrase_words: int
    phrase_threshold: float
    freeze: bool
    batch_size: int | None
    char_ngrams: int | Sequence[int] | None
    combine: Literal["mean", "sum"]
    hidden: int | Sequence[int]
    dropout: float | None
    samples: int
    untied: bool
    running_text: bool
    table_learning_rate: float | None
    order: int
    activation: Literal["tanh", "relu", "sigmoid"]
    direct: bool
    encoder: str | PathLike[str] | Layer | None
    cell: Literal["lstm", "gru", "elman"]
    layers: int
    unroll: int
    recurrent_dropout: float
    label_column: str | Sequence[str]
    label_separator: str | None
    multi_label: bool
    weight_column: str | Sequence[str] | None
    class_weights: str | dict[Any, float] | None
    threshold: float | None
    max_features: int | None
    ngrams: int | None
    weighting: Literal["indicator", "tf-idf", "naive-bayes"] | None
    no_averaging: bool


class ModelOptions(NetworkOptions, total=False):
    """The options of skipgram, cbow, ngram, nplm, rnn, perceptron, logistic, mlp."""

    smoothing: Literal["kneser-ney", "interpolated", "katz", "add-k", "none"]
    add_k: float
    prune: int | Sequence[int]
    memory: str | None


class RunOptions(TypedDict, total=False):
    """The options of a run."""

    valid: Any
    out: str | PathLike[str] | None
    overwrite: bool
    resume: bool
    export: bool | None
    callbacks: Any
    verbose: bool


class ReadingOptions(TypedDict, total=False):
    """The options of reading."""

    text_column: str | Sequence[str] | None
    no_header: bool
    records: Literal["lines", "paragraphs", "files"] | None
    encoding: str


class FilterAndReadingOptions(TypedDict, total=False):
    """The options of filter, reading."""

    min_perplexity: float | None
    max_perplexity: float | None
    best: float | None
    max_unknown: float
    unknown_at_most: float
    text_column: str | Sequence[str] | None
    no_header: bool
    records: Literal["lines", "paragraphs", "files"] | None
    encoding: str


class LabelledReadingOptions(TypedDict, total=False):
    """The options of evaluate."""

    text_column: str | Sequence[str] | None
    no_header: bool
    records: Literal["lines", "paragraphs", "files"] | None
    encoding: str
    label_column: str | Sequence[str] | None
    label_separator: str | None


class GenerationOptions(TypedDict, total=False):
    """The options of generate."""

    count: int
    max_tokens: int
    temperature: float
    top_k: int | None
    top_p: float
    seed: int | None


class FilterOptions(TypedDict, total=False):
    """The options of filter."""

    min_perplexity: float | None
    max_perplexity: float | None
    best: float | None
    max_unknown: float
    unknown_at_most: float


class RerankOptions(TypedDict, total=False):
    """The options of rerank."""

    weight: float
    length_bonus: float
    unknown_at_most: float


class CorrectionOptions(TypedDict, total=False):
    """The options of correct."""

    error_rate: float
    real_words: bool
    capitals: bool


class ServingOptions(TypedDict, total=False):
    """The options of serve."""

    host: str
    port: int
    name: str | None
    allow_host: str | None
    max_body: int
    max_batch: int
    max_text: int
    max_queue: int
    timeout: float
    grace: int


class WordVectorTraining(WordVectorOptions, RunOptions, total=False):
    """The options of a trainer."""


class LanguageModelTraining(LanguageModelOptions, RunOptions, total=False):
    """The options of a trainer."""


class ClassifierTraining(ClassifierOptions, RunOptions, total=False):
    """The options of a trainer."""


class Training(ModelOptions, RunOptions, total=False):
    """The options of a trainer."""
