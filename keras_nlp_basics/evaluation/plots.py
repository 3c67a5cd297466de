"""Pictures of models. Each function returns a Matplotlib figure, which a notebook shows and `save` writes."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from keras_nlp_basics.config.formats import check_picture
from keras_nlp_basics.errors import DataError
from keras_nlp_basics.inference.language_model import LanguageModel
from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.inference.nearest import unit
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.storage.outputs import check_output, staged
from keras_nlp_basics.text.written_words import printable

__all__ = ["confusion_matrix", "learning_curves", "new_figure", "rate_sweep", "save", "surprisal", "word_map"]

_MOST_CLASSES = 30
_MOST_WORDS = 300
_LONGEST_LABEL = 24  # characters
_DOTS_AN_INCH = 130
_COLOURS = 10  # in Matplotlib's cycle
_DARK_SHADE = 0.55  # On a cell that is darker, a number is white.
_AS_TYPED: dict[str, Any] = {"parse_math": False}  # A text between dollar signs is not a formula.
_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor", **_AS_TYPED}
# The sizes of a word's label, as shares of the map.
_LABEL_GAP = 0.015
_LETTER_WIDTH = 0.016
_LABEL_HEIGHT = 0.03
_LABEL_STEP = 0.011


class _InlineFigure(Figure):
    """Jupyter shows a plain figure only once pyplot has been used, and pyplot would keep every figure alive."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def save(figure: Figure, path: PathLike, overwrite: bool = False) -> None:
    """Write a figure to a file.

    Args:
        figure: Any Matplotlib figure.
        path: A name that ends in `.png` or `.svg`.
        overwrite: Whether to replace a file that is there.

    Raises:
        OptionError: If the name has another ending.
        DataError: If something is in the way.
    """
    check_picture(path)
    check_output(path, overwrite)
    # As text, an SVG's labels are drawn by the viewer, who has fonts for more scripts.
    with staged(path) as target, matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(target, format=Path(path).suffix[1:].lower(), dpi=_DOTS_AN_INCH)


