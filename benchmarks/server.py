"""`knb serve` on the loopback, beside fastText and KenLM behind Starlette. The load comes from `wrk`."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil
from corpora import corpus, labelled, write_lines
from downloads import kenlm
from harness import KNB, PEERS, Result, alternate, median, ratio, scratch, timed
from peers import spaced

import keras_nlp_basics as knb

PREDICT = "/v1/models/model:predict"
SECONDS = 2  # of each run of `wrk`
TEXTS_IN_BULK = 16
WRK_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("POST", nil, nil, body) end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"per_second": %f, "p50": %f, "p99": %f, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
"""


@contextmanager
def started(*command: object) -> Iterator[tuple[int, psutil.Process]]:
    """Run a server, and yield its port and its process."""
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(found for line in process.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))
            yield int(port[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


def load(port: int, requests: list[list[str]], clients: int, signature: str = "") -> Result:
    """Send each request once. A client sends the next when its last is answered. Any error ends the run."""
    bodies = iter([json.dumps({"instances": texts, "signature_name": signature}).encode() for texts in requests])

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in bodies:
            head = f"POST {PREDICT} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write(head.encode() + body)
            reply = await reader.readuntil(b"\r\n\r\n")
            reply += await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
            if not reply.startswith(b"HTTP/1.1 200") or b'{"predictions"' not in reply:
                sys.exit(f"the server answered {reply[:400]!r}")
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    began = time.perf_counter()
    asyncio.run(together())
    return {"seconds": time.perf_counter() - began}


def wrk(port: int, texts: list[str], texts_a_request: int, clients: int, seconds: int = SECONDS) -> Result:
    """Send the texts round and round. `seconds` in the result is the time for 1,000 requests."""
    folder = scratch()
    batches = (texts[start : start + texts_a_request] for start in range(0, len(texts), texts_a_request))
    bodies = write_lines(folder / "bodies.jsonl", (json.dumps({"instances": batch}) for batch in batches))
    script = write_lines(folder / "load.lua", [WRK_SCRIPT])
    url = f"http://127.0.0.1:{port}{PREDICT}"
    found = timed(["wrk", "-t1", f"-c{clients}", f"-d{seconds}s", "-s", script, url, "--", bodies])
    if found["errors"]:
        sys.exit(f"{found['errors']} requests failed")
    return found | {"seconds": 1000 / found["per_second"]}


def train(folder: Path) -> None:
    """Our models of `imdb`, and the peers'."""
    texts, labels = labelled("imdb", "train")
    plain = write_lines(folder / "spaced.txt", spaced(texts))
    with_labels = write_lines(folder / "labelled.txt", map("__label__{} {}".format, labels, spaced(texts), strict=True))
    for kind in "logistic", "ngram":
        timed([*KNB, "train", kind, corpus("imdb") / "train.csv", "--out", folder / kind])
    timed([*KNB, "train", "logistic", "sample:polarity", "--out", folder / "small"])
    timed([*KNB, "train", "rnn", "sample:polarity", "--epochs=1", "--out", folder / "rnn"])
    timed([*PEERS, "job", "train_classifier", with_labels, folder / "predict"])
    timed([kenlm("lmplz"), "-o5", "-S1G", "--text", plain, "--arpa", folder / "score.arpa"])
    timed([kenlm("build_binary"), folder / "score.arpa", folder / "score"])


def serving(model: Path) -> list[object]:
    return [*KNB, "serve", model, "--port=0", "--name=model"]


def compare(folder: Path, rounds: int) -> None:
    sentences = list(knb.read_texts("sample:polarity"))
    reviews = labelled("imdb", "test")[0]
    loads = {"one client": (sentences, 1, 1), "32 clients": (sentences, 1, 32), "bulk": (reviews, TEXTS_IN_BULK, 4)}
    for kind, query in ("logistic", "predict"), ("ngram", "score"):
        with (
            started(*serving(folder / kind)) as (port, _),
            started(*PEERS, "serve", query, folder / query) as (peer_port, _),
        ):
            for name, (texts, *shape) in loads.items():
                ours = partial(wrk, port, texts, *shape)
                results = alternate(rounds, ours=ours, peer=partial(wrk, peer_port, spaced(texts), *shape))
                figures = "{:,.0f} requests a second, p50 {:.2f} ms, p99 {:.2f} ms".format(
                    *(median(results["ours"], key) for key in ("per_second", "p50", "p99"))
                )
                print(f"{kind}, {name}: {ratio(results['peer'], results['ours'], 'seconds')}; {figures}", flush=True)


def footprint(folder: Path) -> None:
    """A small classifier's start-up, and whether its memory grows under load."""
    sentences = list(knb.read_texts("sample:polarity"))
    began = time.perf_counter()
    with started(*serving(folder / "small")) as (port, process):
        load(port, [sentences[:1]], 1)
        print(f"first answer after {time.perf_counter() - began:.2f} s")
        for _ in range(3):
            requests = wrk(port, sentences, 1, 32)["per_second"] * SECONDS
            print(f"after {requests:,.0f} more requests: {process.memory_info().rss / 1e6:.0f} MB")


def long_texts(folder: Path) -> None:
    """A text four times as long should take four times as long."""
    for model in folder / "rnn", folder / "rnn" / "serving":
        with started(*serving(model)) as (port, _):
            for tokens in 4000, 16_000:
                seconds = load(port, [["the film " * (tokens // 2)]], 1)["seconds"]
                print(f"{model.relative_to(folder)}, one line of {tokens:,} tokens: {seconds:.2f} s")


def server(rounds: int) -> None:
    folder = scratch()
    train(folder)
    compare(folder, rounds)
    footprint(folder)
    long_texts(folder)
