"""Writing a classifier's answer for each record."""

from collections.abc import Sequence
from typing import Any, Unpack, override

from keras_nlp_basics.config.keywords import ReadingOptions
from keras_nlp_basics.config.options import check_top
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.inference.classifier import TextClassifier
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.reading.reader import Reader, Records
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.tasks.jobs import AnsweringJob, run_job
from keras_nlp_basics.writing.cells import as_cell, one_line
from keras_nlp_basics.writing.rows import Rows
from keras_nlp_basics.writing.text_writers import Writer

_TYPES = {"label": str, "probability": float, "predicted": list[str], "probabilities": list[float]}
_DECIMALS = 7  # about all that single precision holds


@takes_options(ReadingConfig)
def write_predictions(
    model: TextClassifier,
    data: Data,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    top: int | None = None,
    threshold: float | None = None,
    keep: str | Sequence[str] | bool | None = None,
    json: bool = False,
    csv: bool = False,
    **options: Unpack[ReadingOptions],
) -> None:
    """Write the label of each record, and its probability. This is `knb predict`.

    Args:
        model: The classifier.
        data: Any source. It is read in a stream.
        out: A file, in the format that its name says; a folder, to mirror a folder of shards; or None to print.
        overwrite: Whether files may be replaced.
        top: How many of the likeliest labels to list as well.
        threshold: The least probability of a label. By default, the model's own.
        keep: The input's columns to repeat: their names, or True for all.
        json: Whether to write JSON where no name gives a format.
        csv: Whether to write CSV there.
        **options: The options of `read_texts`.

    Raises:
        DataError: If the data cannot be read, or an output is in the way or is an input.
    """
    job = _LabellingJob(model, model.reader(**options), top, threshold, keep)
    run_job(job, data, job.output(out, overwrite, json, csv))


class _LabellingJob(AnsweringJob):
    def __init__(
        self, model: TextClassifier, reader: Reader, top: int | None, threshold: float | None, keep: Any
    ) -> None:
        super().__init__(model, reader, (top, threshold), keep)
        self._model = model
        model.threshold(threshold)  # A wrong one is refused before any work.
        self._threshold = threshold
        if top is not None:
            check_top(top)
        self._top = top

    @override
    def answer(self, records: Records, writer: Writer) -> Rows:
        found = self._model.top_and_predicted(records.texts, self._top or 1, self._threshold)
        best = [(predicted or ranking)[0] for ranking, predicted in found]
        answers: dict[str, list[Any]] = {
            "label": [predicted[0][0] if predicted else None for _, predicted in found],
            "probability": [round(probability, _DECIMALS) for _, probability in best],
        }
        lines = map(_pair_as_text, answers["label"], answers["probability"], strict=True)
        if self._top or self._model.multi_label:
            # `--top` alone lists that many labels, however unlikely.
            least = self._threshold or 0
            listed = [[pair for pair in ranking if pair[1] >= least] if self._top else own for ranking, own in found]
            answers["predicted"] = [[label for label, _ in pairs] for pairs in listed]
            answers["probabilities"] = [[round(probability, _DECIMALS) for _, probability in pairs] for pairs in listed]
            lines = map(_ranking_as_text, answers["predicted"], answers["probabilities"], strict=True)
        return Rows(records.table, range(len(found)), self.keep, answers, _TYPES, lines)


def _pair_as_text(label: str | None, probability: float) -> str:
    return f"{one_line(as_cell(label))}\t{probability:.4f}"


def _ranking_as_text(labels: list[str], probabilities: list[float]) -> str:
    return "\t".join(map(_pair_as_text, labels, probabilities, strict=True))
