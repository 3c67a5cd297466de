import asyncio
import base64
import contextlib
import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_classifiers import rows

import keras_nlp_basics as knb
from keras_nlp_basics.config.serving import ServingConfig
from keras_nlp_basics.server.batching import Batcher
from keras_nlp_basics.server.protocol import RefusalError, parse_prediction, prediction_reply

MARKUP = "<img src=x onerror=document.title='run'>"


class Server:
    def __init__(self, *arguments):
        command = [sys.executable, "-m", "keras_nlp_basics", "serve", *map(str, arguments), "--port=0"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.url = next(line for line in self.process.stderr if "http://" in line).split()[-1]
        self.address = self.url.split("/")[2]

    def ask(self, path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=30)) as connection:
            body = body if isinstance(body, bytes | None) else json.dumps(body)
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            content = reply.read()
            return reply.status, json.loads(content) if "json" in reply.getheader("content-type") else content

    def close(self):
        self.process.kill()
        self.process.communicate()


def classifier(out, prefix=""):
    data = [(text, prefix + label.replace("007", MARKUP)) for text, label in rows(60)]
    return knb.train_classifier(data, out=out, overwrite=True, ngrams=1, verbose=False)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "topics"
    model = classifier(folder)
    with contextlib.closing(Server(folder, "--max-body=5000", "--max-batch=300", "--max-text=99")) as server:
        yield server, model


def test_status_metadata_and_health(served):
    server, _ = served
    assert server.url.startswith("http://127.0.0.1:")
    status = {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    for path in "/v1/models/topics", "/v1/models/topics/versions/1":
        assert server.ask(path) == (200, {"model_version_status": [status]})
    metadata = server.ask("/v1/models/topics/metadata")[1]
    assert metadata["model_spec"] == {"name": "topics", "signature_name": "", "version": "1"}
    text = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]["inputs"]["text"]
    assert (text["dtype"], text["tensor_shape"]["dim"]) == ("DT_STRING", [{"size": "-1", "name": ""}])
    assert server.ask("/health")[1]["status"] == "ok"
    assert server.ask("/health", Host="elsewhere.test")[0] == 400


def test_rows_and_columns_in_every_spelling(served):
    server, model = served
    texts, path = ["cat", "café"], "/v1/models/topics:predict"
    encoded = [{"b64": base64.b64encode(text.encode()).decode()} for text in texts]
    for instances in texts, encoded, [{"text": each} for each in encoded]:
        found = server.ask(path, {"instances": instances})[1]["predictions"]
        assert [row["label"] for row in found] == model.predict(texts)
    for inputs in texts, {"text": encoded}:
        found = server.ask(path, {"inputs": inputs, "signature_name": "serving_default"})[1]["outputs"]
        np.testing.assert_allclose(found["probabilities"], -np.sort(-model.probabilities(texts)), atol=1e-6)
    many = ["one", "cat", "red"] * 100
    assert server.ask(path, {"inputs": many})[1]["outputs"]["label"] == model.predict(many)
    assert prediction_reply([{"vector": [1]}, {"vector": [2]}], True) == {"predictions": [[1], [2]]}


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
        ("topics:predict", {"instances": ["a"] * 301}, 413, "limit is 300"),
        ("topics:predict", {"instances": ["a" * 100]}, 413, "limit is 99"),
        ("topics:predict", b" " * 5001, 413, "limit of 5000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_have_the_protocols_shape(served, path, body, status, message):
    code, reply = served[0].ask("/v1/models/" + path, body)
    assert (code, list(reply)) == (status, ["error"]) and message in reply["error"]


KEYS = st.sampled_from(["instances", "inputs", "signature_name", "text", "b64"])
JSON = st.recursive(
    st.none() | st.floats() | st.text(st.characters()), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)


@given(st.dictionaries(KEYS, JSON).map(lambda body: json.dumps(body).encode()) | st.binary() | st.just(b"[" * 9999))
def test_any_body_is_understood_or_refused(body):
    try:
        assert [text.decode() for text in parse_prediction(body, {"serving_default": "text"}, ServingConfig()).texts]
    except RefusalError as refusal:
        assert refusal.status == 400


def test_a_bad_or_huge_request_neither_fails_nor_starves_the_others():
    calls = []

    def run(texts):
        calls.append(texts)
        return [{"half": 1 / int(text)} for text in texts]

    async def crowd():
        batcher = Batcher(depth=5)
        requests = [b"1"] * 1000, [b"2"], [b"0"], [b"4", b"8"], [b"5"], [b"6"]
        asked = (batcher.answer(run, texts == [b"5"], texts) for texts in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    huge, good, bad, pair, other, late = asyncio.run(crowd())
    assert (huge, good, pair, other) == (
        [{"half": 1}] * 1000,
        [{"half": 0.5}],
        [{"half": 0.25}, {"half": 0.125}],
        [{"half": 0.2}],
    )
    assert (bad.status, late.status) == (500, 503)
    assert calls[1][:4] == [b"2", b"0", b"4", b"8"] and [b"5"] in calls[:8]


def test_retraining_drops_no_request_and_sigterm_lets_the_last_finish(tmp_path):
    classifier(tmp_path / "m")
    with contextlib.closing(Server(tmp_path / "m")) as server, ThreadPoolExecutor(2) as pool:
        deadline, path = time.monotonic() + 90, "/v1/models/m:predict"

        def until_new():
            seen = []
            while "new NA" not in seen[-1:] and time.monotonic() < deadline:
                seen.append(server.ask(path, {"instances": ["cat"]})[1]["predictions"][0]["label"])
                time.sleep(0.005)
            return list(dict.fromkeys(seen))

        clients = [pool.submit(until_new) for _ in range(2)]
        classifier(tmp_path / "m", "new ")
        assert [client.result() for client in clients] == [["NA", "new NA"]] * 2
        connection, body = http.client.HTTPConnection(server.address, timeout=30), b'{"instances": ["cat"]}'
        connection.request("POST", path, body[:5], {"Content-Length": len(body)})
        assert server.ask("/health")[1]["version"] == "2"
        server.process.send_signal(signal.SIGTERM)
        threading.Timer(0.5, connection.send, [body[5:]]).start()
        assert json.load(connection.getresponse())["predictions"][0]["label"] == "new NA"
        assert server.process.wait(30) == 0


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")
def test_the_page_shows_each_family_and_keeps_text_as_text(served, browser, trained, tmp_path):
    from selenium.webdriver.support.wait import WebDriverWait

    def shown(url, typed, expected):
        browser.get(url)
        browser.find_element("id", "text").send_keys(typed)
        WebDriverWait(browser, 20).until(lambda _: expected in browser.find_element("id", "answer").text)
        assert browser.title != "run" and not browser.find_elements("tag name", "img")

    shown(served[0].url, "red", MARKUP)
    knb.train_language_model([["a", MARKUP]] * 3, smoothing="none", out=tmp_path / "lm")
    with contextlib.closing(Server(tmp_path / "lm")) as counts, contextlib.closing(Server(trained)) as vectors:
        shown(counts.url, "a", "Infinity\nNext words\n" + MARKUP)
        shown(vectors.url, "Cat", "dog")


@pytest.fixture
def browser(tmp_path):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    quiet = "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"
    for flag in "--headless", f"--user-data-dir={tmp_path}/browser", *quiet, *["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver
