import unicodedata
from functools import cache

import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from keras_nlp_basics import DataError, Tokenizer
from keras_nlp_basics.layers.graph_tokenizer import GraphTokenizer
from keras_nlp_basics.text.phrases import Phrases
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import TokenIndex

AWKWARD = [*"aAbΣσςİ é<>_.\n\r\t\0中한\u0301\u0323\u0345\u0f73\u00ad\u200d\u2028\ufeff\uffff≠", "<unk>", "a b", "b a"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=12).map("".join)
TOKENIZERS = {
    "words": Tokenizer(),
    "cased": Tokenizer(keep_case=True),
    "whitespace": Tokenizer("whitespace"),
    "characters": Tokenizer("characters"),
    "phrases": Tokenizer(phrases=Phrases([("a", "b"), ("b", "a"), ("a", "a")])),
}


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("words", "", []),
        ("words", " \t\u00a0", []),
        ("words", "Hello, World!!", ["hello", ",", "world", "!", "!"]),
        ("words", "cafe\u0301 CAFÉ", ["café", "café"]),
        ("words", "हिन्दी भाषा। «مرحبا»", ["हिन्दी", "भाषा", "।", "«", "مرحبا", "»"]),
        ("words", "我爱NLP。한국어 ภาษาไทย", ["我", "爱", "nlp", "。", "한국어", "ภาษาไทย"]),
        ("words", "ΟΔΟΣ οδος Σ", ["οδος", "οδος", "σ"]),
        ("words", "a<unk>b <un k>", ["a", "<unk>", "b", "<", "un", "k", ">"]),
        ("words", "\ufeffco\u00adop new_york 👍🏽", ["coop", "new_york", "👍🏽"]),
        ("cased", "Émile Zola", ["Émile", "Zola"]),
        ("whitespace", "C++ SKU-0042\te\u0301 a\u00a0b", ["C++", "SKU-0042", "e\u0301", "a\u00a0b"]),
        ("characters", "A e\u0301<unk>", ["A", " ", "e", "\u0301", "<unk>"]),
        ("phrases", "a b a a a c", ["a_b", "a_a", "a", "c"]),
    ],
)
def test_worked_examples(name, text, tokens):
    assert TOKENIZERS[name].tokenize([text]) == [tokens]


@given(texts)
@example("q\u0307\u0323 \u1e0b\u0323")
def test_every_canonical_spelling_gives_the_same_tokens(text):
    tokens = TOKENIZERS["cased"].tokenize([text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))])
    assert tokens[0] == tokens[1] == tokens[2]


@given(st.lists(texts, max_size=4))
def test_whitespace_only_splits(records):
    expected = [[token.decode() for token in record.encode().split()] for record in records]
    assert TOKENIZERS["whitespace"].tokenize(records) == expected


@given(st.lists(texts, max_size=4))
def test_spaced_lines_hold_the_tokens(records):
    tokenizer = TOKENIZERS["phrases"]
    assert tokenizer.spaced(records) == list(map(" ".join, tokenizer.tokenize(records)))


@cache
def graph(name):
    return tf.function(GraphTokenizer(TOKENIZERS[name]).__call__, [tf.TensorSpec([None], tf.string)])


@pytest.mark.parametrize("name", TOKENIZERS)
@given(records=st.lists(texts, max_size=5))
def test_the_graph_agrees_with_the_kernel(name, records):
    rows = graph(name)(tf.constant(records, tf.string)).to_list()
    shown = [TOKENIZERS[name].show([token.decode() for token in row]) for row in rows]
    assert shown == TOKENIZERS[name].tokenize(records)


def test_the_graph_agrees_on_every_code_point():
    text = "".join(chr(point) + "a" for point in range(0x110000) if not 0xD800 <= point < 0xE000 and point != 10)
    tokens = graph("words")(tf.constant([text])).values.numpy()
    assert [token.decode() for token in tokens] == TOKENIZERS["words"].split(text.encode() + b"\n").words()[:-1]


def test_text_that_was_decoded_wrongly_is_refused():
    with pytest.raises(DataError, match="surrogate"):
        Tokenizer().tokenize(["caf\udce9"])


@given(st.lists(st.text("ab\0\n", min_size=1, max_size=20)))
@example([f"a-long-shared-prefix-{number % 5000}" for number in range(9000)])
def test_the_index_numbers_tokens_like_a_dict(words):
    expected, index = {}, TokenIndex()
    assert index.add(Tokens.from_words(words)).tolist() == [expected.setdefault(w, len(expected)) for w in words]
    assert index.known().words() == list(expected)
    assert index.find(Tokens.from_words(["other"])).tolist() == [-1]
