import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

import keras_nlp_basics as knb
from keras_nlp_basics.inference import nearest

WORDS = [f"w{number}" for number in range(5000)] + ["W7", "naïve"]


@pytest.fixture(scope="module")
def ours():
    return knb.WordVectors.from_arrays(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 12)))


@pytest.fixture(scope="module")
def gensims(ours):
    vectors = KeyedVectors(ours.dim)
    vectors.add_vectors(WORDS, ours.vectors)
    return vectors


def same(found, expected):
    return [w for w, _ in found] == [w for w, _ in expected] and np.allclose(
        [s for _, s in found], [s for _, s in expected], atol=1e-5
    )


def test_queries_agree_with_gensim(ours, gensims):
    assert same(ours.most_similar("w1"), gensims.most_similar("w1"))
    assert same(ours.most_similar(ours["w1"], top=3), gensims.most_similar([ours["w1"]], topn=3))
    assert same(ours.most_similar(["w1", "w2"], "w3"), gensims.most_similar(["w1", "w2"], ["w3"]))
    assert same(ours.analogy("w1", "w2", "w3"), gensims.most_similar(["w2", "w3"], ["w1"]))
    assert all(
        map(
            same,
            ours.neighbours(WORDS[:2000], top=2),
            (gensims.most_similar(w, topn=2) for w in WORDS[:2000]),
            strict=True,
        )
    )
    assert ours.similarity("w1", "w2") == pytest.approx(gensims.similarity("w1", "w2"), abs=1e-6)
    assert ours.odd_one_out(WORDS[:9]) == gensims.doesnt_match(WORDS[:9])


def test_asking_for_more_neighbours_than_there_are_gives_all_the_others(ours):
    assert {word for word, _ in ours.most_similar("w1", top=10**9)} == {*WORDS} - {"w1"}


@given(st.lists(st.integers(-3, 3) | st.floats(-9, 9), min_size=1, max_size=300), st.integers(1, 400))
def test_the_highest_values_are_the_start_of_a_stable_sort(values, top):
    assert nearest.highest(np.array(values), top).tolist() == sorted(range(len(values)), key=lambda k: -values[k])[:top]


def test_neighbours_are_the_same_in_small_blocks(monkeypatch):
    vectors = knb.WordVectors.from_arrays(map(str, range(50)), np.random.default_rng(0).normal(size=(50, 4)))
    monkeypatch.setattr(nearest, "_SCORES_A_BLOCK", 21)
    monkeypatch.setattr(nearest, "_QUERIES_A_BLOCK", 3)
    expected = np.argsort(-vectors.units @ vectors.units.T)[:, 1:10]
    assert [[int(word) for word, _ in row] for row in vectors.neighbours(vectors.words, 9)] == expected.tolist()


def test_an_unknown_word_gets_near_spellings(trained):
    vectors = knb.load(trained)
    assert "CAFE\u0301" in vectors and "cafe" not in vectors
    with pytest.raises(knb.UnknownWordError, match="Did you mean yellow"):
        vectors.most_similar("yelow")


def test_an_unknown_word_is_explained(trained):
    for word, hint in ("CAFE", "Did you mean café"), ("cat/dog", r"splits it: cat \| / \| dog"):
        with pytest.raises(knb.UnknownWordError, match=hint):
            knb.load(trained).most_similar(word)


def test_neighbours_as_csv_are_no_formulas(cli):
    knb.WordVectors.from_arrays(["a", "=b", "c"], [[1, 0], [1, 1], [-1, 0]]).save("m")
    assert cli("similar", "m", "a", "--csv").out == "query,word,similarity\r\na,'=b,0.7071\r\na,c,-1.0000\r\n"


def test_embed_gives_one_row_for_each_record(ours):
    means, known = ours.embed_and_count(["", "unknown", "w1\nw2 zebra", "w3"])
    np.testing.assert_allclose(
        means, [np.zeros(12), np.zeros(12), (ours["w1"] + ours["w2"]) / 2, ours["w3"]], atol=1e-6
    )
    assert known.tolist() == [0, 0, 2, 1]
    with pytest.raises(knb.OptionError, match="list of strings"):
        ours.embed("w1 w2")


def test_each_matrix_can_answer(trained):
    vectors = knb.load(trained)
    target, context, summed = (vectors.using(name).vectors for name in ("target", "context", "sum"))
    assert target.any() and context.any() and not np.allclose(target, context)
    np.testing.assert_array_equal(summed, target + context)


@pytest.mark.parametrize("restrict", [3000, 300_000])
def test_scores_agree_with_gensims_scorer(ours, gensims, tmp_path, restrict):
    random, questions, ratings = np.random.default_rng(0), [": first"], ["# a comment"]
    for number in range(600):
        a, b, c = random.choice(WORDS, 3, replace=False)
        answer = "unknown" if number % 50 == 0 else ours.analogy(a, b, c)[number % 2][0].upper()
        questions.append(f"{a} {b} {c} {answer}" + "\n: second" * (number == 300))
        ratings.append(f"{a}\t{answer}\t{random.integers(5)}")
    (tmp_path / "questions.txt").write_text("\n".join(questions), "utf-8")
    (tmp_path / "ratings.tsv").write_text("\n".join(ratings), "utf-8")

    accuracy, sections = gensims.evaluate_word_analogies(str(tmp_path / "questions.txt"), restrict)
    report = knb.evaluate_analogies(ours, tmp_path / "questions.txt", restrict)
    assert 0.3 < report["accuracy"] == accuracy < 0.9
    assert [s["scored"] for s in report["sections"]] == [len(s["correct"] + s["incorrect"]) for s in sections[:2]]
    pearson, spearman, unknown = gensims.evaluate_word_pairs(str(tmp_path / "ratings.tsv"), restrict_vocab=restrict)
    report = knb.evaluate_similarities(ours, tmp_path / "ratings.tsv", restrict)
    found = report["pearson"], report["spearman"], report["coverage"]
    assert found == pytest.approx((pearson[0], spearman[0], 1 - unknown / 100), abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "Word 1,Word 2,Human\r\nw1,w2,1.5\r\n,,\r\nw3,w4,7\r\nw5,w6,3.25",
        '\ufeffRatings\nfirst;second;score\nw1;w2;1,5\n"w3";"w4";7\nw5; w6 ;3,25\n',
        "0,w1,w2,１．５\n1,w3,w4,7\n2,w5,w6,3.25\n",
        "1.5\tw1\tw2\n7\tw3\tw4\n3.25\tw5\tw6\n",
        "w1 w2 N 1.5 9\nw3 w4 N 7 0\nw5 w6 V 3.25 4\n",
    ],
)
def test_ratings_read_the_same_however_they_were_saved(ours, tmp_path, text):
    (tmp_path / "ratings").write_bytes(text.encode())
    cosines = [ours.similarity(f"w{n}", f"w{n + 1}") for n in (1, 3, 5)]
    expected = np.corrcoef(cosines, [1.5, 7, 3.25])[0, 1]
    assert knb.evaluate_similarities(ours, tmp_path / "ratings")["pearson"] == pytest.approx(expected, abs=1e-5)
