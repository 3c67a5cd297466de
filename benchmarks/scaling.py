"""Time and peak memory on a corpus and on ten copies of it."""

import subprocess
import tempfile
from pathlib import Path

from corpora import corpus
from harness import KNB, scratch, timed

QUERY_BYTES = 20_000_000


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


def query_memory(_: int) -> None:
    """Each family's query, on 20 MB of standard input and on ten copies of that."""
    content = (corpus("english") / "train.txt").read_bytes()[:QUERY_BYTES].rpartition(b"\n")[0] + b"\n"
    folder = scratch()
    for kind, query in ("ngram", "score"), ("logistic", "predict"), ("cbow", "embed"):
        timed([*KNB, "train", kind, corpus("imdb") / "train.csv", "--out", folder / kind, "--no-export"])
        timed([*KNB, query, folder / kind, corpus("imdb") / "test.csv"])  # Compiling would raise the peak.
        peaks = []
        for copies in 1, 10:
            with open(folder / "input.txt", "wb") as file:
                file.writelines([content] * copies)
            with subprocess.Popen(["cat", folder / "input.txt"], stdout=subprocess.PIPE) as cat:
                result = timed([*KNB, query, folder / kind], stdin=cat.stdout, stdout=subprocess.DEVNULL)
            peaks.append(result["peak_gb"])
        print(f"{query}: peak_gb {peaks[0]:.2f} to {peaks[1]:.2f}", flush=True)
