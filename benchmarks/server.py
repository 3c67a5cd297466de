"""`knb serve` against a handler without batching, on loopback; then a soak."""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from harness import KNB, PEERS, Result, alternate, median, ratio, timed

import keras_nlp_basics as knb


@contextmanager
def started(*command: object) -> Iterator[tuple[int, psutil.Process]]:
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(found for line in process.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))
            yield int(port[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


def load(port: int, requests: list[list[str]], clients: int, signature: str = "") -> Result:
    """Each client keeps its connection, and sends a request when its last is answered. Any error ends the run."""
    bodies = iter([json.dumps({"instances": texts, "signature_name": signature}).encode() for texts in requests])
    waits = []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in bodies:
            sent = time.perf_counter()
            head = f"POST /v1/models/model:predict HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write(head.encode() + body)
            reply = await reader.readuntil(b"\r\n\r\n")
            reply += await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
            waits.append(time.perf_counter() - sent)
            if not reply.startswith(b"HTTP/1.1 200") or b'{"predictions"' not in reply:
                sys.exit(f"the server answered {reply[:400]!r}")
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    began = time.perf_counter()
    asyncio.run(together())
    seconds, (p50, p99) = time.perf_counter() - began, np.percentile(waits, [50, 99]) * 1000
    return {"seconds": seconds, "per_second": len(requests) / seconds, "p50": p50, "p99": p99}


def server(rounds: int) -> None:
    requests = [[text] for text in knb.read_texts("sample:polarity")]
    with tempfile.TemporaryDirectory() as folder:
        timed([*KNB, "train", "logistic", "sample:polarity", "--out", model := Path(folder, "model")])
        with (
            started(*KNB, "serve", model, "--port=0") as (port, process),
            started(*PEERS, "serve", "saved_model", model / "serving/1") as (plain_port, _),
        ):
            runs = {
                name: partial(load, at, requests[:3000], 32) for name, at in [("ours", port), ("plain", plain_port)]
            }
            alternate(1, **runs)
            results = alternate(rounds, **runs)
            print("requests a second:", ratio(results["plain"], results["ours"], "seconds"))
            for name, found in results.items():
                print(name, *(f"{key} {median(found, key):.1f}" for key in ("per_second", "p50", "p99")))
            for _ in range(5):
                load(port, requests[:10_000] * 2, 32)
                print(f"after 20,000 more requests: {process.memory_info().rss / 1e6:.1f} MB")
