"""More labelled data, from the NLTK corpora: labelled_sets.py NLTK_CORPORA OUT writes OUT/NAME/{train,test}.csv."""

import csv
import json
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Rows = Iterator[tuple[str, str]]


def files(pattern: str, encoding: str = "latin-1") -> Iterator[tuple[Path, str]]:
    return ((path, path.read_text(encoding)) for path in sorted(NLTK.glob(pattern)))


def questions() -> Rows:
    return ((line.partition(" ")[2], line.split()[0]) for _, text in files("qc/t*.txt") for line in text.splitlines())


def subjectivity() -> Rows:
    return ((line, path.name[:4]) for path, text in files("subjectivity/*.5000") for line in text.split("\n") if line)


def reuters() -> Rows:
    for name, *topics in map(str.split, (NLTK / "reuters/cats.txt").read_text("ascii").splitlines()):
        if len(topics) == 1:
            yield (NLTK / "reuters" / name).read_text("latin-1"), topics[0]


def long_reviews() -> Rows:
    return ((text, path.parent.name) for path, text in files("movie_reviews/*/*.txt"))


def pros_cons() -> Rows:
    return ((text, kind) for _, page in files("pros_cons/I*") for kind, text in re.findall("<(Pros|Cons)>(.*)</", page))


def chat_acts() -> Rows:
    posts = re.compile('<Post class="(\\w+)"[^>]*>([^<]*)')
    return ((text, act) for _, page in files("nps_chat/*posts.xml") for act, text in posts.findall(page))


def genres() -> Rows:
    for path, text in files("brown/c???*"):
        if len(path.name) == 4:
            yield from (
                (re.sub(r"/\S+", "", part).strip(), path.name[1]) for part in text.split("\n\n") if part.strip()
            )


def tweets() -> Rows:
    for path, text in files("twitter_samples/*ive_tweets.json", "utf-8"):
        # The labels were made from the smileys, so those must go.
        yield from (
            (re.sub(r"[:;=]-? ?[()DPp]+|[()]", "", json.loads(x)["text"]), path.name[:8]) for x in text.splitlines()
        )


def many_languages() -> Rows:
    for path, text in files("udhr2/*.txt", "utf-8"):
        yield from ((line.strip()[:60], path.stem) for line in text.split("\n") if len(line.strip()) > 30)


if __name__ == "__main__":
    NLTK, out = map(Path, sys.argv[1:])
    for read in questions, subjectivity, reuters, long_reviews, pros_cons, chat_acts, genres, tweets, many_languages:
        rows = list(dict(read()).items())
        random.Random(0).shuffle(rows)
        (out / read.__name__).mkdir(exist_ok=True)
        for name, part in ("train", rows[len(rows) // 5 :]), ("test", rows[: len(rows) // 5]):
            with open(out / read.__name__ / f"{name}.csv", "w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *part])
        print(f"{read.__name__}: {len(rows):,} rows, {len({label for _, label in rows})} classes")
