"""A weighted average of language models."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack, override

import numpy as np

from keras_nlp_basics.config.keywords import ReadingOptions
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.inference.language_model import LanguageModel, Opening
from keras_nlp_basics.inference.ngram_model import IMPORTED, NgramModel
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.manifest import MANIFEST
from keras_nlp_basics.text.sentences import UNK, with_marks
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import Vocabulary

_MOST_ROUNDS = 1000
_SETTLED = 1e-7  # Fitting stops when no weight moves further than this.
_LEAST_PROBABILITY = 1e-300  # A token that every part rules out would make the fit divide by zero.


class Mixture(LanguageModel):
    """P(word | history) = the sum over the parts of weight * P_part(word | history). Get one from `mix`.

    Its vocabulary is the union of its parts'. A part shares its `<unk>` evenly with the words that it lacks, so each
    part is a distribution over this common vocabulary, and their perplexities on it can be compared.

    Args:
        parts: Two or more language models that split text alike.
        weights: One for each part. They are scaled to sum to 1. By default, they are equal.

    Raises:
        OptionError: If there are too few parts, or the weights do not suit them.
        DataError: If the parts split text differently.
    """

    def __init__(self, parts: Sequence[LanguageModel], weights: Sequence[float] | None = None) -> None:
        if len(parts) < 2 or not all(isinstance(part, LanguageModel) for part in parts):
            raise OptionError("a mixture needs at least two language models.")
        words = with_marks(list(dict.fromkeys(word for part in parts for word in part.vocabulary.words)))
        _check_tokenizers([part.tokenizer for part in parts], words)
        super().__init__(parts[0].tokenizer, Vocabulary(words), Origin("mixture"))
        self.parts = list(parts)
        self.weights = _scaled([1] * len(parts) if weights is None else weights, len(parts))
        self.threads = 1 if any(part.threads == 1 for part in parts) else None
        self.running_text = any(part.running_text for part in parts)
        # For each part and each word of the mixture: the part's own id, and the word's share of that id's probability.
        self._ids = [np.maximum(part.vocabulary.encode(Tokens.from_words(words)), UNK) for part in parts]
        self._shares = [np.where(ids == UNK, 1 / np.count_nonzero(ids == UNK), 1) for ids in self._ids]

    @property
    @override
    def order(self) -> int | None:
        orders = [part.order for part in self.parts]
        return None if None in orders else max(filter(None, orders))

    def _by_part(self, ids: np.ndarray, opening: Opening) -> np.ndarray:
        """`[parts, tokens]`, each part's probability of each token."""
        rows = []
        for part, own_ids, shares in zip(self.parts, self._ids, self._shares, strict=True):
            own_opening: Opening = "mark" if opening == "running" and not part.running_text else opening
            rows.append(10 ** part.log10_probabilities(own_ids[ids], own_opening) * shares[ids])
        return np.array(rows)

    def fit(self, valid: Data, *, keep_weights: bool = False, **reading: Unpack[ReadingOptions]) -> Self:
        """Choose the weights that make held-out text likeliest, and note the perplexities in `metrics`.

        Args:
            valid: Text that no part was trained on.
            keep_weights: Whether to leave the weights as they are, and only measure.
            **reading: How to read it, such as `encoding` or `text_column`.

        Returns:
            This mixture.
        """
        blocks = [self._by_part(ids, "running") for ids in self.read(valid, **reading)]
        probabilities = np.concatenate(blocks, axis=1)
        if not keep_weights:
            self.weights = _likeliest_weights(np.maximum(probabilities, _LEAST_PROBABILITY))
        self.metrics["valid_perplexity"] = _perplexity(self.weights @ probabilities)
        self.metrics["part_perplexities"] = [_perplexity(row) for row in probabilities]
        return self

    @override
    def log10_probabilities(self, ids: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log10(self.weights @ self._by_part(ids, opening))

    @override
    def log10_floors(self, ids: np.ndarray, places: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        by_part = [
            10 ** part.log10_floors(own_ids[ids], places, opening) * shares[UNK]  # No word has a smaller share.
            for part, own_ids, shares in zip(self.parts, self._ids, self._shares, strict=True)
        ]
        with np.errstate(divide="ignore"):
            return np.log10(self.weights @ by_part)

    @override
    def advance(self, memory: Any, ids: Sequence[int]) -> tuple[Any, ...]:
        parts = zip(self.parts, memory or [None] * len(self.parts), self._ids, strict=True)
        return tuple(part.advance(before, own_ids[list(ids)].tolist()) for part, before, own_ids in parts)

    @override
    def distribution(self, memory: Any) -> np.ndarray:
        parts = zip(self.parts, memory, self._ids, self._shares, strict=True)
        rows = [part.distribution(before)[own_ids] * shares for part, before, own_ids, shares in parts]
        return self.weights @ np.array(rows)

    @override
    def probability(self, memory: Any, word: int) -> float:
        parts = zip(self.parts, memory, self._ids, self._shares, strict=True)
        each = [part.probability(before, int(own_ids[word])) * shares[word] for part, before, own_ids, shares in parts]
        return float(self.weights @ each)

    @override
    def scorer(self) -> Any:
        from keras_nlp_basics.layers import MixtureScorer

        scorers = [part.scorer() for part in self.parts]
        return MixtureScorer.from_parts(scorers, self.weights, self._ids, self._shares)

    def merged(self) -> NgramModel:
        """Turn a mixture of count models into one, which lists all their n-grams with the mixture's probabilities.

        Other n-grams back off, so their probabilities are close to the mixture's, but not the same.

        Returns:
            A count model, which can be shrunk or exported as ARPA.

        Raises:
            DataError: If a part is not a count model, or is in KenLM's probing layout.
        """
        from keras_nlp_basics.ngrams.merging import merge

        tries = []
        new_ids = []
        for number, part in enumerate(self.parts, 1):
            counted = part.merged() if isinstance(part, Mixture) else part
            if not isinstance(counted, NgramModel):
                raise DataError(
                    f"part {number} of the mixture is of kind {part.origin.kind}, and only count models list n-grams. "
                    "Mix the count models alone."
                )
            tries.append(counted.trie)
            new_ids.append(self.vocabulary.encode(Tokens.from_words(part.vocabulary.words)))
        trie = merge(tries, new_ids, len(self.vocabulary), partial(self.log10_probabilities, opening="nothing"))
        origin = Origin(IMPORTED, metrics={"ngrams": trie.counts()})
        return NgramModel(self.tokenizer, self.vocabulary, origin, trie.to_tables())

    @takes_options(ReadingConfig)
    def shrink(self, size: int | str, data: Data | None = None, **reading: Unpack[ReadingOptions]) -> NgramModel:
        """Merge a mixture of count models, and fit the result into a size.

        Args:
            size: In bytes, or with a unit, as in `20M`.
            data: Held-out text on which to measure the cost.
            **reading: How to read it.

        Returns:
            What `merged().shrink` does.
        """
        return self.merged().shrink(size, data, **reading)

    @override
    def _export_as(self, path: Path, format: str, spaces_as: str | None) -> None:
        if format == "arpa":
            self.merged()._export_as(path, format, spaces_as)
        else:
            super()._export_as(path, format, spaces_as)

    @classmethod
    @override
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        with directory.reading(MANIFEST):
            weights = list(map(float, directory.manifest["weights"]))
        parts = [LanguageModel.open(directory.part(f"parts/{number + 1}")) for number in range(len(weights))]
        with directory.reading(MANIFEST):
            mixture = cls(parts, weights)
        mixture.origin = origin
        return mixture

    @override
    def _write(self, folder: Path) -> dict[str, Any]:
        for number, part in enumerate(self.parts, 1):
            part.save(folder / "parts" / str(number))
        return {"weights": self.weights.tolist()}


@takes_options(ReadingConfig)
def mix(
    models: Sequence[LanguageModel],
    valid: Data | None = None,
    *,
    weights: Sequence[float] | None = None,
    **reading: Unpack[ReadingOptions],
) -> Mixture:
    """Interpolate language models.

    Args:
        models: Two or more that split text alike. Their vocabularies may differ.
        valid: Text that none of them was trained on. The weights are fitted to it, unless they are given.
        weights: One for each model. They are scaled to sum to 1.
        **reading: How to read `valid`.

    Returns:
        The mixture. With `valid`, its `metrics` hold `valid_perplexity` and `part_perplexities`, which are all
        measured on the union of the vocabularies.

    Raises:
        OptionError: If there is neither `valid` nor `weights`, or the weights do not suit the models.
        DataError: If the models split text differently.

    Examples:
        >>> import keras_nlp_basics as knb
        >>> parts = [knb.train_language_model([line], verbose=False) for line in ("hot tea", "cold milk")]
        >>> knb.mix(parts, weights=[3, 1]).weights.tolist()
        [0.75, 0.25]
    """
    if valid is None and weights is None:
        raise OptionError("a mixture needs weights. Give --valid, which is text to fit them to, or give --weights.")
    mixture = Mixture(models, weights)
    if valid is None:
        return mixture
    return mixture.fit(valid, keep_weights=weights is not None, **reading)


def _check_tokenizers(tokenizers: list[Tokenizer], words: list[str]) -> None:
    names = sorted(set(map(_describe, tokenizers)))
    if len(names) > 1:
        raise DataError(f"these models split text differently ({'; '.join(names)}). Train them with one --tokenizer.")
    if not all(other.splits_like(tokenizers[0], words) for other in tokenizers[1:]):
        raise DataError(
            "these models split text differently, because their tokenizers' rules are of different versions. "
            "Train the older one again."
        )


def _describe(tokenizer: Tokenizer) -> str:
    return "words with --keep-case" if tokenizer.name == "words" and tokenizer.keep_case else tokenizer.name


def _scaled(weights: Sequence[float], parts: int) -> np.ndarray:
    numbers = np.array(weights, np.float64)
    if numbers.shape != (parts,):
        raise OptionError(f"--weights needs a number for each of the {parts} models, and got {numbers.size}.")
    if not (numbers.min() >= 0 and 0 < numbers.sum() < np.inf):
        raise OptionError(f"--weights must be finite, not negative, and not all 0. They are {numbers.tolist()}.")
    return numbers / numbers.sum()


def _likeliest_weights(probabilities: np.ndarray) -> np.ndarray:
    """Expectation maximisation, from `[parts, tokens]`: a part's next weight is its mean share of the tokens."""
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(_MOST_ROUNDS):
        before = weights
        weights = before * (probabilities / (before @ probabilities)).mean(axis=1)
        if np.abs(weights - before).max() < _SETTLED:
            break
    return weights


def _perplexity(probabilities: np.ndarray) -> float:
    with np.errstate(divide="ignore"):
        return float(np.exp(-np.log(probabilities).mean()))
