"""Going through a sentence word by word, as a decoder or a generator does."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from keras_nlp_basics.config.options import check_top
from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.inference.nearest import highest
from keras_nlp_basics.kernels.binding import bind
from keras_nlp_basics.kernels.line_ids import LineReader, id_of_word
from keras_nlp_basics.reading.texts import is_word
from keras_nlp_basics.text.sentences import START, UNK, encode_sentences
from keras_nlp_basics.text.tokens import utf8


class NextWordModel(Model):
    """The half of `LanguageModel` that rests on the next word's distribution."""

    def __contains__(self, word: Any) -> bool:
        return is_word(word) and self.id_of(word) != UNK

    @abstractmethod
    def advance(self, memory: Any, ids: Sequence[int]) -> Any:
        """Read more words.

        Args:
            memory: What the model remembers of the words before, or None for none.
            ids: The words.

        Returns:
            What it remembers after them, which can be compared and hashed.
        """

    @abstractmethod
    def distribution(self, memory: Any) -> np.ndarray:
        """Predict the next word.

        Args:
            memory: A result of `advance`.

        Returns:
            `[words]`, each word's probability.
        """

    def probability(self, memory: Any, word: int) -> float:
        """Give one entry of `distribution`, which some models can do far more quickly.

        Args:
            memory: A result of `advance`.
            word: The word's id.

        Returns:
            The probability that it comes next.
        """
        return float(self.distribution(memory)[word])

    def id_of(self, word: str | int) -> int:
        """Look a word up, as `find` does.

        Args:
            word: The word.

        Returns:
            Its place in `words`, or that of `<unk>`.
        """
        found = self.vocabulary.ids.get(word)  # type: ignore[arg-type]  # Most words are found without the tokenizer.
        if found is not None:
            return found
        if type(word) is str and "\n" not in word and not self.tokenizer.phrases:  # Most of a decoder's are no words.
            found = self._id_of_word(utf8(word + "\n"))
        else:
            found = self.find(word)
        return UNK if found is None or found < 0 else found

    @property
    def _line_reader(self) -> LineReader:
        return LineReader(self.tokenizer.rules, self.tokenizer.most_bytes_out, self.vocabulary.hash_table)

    @cached_property
    def _id_of_word(self) -> Callable[[bytes], int]:
        return bind(id_of_word, self._line_reader, like=(b"",))

    def step(self, memory: Any, word: str | int) -> tuple[float, int | None, Any]:
        """Score one word and read it. `State.score` is the convenient form.

        Args:
            memory: A result of `advance`.
            word: One token, or `</s>`.

        Returns:
            Its log10 probability; the length of its longest listed n-gram, in a count model; and the memory after it.
        """
        index = self.id_of(word)
        with np.errstate(divide="ignore"):
            log10_probability = float(np.log10(self.probability(memory, index)))
        return log10_probability, None, self.advance(memory, [index])

    def start(self, prefix: str = "", *, marks: bool = True, bos: bool = True) -> State:
        """Begin to score word by word.

        Args:
            prefix: Text that has been read already. Only its last line counts.
            marks: The same switch as `bos`.
            bos: Whether the prefix begins a sentence.

        Returns:
            The state after the prefix.
        """
        last_line = prefix.rpartition("\n")[2]
        ids = encode_sentences(self.vocabulary, self.tokenizer.split(utf8(last_line + "\n")))[:-1].tolist()
        return State(self, self.advance(None, [START, *ids] if marks and bos else ids))

    def next_words(
        self, prefix: str = "", top: int = 10, *, marks: bool = True, bos: bool = True
    ) -> list[tuple[str, float]]:
        """Find the likeliest words after a prefix.

        Args:
            prefix: The text so far.
            top: How many words to return.
            marks: The same switch as `bos`.
            bos: Whether the prefix begins a sentence.

        Returns:
            Pairs of a word and its probability, likeliest first. `</s>` and `<unk>` may be among them.
        """
        check_top(top)
        probabilities = self.start(prefix, marks=marks, bos=bos).distribution()
        best = highest(probabilities, top + 1)
        best = best[best != START][:top]
        return list(zip(self.named(best), probabilities[best].tolist(), strict=True))


class State:
    """A point in a sentence, from `LanguageModel.start`. It never changes, so a decoder can extend it in many ways.

    Two states of one model are equal, and hash alike, if the model remembers the same in both. Whatever follows then
    gets the same score, so a beam search can merge them. A count model remembers only the words that can still matter.

    Args:
        model: The language model.
        memory: What it remembers, from its `advance`.

    >>> import keras_nlp_basics as knb
    >>> lm = knb.train_language_model(["hot tea", "iced tea"], order=2, smoothing="none")
    >>> log10_probability, state = lm.start("hot").score("tea")
    >>> log10_probability, state == lm.start("iced tea")
    (0.0, True)
    """

    __slots__ = ("memory", "model")

    def __init__(self, model: NextWordModel, memory: Any) -> None:
        self.model = model
        self.memory = memory

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self.model is other.model and self.memory == other.memory

    def __hash__(self) -> int:
        return hash(self.memory)

    def score(self, word: str | int) -> tuple[float, State]:
        """Score the next word.

        Args:
            word: One token, or `</s>`.

        Returns:
            Its log10 probability, and the state after it.
        """
        model = self.model
        log10_probability, _, memory = model.step(self.memory, word)
        return log10_probability, State(model, memory)

    def ngram_length(self, word: str | int) -> int | None:
        """Tell how much of the history a count model matches for the next word.

        Args:
            word: One token, or `</s>`.

        Returns:
            The length of the longest listed n-gram that ends in it. A model of another kind gives None.
        """
        return self.model.step(self.memory, word)[1]

    def distribution(self) -> np.ndarray:
        """Predict the next word.

        Returns:
            `[words]`, the probability that each of the model's `words` comes next.
        """
        return self.model.distribution(self.memory)

    def after(self, index: int) -> State:
        """Go on by one word without scoring it.

        Args:
            index: The word's place in the model's `words`.

        Returns:
            The state after it.
        """
        return State(self.model, self.model.advance(self.memory, [index]))
