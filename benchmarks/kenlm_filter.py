"""The peer of `knb filter`: a plain script with `kenlm`, and a process for each core.

Usage: kenlm_filter.py MODEL SHARDS OUT MAX_PERPLEXITY
"""

import json
import multiprocessing
import os
import sys
from compression import zstd
from pathlib import Path

import kenlm


def perplexity(text: str) -> float:
    log10_probability = 0.0
    tokens = 0
    for line in text.split("\n"):
        log10_probability += model.score(line)
        tokens += len(line.split()) + 1
    return 10 ** (-log10_probability / tokens)


def filter_shard(shard: Path) -> None:
    with zstd.open(shard, "rt", encoding="utf-8") as lines, zstd.open(out / shard.name, "wt", encoding="utf-8") as kept:
        for line in lines:
            if perplexity(json.loads(line)["text"]) <= max_perplexity:
                kept.write(line)


if __name__ == "__main__":
    model = kenlm.Model(sys.argv[1])  # The workers are forked, so they share it.
    out = Path(sys.argv[3])
    max_perplexity = float(sys.argv[4])
    out.mkdir()
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(filter_shard, sorted(Path(sys.argv[2]).iterdir()), chunksize=1)
