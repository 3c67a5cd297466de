"""Labelled texts on disk, dealt at random into buckets, so that any bucket is a fair sample whatever their order."""

import logging
import math
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.corpus.corpus import Corpus
from keras_nlp_basics.corpus.spill_file import Location, SpillFile
from keras_nlp_basics.errors import DataError
from keras_nlp_basics.features.bags import starts_of
from keras_nlp_basics.features.examples import Examples
from keras_nlp_basics.features.ngrams import Features
from keras_nlp_basics.kernels.bags import take_runs
from keras_nlp_basics.kernels.lookup import SPARE_BYTES
from keras_nlp_basics.kernels.word_parts import find_word_parts
from keras_nlp_basics.reading.labels import restore_integers, spell_as_classes
from keras_nlp_basics.reading.reader import Records
from keras_nlp_basics.reading.texts import as_written
from keras_nlp_basics.text.lines import as_lines
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.threads import map_ahead

log = logging.getLogger(__name__)
MOST_CLASSES = 1_000_000
_BUCKET_BYTES = 1 << 19
_DEALT_BYTES = 1 << 25  # Records are dealt in large groups, so that a bucket has few pieces.


class LabelledLines(NamedTuple):
    """Some tokenized records.

    Attributes:
        tokens: A line for each record.
        labels: `[records, most labels]`, the numbers of its classes, padded with -1.
        weights: `[records]`, how much it counts.
    """

    tokens: Tokens
    labels: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> LabelledLines:
        """Copy some of the records.

        Args:
            rows: Their numbers.

        Returns:
            Those records, in that order.
        """
        text, bounds = self.tokens
        first_tokens = np.append(0, self.tokens.line_ends() + 1)
        taken_text = take_runs(bounds[first_tokens] + 1, text, rows)
        token_sizes = take_runs(first_tokens, np.diff(bounds), rows)
        tokens = Tokens(np.pad(taken_text, (0, SPARE_BYTES)), starts_of(token_sizes) - 1)
        return LabelledLines(tokens, self.labels[rows], self.weights[rows])

    def counted(self, features: Features) -> Examples:
        """Count the n-grams of each record.

        Args:
            features: The n-grams to look for.

        Returns:
            Examples whose values are counts.
        """
        return Examples(features.count(self.tokens), self.labels, self.weights)


