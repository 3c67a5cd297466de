"""Time and peak memory on a corpus and on ten copies of it."""

import argparse
import tempfile
from pathlib import Path

from harness import KNB, default_corpora, timed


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["skipgram", "logistic"])
    parser.add_argument("--corpora", type=Path, default=default_corpora())
    arguments = parser.parse_args()
    text = (arguments.corpora / "english.txt").read_text("utf-8")
    header, _, rows = (arguments.corpora / "imdb/train.csv").read_text("utf-8").partition("\n")
    runs = {
        "skipgram": (text, "", ".txt", "--epochs=1", "--subsample=1e-4"),
        "logistic": (rows, header + "\n", ".csv", "--epochs=3", "--ngrams=2"),
    }
    for model in arguments.models:
        compare(model, *runs[model])
