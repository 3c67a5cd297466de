"""The server over HTTP: the protocol, its limits, clients that misbehave by accident, and stopping."""

import asyncio
import base64
import gzip
import itertools
import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import Server, eventually

import keras_nlp_basics as knb
from keras_nlp_basics.config.serving import ServingConfig
from keras_nlp_basics.server import batching
from keras_nlp_basics.server.batching import Batcher
from keras_nlp_basics.server.protocol import RefusalError, parse_prediction, prediction_reply, to_json
from keras_nlp_basics.server.signatures import STRING, Signature, Tensor
from keras_nlp_basics.server.versions import Versions

PREDICT = "/v1/models/topics:predict"
TEXT = {"text": Tensor(STRING, (-1,))}
WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
from keras_nlp_basics.cli.main import main
sys.exit(main())
"""


def classifier(prefix=""):
    rows = [("cat dog", "animal"), ("red café", "colour"), ("one two", "number")] * 20
    return knb.train_classifier([(text, prefix + label) for text, label in rows], ngrams=1, verbose=False)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "topics"
    model = classifier()
    model.save(folder)
    limits = "--max-body=5000", "--max-batch=300", "--max-text=99", "--timeout=2"
    with Server(folder, *limits, program=("-c", WITHOUT_TENSORFLOW)) as server:
        yield server, model


def test_status_metadata_and_health(served):
    server, _ = served
    assert server.url.startswith("http://127.0.0.1:")
    status = {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    for path in "/v1/models/topics", "/v1/models/topics/versions/1", "/v1/models/topics/versions/00000001":
        assert server.ask(path) == (200, {"model_version_status": [status]})
    metadata = server.ask("/v1/models/topics/metadata")[1]
    assert metadata["model_spec"] == {"name": "topics", "signature_name": "", "version": "1"}
    text = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]["inputs"]["text"]
    assert (text["dtype"], text["tensor_shape"]["dim"]) == ("DT_STRING", [{"size": "-1", "name": ""}])
    assert server.ask("/health")[1]["status"] == "ok"
    assert server.ask("/health", Host="elsewhere.test")[0] == 400
    assert server.ask("/health", Host="LocalHost:80")[0] == server.ask("/health", Host="[::1]:80")[0] == 200


def test_rows_and_columns_in_every_spelling(served):
    server, model = served
    texts = ["cat", "café"]
    encoded = [{"b64": base64.b64encode(text.encode()).decode()} for text in texts]
    for instances in texts, encoded, [{"text": each} for each in encoded]:
        found = server.ask(PREDICT, {"instances": instances})[1]["predictions"]
        assert [row["label"] for row in found] == model.predict(texts)
    for inputs in texts, {"text": encoded}, {"text": texts, "id": [7, 8]}:
        found = server.ask(PREDICT, {"inputs": inputs, "signature_name": "serving_default"})[1]["outputs"]
        np.testing.assert_allclose(found["probabilities"], -np.sort(-model.probabilities(texts)), atol=1e-6)
    (alone,) = server.ask(PREDICT, {"instances": texts[1:]})[1]["predictions"]
    assert alone["labels"] == found["labels"][1]
    assert alone["probabilities"] == pytest.approx(found["probabilities"][1], abs=1e-6)
    many = ["one", "cat", "red"] * 100
    assert server.ask(PREDICT, {"inputs": many})[1]["outputs"]["label"] == model.predict(many)


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("other:predict", {"instances": ["a"]}, 404, "Servable not found for request: Latest(other)"),
        ("topics/versions/2", None, 404, "Specific(topics, 2)"),
        ("topics:predict", None, 400, "Malformed request"),
        ("topics:predict", b"{", 400, "JSON Parse error"),
        ("topics:predict", {"instances": ["a"], "inputs": ["a"]}, 400, "exactly one"),
        ("topics:predict", {"instances": ["a"], "signature_name": "x"}, 400, "not found"),
        ("topics:predict", {"instances": [1]}, 400, "expected type"),
        ("topics:predict", {"instances": [{"b64": "/w=="}]}, 400, "UTF-8"),
        ("topics:predict", b'{"instances": ["\\ud83d"]}', 400, "JSON Parse error"),
        ("topics:predict", {"instances": [{"text": "a", "id": 7}]}, 400, "keys must be equal to"),
        ("topics:predict", {"inputs": {"id": ["a"]}}, 400, "Missing named input: text"),
        ("topics:predict", {"instances": ["é" * 50]}, 413, "limit is 99"),
        ("topics:predict", {"instances": ["a"] * 301}, 413, "limit is 300"),
        ("topics:predict", {"instances": ["a" * 100]}, 413, "limit is 99"),
        ("topics:predict", b" " * 5001, 413, "limit of 5000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_have_the_protocols_shape(served, path, body, status, message):
    code, reply = served[0].ask("/v1/models/" + path, body)
    assert (code, list(reply)) == (status, ["error"]) and message in reply["error"]


def test_a_gzip_body_is_read_and_held_to_the_limit(served):
    server, _ = served
    body = b'{"instances": ["cat"]}'
    assert server.ask(PREDICT, gzip.compress(body), Content_Encoding="gzip") == server.ask(PREDICT, body)
    assert server.ask(PREDICT, gzip.compress(body + b" " * 5000), Content_Encoding="gzip")[0] == 413
    assert server.ask(PREDICT, gzip.compress(body)[:-9], Content_Encoding="gzip")[0] == 400
    assert server.ask(PREDICT, body, Content_Encoding="br")[0] == 415


def test_half_sent_requests_are_timed_out_and_a_busy_connection_is_not(served):
    server, _ = served
    head = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 22\r\n\r\n".encode()
    whole = head + b'{"instances": ["cat"]}'
    halves = {"nothing": b"", "head": head[:30], "body": whole[:-5], "second": whole + head[:30]}
    sockets = {name: server.socket() for name in halves}
    for name, sent in halves.items():
        sockets[name].sendall(sent)
    with closing(server.connection()) as busy:
        for _ in range(15):
            busy.request("GET", "/health")
            assert json.load(busy.getresponse())["status"] == "ok"
            time.sleep(0.2)
    heard = {}
    for name, each in sockets.items():
        with each, each.makefile("rb") as stream:
            heard[name] = stream.read()  # It returns only once the server has closed the connection.
    assert heard["nothing"] == heard["head"] == b""
    assert heard["body"].startswith(b"HTTP/1.1 408") and heard["second"].startswith(b"HTTP/1.1 200")


def test_pipelined_requests_an_interim_answer_and_a_head_request_come_whole_and_in_order(served):
    head = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 22\r\n".encode()
    with served[0].socket() as client, client.makefile("rb") as stream:
        client.sendall(head + b"Expect: 100-continue\r\n\r\n")
        assert stream.readline() == b"HTTP/1.1 100 Continue\r\n"
        client.sendall(b'{"instances": ["cat"]}HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n')
        client.sendall(head + b'Connection: close\r\n\r\n{"instances": ["red"]}')
        _, first, page, last = stream.read().split(b"HTTP/1.1 200 OK")
    assert page.endswith(b"\r\n\r\n") and b"text/html" in page
    replies = [json.loads(reply.partition(b"\r\n\r\n")[2]) for reply in (first, last)]
    assert [reply["predictions"][0]["label"] for reply in replies] == ["animal", "colour"]


KEYS = st.sampled_from(["instances", "inputs", "signature_name", "text", "b64"])
JSON = st.recursive(
    st.none() | st.floats() | st.text(st.characters()), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)
BODIES = st.dictionaries(KEYS, JSON).map(lambda body: json.dumps(body).encode()) | st.binary() | st.just(b"[" * 9999)


@given(BODIES, st.booleans())
def test_any_body_is_understood_or_refused(body, independent):
    signatures = {"serving_default": Signature(TEXT, {}, list, independent)}
    try:
        instances = parse_prediction(body, signatures, ServingConfig()).instances
    except RefusalError as refusal:
        assert refusal.status == 400
    else:
        assert instances and all(isinstance(instance, str if independent else tuple) for instance in instances)


def test_one_long_text_among_many_is_refused_only_where_the_reply_grows_with_it():
    body = json.dumps({"instances": ["a" * 90, *["a"] * 10]}).encode()

    def parse(output):
        signature = Signature(TEXT, {output: Tensor(STRING, (-1, -1))}, list)
        return parse_prediction(body, {"serving_default": signature}, ServingConfig(max_body=500))

    assert len(parse("predicted").instances) == 11
    with pytest.raises(RefusalError, match="Padded"):
        parse("surprisal")


def test_a_lone_output_loses_its_name_and_infinity_is_bare():
    signatures = {"serving_default": Signature(TEXT, {"value": Tensor("DT_DOUBLE", (-1,))}, list)}
    prediction = parse_prediction(b'{"inputs": ["a", "b"]}', signatures, ServingConfig())
    reply = prediction_reply(prediction, [{"value": 0.5}, {"value": -np.inf}])
    assert to_json(reply) == b'{"outputs": [0.5, -Infinity]}'


def crowd(requests, depth=100):
    """Queue triples of a signature, its instances and whether their client has left; return what each gets."""

    async def ask(batcher, request):
        return await batcher.answer(*request)

    async def together():
        with closing(Batcher(depth, threads=1)) as batcher:
            return await asyncio.gather(*(ask(batcher, request) for request in requests), return_exceptions=True)

    return asyncio.run(together())


def inverses(calls, independent=True):
    def run(texts):
        calls.append(texts)
        return [{"inverse": 1 / int(text)} for text in texts]

    return Signature(TEXT, {}, run, independent)


def stays():
    return False


def test_a_bad_or_huge_request_neither_fails_nor_starves_the_others():
    calls = []
    usual = inverses(calls)
    requests = [(usual, texts, stays) for texts in (["1"] * 1000, ["2"], ["0"], ["4", "8"])]
    huge, good, bad, pair, other, late = crowd([*requests, (inverses(calls), ["5"], stays), (usual, ["6"], stays)], 5)
    assert huge == [{"inverse": 1}] * 1000
    assert (good, pair, other) == ([{"inverse": 0.5}], [{"inverse": 0.25}, {"inverse": 0.125}], [{"inverse": 0.2}])
    assert (bad.status, late.status) == (500, 503)
    assert calls[1][:4] == ["2", "0", "4", "8"] and ["5"] in calls[:8]


def test_a_client_that_has_left_gets_no_more_calls_and_no_place_in_the_queue():
    calls = []
    signature = inverses(calls)
    requests = [(["1"] * 1000, lambda: bool(calls)), (["2"], lambda: True), (["4"], stays)]
    midway, early, stayed = crowd([(signature, *request) for request in requests], depth=2)
    assert (midway.status, early.status, stayed) == (400, 400, [{"inverse": 0.25}])
    assert calls[1:] == [["4"]] and len(calls[0]) < 1000


def test_a_lone_text_is_answered_and_refused_alike_once_the_model_is_known_to_be_quick():
    async def one_by_one():
        signature = inverses([])
        with closing(Batcher(1, threads=1)) as batcher:
            for number in range(1, 50):
                assert await batcher.answer(signature, [str(number)], stays) == [{"inverse": 1 / number}]
            with pytest.raises(RefusalError, match="The model failed"):
                await batcher.answer(signature, ["0"], stays)

    asyncio.run(one_by_one())


def test_a_brief_call_leaves_the_event_loop_only_if_a_request_is_waiting_in_either_queue(monkeypatch):
    half_milliseconds = (tick / 2000 for tick in itertools.count())
    monkeypatch.setattr(batching, "time", SimpleNamespace(perf_counter=half_milliseconds.__next__))
    may_finish = threading.Event()
    brief = Signature(TEXT, {}, lambda _: [{"on_loop": threading.current_thread() is threading.main_thread()}])
    slow = Signature(TEXT, {}, lambda _: [{"finished": may_finish.wait(10)}])

    async def in_turn():
        with closing(Batcher(9, threads=1)) as short, closing(Batcher(9, threads=1, beside=short)) as long:
            await short.answer(brief, ["timed"], stays)
            waiting = asyncio.create_task(long.answer(slow, ["long"], stays))
            assert await short.answer(brief, ["busy"], stays) == [{"on_loop": False}]
            may_finish.set()
            assert await waiting == [{"finished": True}]
            assert await short.answer(brief, ["alone"], stays) == [{"on_loop": True}]

    asyncio.run(in_turn())


@pytest.mark.parametrize("form", ["model", "model/serving"])
def test_a_multi_label_model_gives_its_predicted_set_beyond_the_top_ten(tmp_path, form):
    many = [f"label {number}" for number in range(12)]
    model = knb.train_classifier([("hot tea", many), ("cold soup", ["food"])] * 20, verbose=False)
    model.save(tmp_path / "model", export=True)
    signatures = Versions(tmp_path / form).current.signatures
    prediction = parse_prediction(b'{"inputs": ["hot tea", "cold soup"]}', signatures, ServingConfig())
    tea, soup = prediction_reply(prediction, prediction.signature.run(prediction.instances))["outputs"]["predicted"]
    assert (sorted(tea), soup) == (sorted(many), ["food"] + [""] * 11)


def test_requests_to_another_s_model_are_neither_joined_nor_sliced():
    calls = []
    signature = inverses(calls, independent=False)
    crowd([(signature, texts, stays) for texts in (["1"] * 1000, ["2"], ["4"])])
    assert calls == [["1"] * 1000, ["2"], ["4"]]


def test_retraining_drops_no_request_and_sigterm_lets_the_last_finish(tmp_path):
    classifier().save(tmp_path / "topics")
    with Server(tmp_path / "topics") as server, ThreadPoolExecutor(2) as pool:

        def until_new():
            seen = []

            def is_new():
                seen.append(server.ask(PREDICT, {"instances": ["cat"]})[1]["predictions"][0]["label"])
                return seen[-1] == "new animal"

            eventually(is_new)
            return list(dict.fromkeys(seen))

        clients = [pool.submit(until_new) for _ in range(2)]
        classifier("new ").save(tmp_path / "topics", overwrite=True)
        assert [client.result() for client in clients] == [["animal", "new animal"]] * 2
        body = b'{"instances": ["cat"]}'
        connection = server.connection()
        connection.request("POST", PREDICT, body[:5], {"Content-Length": len(body)})
        assert server.ask("/health")[1]["version"] == "2"
        server.process.send_signal(signal.SIGTERM)
        threading.Timer(0.5, connection.send, [body[5:]]).start()
        assert json.load(connection.getresponse())["predictions"][0]["label"] == "new animal"
        assert server.process.wait(30) == 0