class LabelledCorpus:
    """Reads labelled records once. Iterate over it for the `LabelledLines` of each bucket.

    A record is left out unless it has a text, a label and a weight above 0.

    Args:
        found: The records.
        name: What messages call them.
        tokenizer: How texts become tokens.
        folder: Where temporary files go. By default, with the system's.
        seed: The seed of the dealing.
        keep_unlabelled: Whether a record with no label is an example too.

    Attributes:
        classes: The labels, sorted.
        class_counts: `[classes]`, the number of records with each label.
        class_totals: `[classes]`, the sum of those records' weights. All weights are scaled to a mean of 1.
        word_parts: Whether the parts of words count too. Only the `words` tokenizer joins what the user did not.
        corpus: The same texts as a `Corpus`, which counts the words and those parts.
        records: The number of records that were kept.
        left_out: The number of the others.
        most_labels: The most labels of one record.
        checksum: It changes if the data does.

    Raises:
        DataError: If no record is left, or if there are over a million classes.
    """

    def __init__(
        self,
        found: Iterable[Records],
        name: str,
        tokenizer: Tokenizer,
        folder: Path | None = None,
        seed: int = 0,
        keep_unlabelled: bool = False,
    ) -> None:
        self.checksum = 0
        self.records = 0
        self.left_out = 0
        self.most_labels = 1
        self.word_parts = tokenizer.name == "words"
        self._tokenizer = tokenizer
        self._total_weight = 0.0
        self._lacks_labels = False
        self._arrival_ids: dict[str, int] = {}  # Labels are numbered as they come, and later in sorted order.
        arrivals = SpillFile(folder)
        batches = [arrivals.put(self._encode(records, keep_unlabelled, name)) for records in found]
        if self.left_out:
            log.warning("left out %s records of %s that lack a text or a label", f"{self.left_out:,}", name)
        if not self._arrival_ids:
            raise DataError(f"{name} has no record with a text, a label and a weight above 0.")
        labels = restore_integers(list(self._arrival_ids), self._lacks_labels)
        self._arrival_ids = {label: number for number, label in enumerate(labels)}
        self.classes = sorted(self._arrival_ids)
        _note_lookalikes(self.classes)
        self.checksum = zlib.crc32(ascii(list(self._arrival_ids)).encode(), self.checksum)
        self.class_counts = np.zeros(len(self.classes), np.int64)
        self.class_totals = np.zeros(len(self.classes))
        dealt = self._deal(arrivals, batches, np.random.default_rng(seed))

        self._spill = SpillFile(folder)
        self._buckets: list[Location] = []

        def tokenize(pieces: list[Location]) -> tuple[Location, list[Tokens]]:
            """Put a bucket on disk. Return where it is, and all of it that is to be counted as words."""
            text, labels, weights = _joined(arrivals, pieces)
            lines = LabelledLines(tokenizer.split(text.tobytes()), labels, weights)
            if len(pieces) > 1:
                lines = lines.take(np.random.default_rng(seed).permutation(len(labels)))  # The pieces came in order.
            parts = [Tokens(*find_word_parts(*lines.tokens))] if self.word_parts else []
            return self._spill.put([*lines.tokens, lines.labels, lines.weights]), [lines.tokens, *parts]

        def words() -> Iterator[Tokens]:
            for location, blocks in map_ahead(tokenize, dealt):
                self._buckets.append(location)
                yield from blocks

        self.corpus = Corpus.from_tokens(name, tokenizer, words(), folder)

    def __iter__(self) -> Iterator[LabelledLines]:
        for text, bounds, labels, weights in map(self._spill.get, self._buckets):
            yield LabelledLines(Tokens(text, bounds), labels, weights)

    def labelled_as(self, classes: list[str], keep_unlabelled: bool) -> Iterator[LabelledLines]:
        """Read the buckets with their labels numbered as a model's are. A label that it lacks is left out.

        Args:
            classes: The model's classes.
            keep_unlabelled: Whether a record that is left with no label stays.

        Yields:
            The buckets.

        Raises:
            DataError: If the model has none of the labels.
        """
        places = {label: number for number, label in enumerate(classes)}
        numbers = [places.get(label, -1) for label in spell_as_classes(self.classes, classes)]
        if max(numbers) < 0:
            raise DataError(
                f"{self.corpus.name} has none of the training data's labels. "
                f"Its own start with {self.classes[0]!r}, and those with {classes[0]!r}."
            )
        renumbered = np.array([*numbers, -1], np.int32)  # Padding reads the last.
        for lines in self:
            labels = -np.sort(-renumbered[lines.labels], axis=1)
            yield lines._replace(labels=labels).take(np.flatnonzero((labels[:, 0] >= 0) | keep_unlabelled))

    def _encode(self, records: Records, keep_unlabelled: bool, name: str) -> list[np.ndarray]:
        """The usable records as arrays: their text, their labels, how many labels each has, and their weights."""
        weights = np.ones(len(records.texts)) if records.weights is None else records.weights
        rows = zip(records.texts, records.labels, strict=True)
        usable = np.array([bool(text.strip() and (labels or keep_unlabelled)) for text, labels in rows], bool)
        self.left_out += int(np.count_nonzero(~usable))
        self._lacks_labels = self._lacks_labels or not all(records.labels)
        usable &= weights > 0
        kept = usable.tolist()
        label_lists = list(compress(records.labels, kept))
        known = self._arrival_ids
        ids = np.array([known.setdefault(label, len(known)) for labels in label_lists for label in labels], np.int32)
        if len(known) > MOST_CLASSES:
            raise DataError(f"{name} has over {MOST_CLASSES:,} different labels. Check --label-column.")
        label_counts = np.array(list(map(len, label_lists)), np.int32)
        text = np.frombuffer(as_lines(as_written(self._tokenizer, list(compress(records.texts, kept)))), np.uint8)
        arrays: list[np.ndarray] = [text, ids, label_counts, weights[usable]]
        for array in arrays:
            self.checksum = zlib.crc32(array.data, self.checksum)
        self.records += len(label_lists)
        self.most_labels = max(self.most_labels, int(label_counts.max(initial=0)))
        self._total_weight += weights[usable].sum()
        return arrays

    def _deal(self, spill: SpillFile, batches: list[Location], random: np.random.Generator) -> list[list[Location]]:
        """Deal the records into buckets in the same file, and count the classes. Return the pieces of each bucket."""
        sorted_ids = np.argsort([self._arrival_ids[label] for label in self.classes]).astype(np.int32)
        text_ends = np.cumsum([shape[0] for (_, shape, _), *_ in batches])
        group_of_batch = text_ends // _DEALT_BYTES
        buckets: list[list[Location]] = [[] for _ in range(math.ceil(text_ends[-1] / _BUCKET_BYTES))]
        for group in np.unique(group_of_batch):
            text, ids, label_counts, weights = _joined(spill, compress(batches, group_of_batch == group))
            ids = sorted_ids[ids]
            weights = (weights / self._total_weight * self.records).astype(np.float32)
            np.add.at(self.class_counts, ids, 1)
            np.add.at(self.class_totals, ids, np.repeat(weights, label_counts).astype(np.float64))
            labels = np.full((len(weights), self.most_labels), -1, np.int32)
            labels[np.arange(self.most_labels) < label_counts[:, None]] = ids
            line_starts = np.append(0, np.flatnonzero(text == ord("\n")) + 1)
            hands = np.array_split(random.permutation(len(labels)), len(buckets))
            for bucket, rows in zip(random.permutation(len(buckets)), hands, strict=True):
                if len(rows):
                    buckets[bucket].append(spill.put([take_runs(line_starts, text, rows), labels[rows], weights[rows]]))
        return [pieces for pieces in buckets if pieces]


def _joined(spill: SpillFile, locations: Iterable[Location]) -> list[np.ndarray]:
    """The first arrays of all the locations as one, then the second, and so on."""
    return [np.concatenate(arrays) for arrays in zip(*map(spill.get, locations), strict=True)]


def _note_lookalikes(classes: list[str]) -> None:
    first_spellings: dict[str, str] = {}
    for label in classes:
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        first = first_spellings.setdefault(plain, label)
        if first != label:
            log.warning("%r and %r are two classes. If they are one, spell them alike.", first, label)
            return
