"""One query from start to exit, on large models."""

from corpora import corpus
from harness import KNB, median, scratch, timed


def start_up(rounds: int) -> None:
    text, folder = corpus("english") / "train.txt", scratch()
    (folder / "line.txt").write_text("It was a warm and funny film.\n", "utf-8")
    for kind, *data in ("cbow", text, "--epochs=1"), ("ngram", text), ("logistic", corpus("imdb") / "train.csv"):
        timed([*KNB, "train", kind, *data, "--out", kind, "--no-export"], cwd=folder)
    queries = "--help", "info ngram", "similar cbow King", "analogy cbow man king woman", "next ngram it"
    for command in map(str.split, (*queries, "score ngram line.txt", "predict logistic line.txt")):
        runs = [timed([*KNB, *command], cwd=folder) for _ in range(2 * rounds + 1)]
        print(f"{command[0]}: {median(runs, 'seconds'):.2f} s")
