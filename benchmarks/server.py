"""`knb serve` against a handler without batching, on loopback; then a soak."""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from harness import KNB, Result, alternate, median, ratio, timed

import keras_nlp_basics as knb

CLIENTS, TEXTS = 32, knb.read_texts("sample:polarity")


@contextmanager
def started(*command: object) -> Iterator[tuple[int, psutil.Process]]:
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(found for line in process.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))
            yield int(port[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


async def load(port: int, requests: int) -> Result:
    """Each client keeps its connection, and sends a text when its last is answered."""
    numbers, waits, errors = iter(range(requests)), [], []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number in numbers:
            body, sent = json.dumps({"instances": [TEXTS[number % len(TEXTS)]]}).encode(), time.perf_counter()
            head = f"POST /v1/models/model:predict HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write(head.encode() + body)
            reply = await reader.readuntil(b"\r\n\r\n")
            reply += await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
            waits.append(time.perf_counter() - sent)
            errors.append(not reply.startswith(b"HTTP/1.1 200") or b"positive" not in reply)
        writer.close()

    began = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    seconds, (p50, p99) = time.perf_counter() - began, np.percentile(waits, [50, 99]) * 1000
    return {"seconds": seconds, "per_second": requests / seconds, "p50": p50, "p99": p99, "errors": sum(errors)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--soak", type=int, default=100_000, help="requests")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model, peer = Path(folder, "model"), Path(__file__).with_name("plain_server.py")
        timed([*KNB, "train", "logistic", "sample:polarity", "--out", model])
        with (
            started(*KNB, "serve", model, "--port=0") as (port, process),
            started(sys.executable, peer, model / "serving/1") as (plain_port, _),
        ):
            runs = {
                name: lambda at=at: asyncio.run(load(at, 3000)) for name, at in [("ours", port), ("plain", plain_port)]
            }
            alternate(1, **runs)
            results = alternate(arguments.rounds, **runs)
            print("requests a second:", ratio(results["plain"], results["ours"], "seconds"))
            for name, found in results.items():
                print(name, *(f"{key} {median(found, key):.1f}" for key in ("per_second", "p50", "p99", "errors")))
            for _ in range(5):
                errors = asyncio.run(load(port, arguments.soak // 5))["errors"]
                print(f"soak: {errors} errors, {process.memory_info().rss / 1e6:.1f} MB")
