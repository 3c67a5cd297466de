"""Spelling correction on seeded typing errors, beside the same corrector without context."""

import random
import string

from corpora import corpus

import keras_nlp_basics as knb

ERROR_RATE, LINES = 0.1, 2000


def slip(word: str, draw: random.Random) -> str:
    at, letter = draw.randrange(len(word) - 1), draw.choice(string.ascii_lowercase)
    head, tail = word[:at], word[at:]
    return head + draw.choice([tail[1:], letter + tail, letter + tail[1:], tail[1] + tail[0] + tail[2:]])


def mistype(word: str, draw: random.Random) -> str:
    """One word in ten gets a slip, and one in ten of those a second."""
    if len(word) < 3 or not word.isalpha() or draw.random() > ERROR_RATE:
        return word
    return slip(slip(word, draw), draw) if draw.random() < 0.1 else slip(word, draw)


def spelling(_: int) -> None:
    lines = (corpus("english") / "train.txt").read_text("utf-8").splitlines()
    held = lines[:LINES]
    draw = random.Random(0)
    typed = [" ".join(mistype(word, draw) for word in line.split()) for line in held]
    meant, given = " ".join(held).split(), " ".join(typed).split()
    for order in 1, 3:
        model = knb.train_language_model(lines[2 * LINES :], order=order)
        for real_words in False, True:
            found = " ".join(knb.correct(model, typed, real_words=real_words)).split()
            wrong = [result == word for word, text, result in zip(meant, given, found, strict=True) if text != word]
            right = [result != word for word, text, result in zip(meant, given, found, strict=True) if text == word]
            print(
                f"order {order}, real words {real_words}: fixed {sum(wrong) / len(wrong):.1%} of {len(wrong):,}, "
                f"spoilt {sum(right) / len(right):.2%} of {len(right):,}"
            )
