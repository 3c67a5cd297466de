"""Timing whole processes in turn, because a machine's speed drifts from minute to minute."""

import atexit
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Result = dict[str, Any]
KNB = [sys.executable, "-m", "keras_nlp_basics"]
PEERS = [sys.executable, Path(__file__).with_name("peers.py")]
THIS_CHECKOUT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "keras-nlp-basics-benchmarks").expanduser()


def timed(command: Sequence[Any], **options: Any) -> Result:
    """Run a command; return its wall time, its peak memory, its output, and its last line's keys if that is JSON."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    began = time.perf_counter()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(list(map(str, command)), env=environment, text=True, **options) as process:
        out = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    result = {"seconds": time.perf_counter() - began, "peak_gb": usage.ru_maxrss * 1024 / 1e9, "out": out}
    last = out.strip().rpartition("\n")[2]
    return result | (json.loads(last) if last.startswith('{"') else {})


def alternate(rounds: int, **contenders: Callable[[], Result]) -> dict[str, list[Result]]:
    results: dict[str, list[Result]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            results[name].append(run())
    return results


def median(results: list[Result], key: str) -> float:
    return statistics.median(result[key] for result in results)


def ratio(peer: list[Result], ours: list[Result], key: str) -> str:
    """The median over rounds of the peer's time over ours, with the range and the median times."""
    ratios = sorted(theirs[key] / mine[key] for theirs, mine in zip(peer, ours, strict=True))
    spread = f"{ratios[0]:.1f}-{ratios[-1]:.1f}; {median(peer, key):.2f} s against {median(ours, key):.2f} s"
    return f"{statistics.median(ratios):.1f}x ({spread})"


def scratch() -> Path:
    """An empty folder that lasts until the exit."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    return Path(folder)


def flags(options: dict[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
