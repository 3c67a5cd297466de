"""Time and peak memory on a corpus and on ten copies of it."""

import tempfile
from pathlib import Path

from corpora import corpus
from harness import KNB, timed


def compare(name: str, content: str, header: str, suffix: str, *command: str) -> None:
    """The least count grows with the copies, so that the model stays the same."""
    results = []
    for copies in 1, 10:
        with tempfile.TemporaryDirectory() as folder:
            with open(path := Path(folder, "data" + suffix), "w", encoding="utf-8", newline="") as file:
                file.writelines([header, *[content] * copies])
            options = f"--min-count={5 * copies}", f"--out={folder}/model", "--no-export"
            results.append(timed([*KNB, "train", name, path, *command, *options]))
    print(
        name, *(f"{key} {results[0][key]:.2f} to {results[1][key]:.2f}" for key in ("seconds", "peak_gb")), flush=True
    )


def memory(_: int) -> None:
    text = (corpus("english") / "train.txt").read_text("utf-8")
    header, _, rows = (corpus("imdb") / "train.csv").read_text("utf-8").partition("\n")
    narrow = "--epochs=1", "--dim=8", "--hidden=8", "--samples=16", "--batch-size=8192", "--max-vocabulary=10000"
    runs = {
        "nplm": (text, "", ".txt", *narrow),
        "rnn": (text, "", ".txt", *narrow),
        "mlp": (rows, header + "\n", ".csv", "--epochs=1", "--ngrams=2"),
        "skipgram": (text, "", ".txt", "--epochs=1", "--subsample=1e-4"),
        "logistic": (rows, header + "\n", ".csv", "--epochs=3", "--ngrams=2"),
    }
    for model, run in runs.items():
        compare(model, *run)