def new_figure(width: float, height: float, columns: int = 1) -> tuple[Figure, list[Any]]:
    """Start a figure in the style of the others. It needs no display.

    Args:
        width: Its width in inches.
        height: Its height in inches.
        columns: How many panels stand side by side.

    Returns:
        The figure and its panels.
    """
    figure = _InlineFigure((width, height), layout="constrained")
    panels = list(figure.subplots(1, columns, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _short(word: str) -> str:
    word = printable(word)
    return word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…"


def learning_curves(model: Model) -> Figure:
    """Draw the loss, the validation scores and the learning rate, epoch by epoch.

    Args:
        model: A model that was trained through Keras.

    Returns:
        A figure with a panel for each measure.

    Raises:
        DataError: If the model was not trained in epochs.
    """
    history = model.metrics.get("history") or {"loss": model.metrics.get("epoch_losses")}
    if not history["loss"]:
        raise DataError(f"this {model.origin.kind} model was not trained in epochs, so it has no learning curve.")
    names = list(dict.fromkeys(name.removeprefix("val_") for name in history if not name.endswith("_per_second")))
    figure, panels = new_figure(3.6 * len(names), 3.2, len(names))
    for panel, name in zip(panels, names, strict=True):
        for key, label, colour in (name, "training", "C0"), ("val_" + name, "validation", "C1"):
            if key in history:
                epochs = range(1, len(history[key]) + 1)
                panel.plot(epochs, history[key], ".-", label=label, color=colour)
        is_rate = name.endswith("rate")
        panel.set(xlabel="epoch", title="rate at the epoch's end" if is_rate else name)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        if not is_rate:
            panel.legend(frameon=False)
    return figure


def word_map(vectors: WordVectors, words: Sequence[str], top: int = 6) -> Figure:
    """Draw some words and their neighbours, along the two directions in which they differ most.

    Args:
        vectors: The model.
        words: The words. Each gets a colour, which its neighbours share.
        top: How many neighbours of each to draw.

    Returns:
        The figure.

    Raises:
        DataError: If that makes fewer than 3 words, or more than 300.
    """
    groups = {word: group for group, word in enumerate(words)}
    for group, neighbours in enumerate(vectors.neighbours(words, top)):
        for word, _ in neighbours:
            groups.setdefault(word, group)
    if not 3 <= len(groups) <= _MOST_WORDS:
        raise DataError(f"a map holds 3 to {_MOST_WORDS} words, and this would have {len(groups)}. Change --top.")
    points = _principal_plane(unit(vectors[list(groups)]))
    labels = _place_labels(points, list(groups))
    figure, (panel,) = new_figure(8, 6)
    leader = {"arrowstyle": "-", "color": "0.85", "relpos": (0, 0.5)}
    for (word, group), point, label in zip(groups.items(), points, labels, strict=True):
        colour = f"C{group % _COLOURS}"
        was_asked = word in words
        panel.plot(*point, "o", color=colour, markersize=7 if was_asked else 3)
        style = {"color": colour, "weight": "bold" if was_asked else "normal", "va": "center", **_AS_TYPED}
        panel.annotate(_short(word), point, (label.left, label.height), arrowprops=leader, **style)
    panel.set(xlim=(-0.05, 1.2), xticks=[], yticks=[])
    panel.spines[:].set_visible(False)
    return figure


def _principal_plane(vectors: np.ndarray) -> np.ndarray:
    """The first two principal components, each scaled to lie between 0 and 1."""
    vectors = np.pad(vectors, ((0, 0), (0, 1)))  # So that even vectors of one number have two.
    left, lengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    points = left[:, :2] * lengths[:2]
    return (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)


class _Label(NamedTuple):
    left: float
    right: float
    height: float

    def covers(self, other: _Label) -> bool:
        level = abs(self.height - other.height) <= _LABEL_HEIGHT
        return level and self.left <= other.right and other.left <= self.right


def _place_labels(points: np.ndarray, words: list[str]) -> list[_Label]:
    """Each label stands to the right of its point, moved up or down until it covers no earlier one."""
    placed: list[_Label] = []
    for (x, y), word in zip(points, words, strict=True):
        left = x + _LABEL_GAP
        right = left + _LETTER_WIDTH * len(_short(word))
        tries = (_Label(left, right, y + _LABEL_STEP * step * (-1) ** step) for step in range(2 * _MOST_WORDS))
        free = (label for label in tries if not any(map(label.covers, placed)))
        placed.append(next(free, _Label(left, right, y)))
    return placed


def confusion_matrix(report: dict[str, Any]) -> Figure:
    """Draw which classes a classifier takes for which. Shades are shares of a row.

    Args:
        report: The result of `TextClassifier.evaluate`.

    Returns:
        A figure of the 30 most frequent classes.

    Raises:
        DataError: If the report has no confusion matrix.
    """
    if report["confusion"] is None:
        raise DataError("a model with several labels for a text has no confusion matrix.")
    whole = np.array(report["confusion"])
    records = whole.sum(axis=1)
    shown = np.sort(np.argsort(-records, kind="stable")[:_MOST_CLASSES])
    counts = whole[np.ix_(shown, shown)]
    shares = counts / np.maximum(records[shown, None], 1)
    labels = [_short(report["classes"][number]["label"]) for number in shown]

    side = 2.8 + 0.4 * len(shown)
    figure, (panel,) = new_figure(side, side)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for true, predicted in np.argwhere(counts):
        colour = "white" if shares[true, predicted] > _DARK_SHADE else "black"
        panel.text(predicted, true, counts[true, predicted], ha="center", va="center", color=colour, size=9)
    panel.set_xticks(range(len(shown)), labels, **_SLANTED)
    panel.set_yticks(range(len(shown)), labels, **_AS_TYPED)
    title = f"accuracy {report['accuracy']:.1%}"
    if len(shown) < len(whole):
        title += f"; the {len(shown)} largest of {len(whole)} classes"
    panel.set(xlabel="predicted", ylabel="true", title=title)
    return figure


def surprisal(model: LanguageModel, text: str) -> Figure:
    """Draw the surprisal of each token of a text, in bits. Unknown words are grey.

    Args:
        model: The language model.
        text: The text.

    Returns:
        A bar chart.

    Raises:
        DataError: If the text has more than 300 tokens.
    """
    (pairs,) = model.surprisal([text])
    if len(pairs) > _MOST_WORDS:
        raise DataError(f"the text has {len(pairs):,} tokens, and a picture holds {_MOST_WORDS}.")
    words = [pair[0] for pair in pairs]
    bits = [pair[1] for pair in pairs]
    unknown = [row is None for row in model.find_all(words)]
    tallest = max([1.0, *filter(math.isfinite, bits)])
    heights = np.nan_to_num(bits, posinf=1.2 * tallest)

    figure, (panel,) = new_figure(2.5 + 0.4 * len(words), 3.4)
    bars = panel.bar(range(len(words)), heights, color=["0.6" if is_unknown else "C0" for is_unknown in unknown])
    panel.bar_label(bars, [f"{value:.1f}" for value in bits], size=8)
    panel.set_xticks(range(len(words)), list(map(_short, words)), **_SLANTED)
    panel.set(ylabel="surprisal, in bits", xlabel="grey words are unknown" if any(unknown) else "")
    return figure


def rate_sweep(sweep: dict[str, Any]) -> Figure:
    """Draw the loss that each learning rate reached.

    Args:
        sweep: The result of `find_learning_rate`.

    Returns:
        The figure, with the suggested rate marked.
    """
    figure, (panel,) = new_figure(5.5, 3.6)
    panel.plot(sweep["rates"], sweep["losses"], ".-")
    panel.axvline(sweep["learning_rate"], color="C1", linestyle="--", label=f"suggested: {sweep['learning_rate']:g}")
    # The rates that diverge would dwarf the rest.
    first_loss = sweep["losses"][0]
    best_loss = np.nanmin(sweep["losses"])
    margin = 0.1 * (first_loss - best_loss) + 1e-6
    panel.set_ylim(best_loss - margin, first_loss + 4 * margin)
    panel.set(xscale="log", xlabel="learning rate", ylabel="loss after a few steps")
    panel.legend(frameon=False)
    return figure
