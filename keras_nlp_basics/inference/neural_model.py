"""A feed-forward or recurrent language model, scored exactly."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.inference.language_model import LanguageModel, Opening
from keras_nlp_basics.inference.model import Origin
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.storage.directory import KERAS_FILE, ModelDirectory
from keras_nlp_basics.text.sentences import MARKS
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from keras_nlp_basics.inference.networks import Network


class NeuralLanguageModel(LanguageModel):
    """The Keras model is loaded when first needed. The input table is kept apart too, so its vectors need none."""

    kinds = "nplm", "rnn"

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin, table: np.ndarray) -> None:
        super().__init__(tokenizer, vocabulary, origin)
        self.table, self.running_text = table, bool(origin.options.get("running_text"))

    @cached_property
    def functional(self) -> Any:
        return self.keras_model()

    @cached_property
    def network(self) -> "Network":
        from keras_nlp_basics.inference.networks import network_for

        network = network_for(self.functional)
        if network.output.vocabulary_size != len(self.vocabulary):
            raise DataError("the model is damaged: its network does not fit its vocabulary.")
        return network

    def log10_probabilities(self, ids: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        return self.network.losses(ids, opening) / -np.log(10)

    def advance(self, memory: Any, ids: Sequence[int]) -> Any:
        return self.network.advance(memory, ids)

    def distribution(self, memory: Any) -> np.ndarray:
        return self.network.distribution(memory)

    def scorer(self) -> Any:
        from keras_nlp_basics.export.networks import NetworkScorer

        return NetworkScorer(self.network.model)

    def word_vectors(self) -> WordVectors:
        words = slice(len(MARKS), None)
        vocabulary = Vocabulary(self.vocabulary.words[words], self.vocabulary.counts[words])
        return WordVectors(
            self.tokenizer, vocabulary, Origin("language-model-vectors", self.origin.options), self.table[words]
        )

    @classmethod
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        return cls(tokenizer, vocabulary, origin, directory.array("table", np.float32, len(vocabulary), None))

    def _write(self, folder: Path) -> dict[str, Any]:
        if not (folder / KERAS_FILE).exists():  # The directory that it came from has changed.
            self.network.model.save(folder / KERAS_FILE)
        np.save(folder / "table.npy", self.table)
        return {}
