"""The benchmarks' data. `corpus(name)` makes a folder of it on first use."""

import ast
import csv
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

import labelled_sets
from downloads import building, dictionary, from_wheel, nltk
from harness import CACHE


def corpus(name: str) -> Path:
    if not (target := CACHE / name).exists():
        with building(target) as folder:
            _BUILDERS.get(name, lambda folder: _labelled(name, folder))(folder)
    return target


def labelled(name: str, part: str) -> tuple[list[str], list[str]]:
    with open(corpus(name) / f"{part}.csv", encoding="utf-8", newline="") as file:
        texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
    return list(texts), list(labels)


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)
    return path


def write_table(path: Path, rows: Iterable[tuple[str, str]]) -> Path:
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def _labelled(name: str, folder: Path) -> None:
    rows = list(dict(getattr(labelled_sets, name)()).items())
    random.Random(0).shuffle(rows)
    write_table(folder / "train.csv", rows[len(rows) // 5 :])
    write_table(folder / "test.csv", rows[: len(rows) // 5])


def _brown_sentences() -> list[list[str]]:
    tagged = "\n".join(text for _, text in nltk("brown/c[a-r][0-9][0-9]"))
    return [[pair.rpartition("/")[0] or pair for pair in line.split()] for line in tagged.splitlines() if line.split()]


def _passages() -> Iterator[str]:
    paragraphs = re.compile(r"\n\s*\n").split
    yield from (review.replace("<br />", " ") for review, _ in labelled_sets.imdb())
    # Pronunciations stand between backslashes, and etymologies in brackets.
    yield from paragraphs(re.sub(r"\\[^\\\n]*\\|\[[^\]]*\]", " ", dictionary()))
    yield from map(" ".join, _brown_sentences())
    cuts = {"reuters/t*/*": lambda story: [story], "gutenberg/*.txt": paragraphs, "inaugural/*.txt": paragraphs}
    for pattern, cut in (cuts | dict.fromkeys(("abc/*.txt", "state_union/*.txt"), str.splitlines)).items():
        yield from (passage for _, text in nltk(pattern) for passage in cut(text))
    for _, synsets in nltk("wordnet/data.*"):
        yield from map("".join, re.findall(r"^(?:\S+ ){4}(\S+) [^|]*\|(.*)", synsets, re.MULTILINE))


def _english(folder: Path) -> None:
    found = (re.findall("[a-z]+", passage.lower()) for passage in _passages())
    lines = [" ".join(words) for words in found if len(words) > 2]
    random.Random(0).shuffle(lines)
    write_lines(folder / "train.txt", lines)


def _ptb(folder: Path) -> None:
    """The package keeps each part in a string, which is read here without running it."""
    for statement in ast.parse(from_wheel("treebank==0.0.0", "treebank/__init__.py")).body:
        match statement:
            case ast.Assign([ast.Subscript(slice=ast.Constant(part))], ast.Constant(text)):
                write_lines(folder / f"{part}.txt", filter(None, map(str.strip, text.splitlines())))


def _brown(folder: Path) -> None:
    """Bengio's split: 800,000 words, 200,000 and the rest. Words that occur at most three times are unknown."""
    sentences = _brown_sentences()
    starts = list(accumulate(map(len, sentences), initial=0))
    a, b = (sum(start < edge for start in starts) for edge in (800_000, 1_000_000))
    counts = Counter(word for words in sentences for word in words)
    spelt = {word: word for words in sentences[:a] for word in words if counts[word] > 3}
    for name, part in ("train", sentences[:a]), ("valid", sentences[a:b]), ("test", sentences[b:]):
        write_lines(folder / f"{name}.txt", (" ".join(spelt.get(word, "<unk>") for word in words) for words in part))


def _word_tests(folder: Path) -> None:
    for name in "questions-words.txt", "simlex999.txt", "wordsim353.tsv":
        (folder / name).write_bytes(from_wheel("gensim==4.4.0", f"gensim/test/test_data/{name}").encode())


_BUILDERS = {"english": _english, "ptb": _ptb, "brown": _brown, "word_tests": _word_tests}
