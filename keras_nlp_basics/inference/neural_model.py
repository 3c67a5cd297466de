"""A feed-forward or recurrent language model, scored exactly."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, override

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.forks import check_tensorflow_can_run
from keras_nlp_basics.inference.language_model import LanguageModel, Opening
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.manifest import KERAS_FILE
from keras_nlp_basics.text.sentences import MARKS
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from keras_nlp_basics.inference.networks import Network


class NeuralLanguageModel(LanguageModel):
    """A language model whose probabilities come from a Keras model, which is loaded when first needed.

    Args:
        tokenizer: How it splits text.
        vocabulary: The words that it knows.
        origin: How it came about.
        table: `[words, dim]`: a copy of the network's input vectors, so that `word_vectors` needs no TensorFlow.
    """

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin, table: np.ndarray) -> None:
        super().__init__(tokenizer, vocabulary, origin)
        self.table = table
        self.running_text = bool(origin.options.get("running_text"))

    @cached_property
    def functional(self) -> Any:
        """The Keras model that answers the queries."""
        return self.keras_model()

    @property
    def network(self) -> "Network":
        """What runs the Keras model on ids."""
        check_tensorflow_can_run()
        return self._network

    @cached_property
    def _network(self) -> "Network":
        from keras_nlp_basics.inference.networks import network_for

        network = network_for(self.functional)
        if network.output.vocabulary_size != len(self.vocabulary):
            raise DataError("the model is damaged: its network does not fit its vocabulary.")
        return network

    @property
    @override
    def order(self) -> int | None:
        return self.origin.options.get("order")

    @override
    def log10_probabilities(self, ids: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        return -self.network.losses(ids, opening) / np.log(10)

    @override
    def log10_floors(self, ids: np.ndarray, places: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        return -self.network.highest_losses(ids, places, opening) / np.log(10)

    @override
    def advance(self, memory: Any, ids: Sequence[int]) -> Any:
        return self.network.advance(memory, ids)

    @override
    def distribution(self, memory: Any) -> np.ndarray:
        return self.network.distribution(memory)

    @override
    def probability(self, memory: Any, word: int) -> float:
        return self.network.probability(memory, word)

    @override
    def scorer(self) -> Any:
        from keras_nlp_basics.layers import NetworkScorer

        return NetworkScorer(self.network.copy_of_model())

    @override
    def word_vectors(self) -> WordVectors:
        words = slice(len(MARKS), None)
        vocabulary = Vocabulary(self.vocabulary.words[words], self.vocabulary.counts[words])
        origin = Origin("language-model-vectors", self.origin.options)
        return WordVectors(self.tokenizer, vocabulary, origin, self.table[words])

    @classmethod
    @override
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        return cls(tokenizer, vocabulary, origin, directory.array("table", np.float32, len(vocabulary), None))

    @override
    def _write(self, folder: Path) -> dict[str, Any]:
        if not (folder / KERAS_FILE).exists():  # Training, or a copy of the model's directory, has not put it there.
            self.network.model.save(folder / KERAS_FILE)
        np.save(folder / "table.npy", self.table)
        return {}
