"""Choosing what the user left open, by quick trials of a linear model on a bounded sample."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from keras_nlp_basics.classification.calibration import calibrate
from keras_nlp_basics.classification.cross_validation import CrossValidation
from keras_nlp_basics.classification.encoder import Encoding
from keras_nlp_basics.classification.held_out import HeldOutScores
from keras_nlp_basics.classification.weights import FEW_CLASSES, Pace, fit_linear, usual_paces
from keras_nlp_basics.config import ClassifierConfig, MlpConfig
from keras_nlp_basics.features.copies import Signer
from keras_nlp_basics.features.labelled import LabelledCorpus, LabelledLines
from keras_nlp_basics.features.ngrams import Features, Lengths
from keras_nlp_basics.features.sparse_table import MOST_FULL_ROW_CLASSES
from keras_nlp_basics.text.vocabulary import Vocabulary
from keras_nlp_basics.threads import map_ahead

MOST_TRIAL_EPOCHS = 50
_MOST_BYTES = 3 << 20
_FEWEST_RECORDS = 10
_SAMPLE_WORK = 1.2e8  # features in all records of the sample, times the cost of one
_TRIAL_WORK = 4e7  # the same for all folds of a trial, though the first is always made
_LEAST_COST = 8  # of a feature. Each of its weights adds 1,
_MOST_COSTLY_WEIGHTS = 48  # but with many classes it has weights for only some.
_WORDS_A_BYTE = 0.2
_CHARACTERS_A_BYTE = 0.6  # of those that start a distinct n-gram
_SHORT_TEXT = 60  # Tokens. In longer texts, character n-grams cost much and add little.
# A trial on a part of the data favours simple models, so it must gain a share of the usual choice's loss.
_MARGIN_A_HALVING = 0.0055  # of the data
_WIDEST_MARGIN = 0.02
_CHARACTER_PENALTY = 1.1  # on the loss, with so many classes that characters take several times as long as words
_VECTOR_WEIGHTS = [0.0, 0.35, 0.7, 1.2]
_NO_CHARACTERS = 0, 0
_SHORT_NGRAMS = Lengths(words=1, shortest=1, longest=3)  # A class with few records has seen few of the longer ones.


class Choice(NamedTuple):
    """All that the trials choose.

    Attributes:
        lengths: Which n-grams count.
        weighting: How they are weighted.
        vector_weight: The length of the mean word vector beside them.
        pace: How long and how fast a linear model trains.
    """

    lengths: Lengths
    weighting: str
    vector_weight: float
    pace: Pace

    def encoding(self, given_words: int) -> Encoding:
        """Say how records are encoded under this choice.

        Args:
            given_words: How many of the first features are words with vectors.

        Returns:
            The encoding.
        """
        return Encoding(self.lengths, self.weighting, self.vector_weight, given_words)


class Trials(NamedTuple):
    """What the trials found.

    Attributes:
        best: The choice with the lowest held-out cross-entropy.
        share: How much of the data they saw.
        scores: That choice's held-out scores, if they are of all the data and enough to calibrate by; or None.
    """

    best: Choice
    share: float
    scores: HeldOutScores | None


def run_trials(
    data: LabelledCorpus,
    signer: Signer,
    vocabulary: Vocabulary,
    config: ClassifierConfig,
    directions: np.ndarray | None,
) -> Trials:
    """Try the candidates for each part of a choice in turn, and keep the best before going on to the next part.

    Args:
        data: The training records.
        signer: Their signer.
        vocabulary: The words that n-grams may hold.
        config: The options.
        directions: `[words, dim]`, from `word_directions`, for the vocabulary's first words; or None.

    Returns:
        The best choice.
    """
    classes = len(data.classes)
    candidates = _candidates(config, data.corpus.words / data.records, classes, directions is not None)
    candidates["lengths"] = [lengths._replace(word_parts=data.word_parts) for lengths in candidates["lengths"]]
    widest = _covering(candidates["lengths"])
    cost = _LEAST_COST + min(classes, _MOST_COSTLY_WEIGHTS)
    features_a_byte = _WORDS_A_BYTE * widest.words + _CHARACTERS_A_BYTE * widest.longest
    sample = list(_first_bytes(data, min(_MOST_BYTES, _SAMPLE_WORK / cost / features_a_byte)))

    features, counts = Features.learn((lines.tokens for lines in sample), vocabulary, widest)
    features = features.commonest(counts, config.min_count or 1, config.feature_limit(classes))
    if directions is not None:
        features = features.after_words(len(directions))
    validation = CrossValidation(sample, signer, features, classes, config.multi_label, directions)
    folds = validation.folds(int(_TRIAL_WORK / cost / (len(validation.examples.bags.ids) + 1)))
    share = validation.examples.size / data.records
    margin = min(-np.log2(share) * _MARGIN_A_HALVING, _WIDEST_MARGIN)

    @cache
    def trial(choice: Choice) -> tuple[float, HeldOutScores]:
        pace = choice.pace._replace(epochs=min(choice.pace.epochs, MOST_TRIAL_EPOCHS))
        encoding = choice.encoding(len(directions) if directions is not None and choice.vector_weight else 0)
        scores = validation.scores(folds, encoding, partial(fit_linear, config=config, pace=pace), threads=1)
        return calibrate(scores, config.multi_label, by_class=False).loss, scores

    best = Choice(**{part: values[0] for part, values in candidates.items()})
    for part, values in candidates.items():
        if len(values) > 1:
            choices = [best._replace(**{part: value}) for value in values]
            losses = np.array([loss for loss, _ in map_ahead(trial, choices, config.threads)])
            losses[0] *= 1 - margin
            if classes > MOST_FULL_ROW_CLASSES:
                losses *= [_CHARACTER_PENALTY if choice.lengths.longest else 1 for choice in choices]
            best = choices[int(np.argmin(np.nan_to_num(losses, nan=np.inf)))]
    is_enough = share == 1 and len(folds) >= validation.folds_needed
    return Trials(best, share, trial(best)[1] if is_enough else None)


def _candidates(config: ClassifierConfig, tokens_a_record: float, classes: int, vectors: bool) -> dict[str, list[Any]]:
    """For each part of a choice, in the order in which they are tried: its candidates, with the usual one first."""
    weightings = [config.weighting] if config.weighting else ["naive-bayes", "tf-idf"]
    paces = usual_paces(config, classes)
    if not isinstance(config, MlpConfig):
        rate = config.learning_rate if config.rule == "sgd" else None
        given: dict[str, Any] = {"epochs": config.epochs, "rate": rate, "decay": config.weight_decay}
        given = {name: value for name, value in given.items() if value is not None}
        paces = list(dict.fromkeys(pace._replace(**given) for pace in paces))
    if classes > FEW_CLASSES:
        weightings.reverse()
    return {
        "vector_weight": _VECTOR_WEIGHTS if vectors else [0.0],
        "weighting": weightings,
        "lengths": _candidate_lengths(config, tokens_a_record, classes),
        "pace": paces[:1] if isinstance(config, MlpConfig) else paces,
    }


def _candidate_lengths(config: ClassifierConfig, tokens_a_record: float, classes: int) -> list[Lengths]:
    words = [2, 1]
    characters = [(1, 5), (2, 6), _NO_CHARACTERS] if tokens_a_record < _SHORT_TEXT else [_NO_CHARACTERS]
    if config.tokenizer == "characters":
        words = [5, 3]
        characters = [_NO_CHARACTERS]
    if config.ngrams is not None:  # Naming word n-grams alone asks for nothing else.
        words = [config.ngrams]
        characters = [_NO_CHARACTERS if config.ngrams else (1, 5)]
    if config.characters:
        characters = [config.characters]
    if classes > MOST_FULL_ROW_CLASSES and len(characters) > 1:
        return [Lengths(words=2), Lengths(words=1), _SHORT_NGRAMS]
    candidates = [Lengths(words[0], *each) for each in characters] + [Lengths(n, *characters[-1]) for n in words[1:]]
    if classes > FEW_CLASSES and len(characters) > 1:
        candidates.append(_SHORT_NGRAMS)
    return candidates


def _covering(candidates: list[Lengths]) -> Lengths:
    words, shortest, longest, word_parts = zip(*candidates, strict=True)
    return Lengths(max(words), min(filter(None, shortest), default=0), max(longest), any(word_parts))


def _first_bytes(data: LabelledCorpus, room: float) -> Iterator[LabelledLines]:
    """The first records, up to so many bytes of tokens."""
    taken = 0
    for lines in data:
        line_ends = lines.tokens.bounds[lines.tokens.line_ends()]
        count = max(int(np.searchsorted(line_ends, room)), _FEWEST_RECORDS - taken)
        if count < len(line_ends):
            if count > 0:
                yield lines.take(np.arange(count))
            return
        yield lines
        taken += len(line_ends)
        room -= lines.tokens.bounds[-1]
