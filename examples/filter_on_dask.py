"""Filter a sharded JSON Lines corpus by perplexity: filter_on_dask.py MODEL 'shards/*.jsonl' OUT MAX_PERPLEXITY."""

import json
import sys
from itertools import compress

import dask.bag
from dask.distributed import Client

import keras_nlp_basics as knb


def keep(lines, model, limit):
    lines = [line for line in lines if line.strip()]
    return list(compress(lines, knb.select(model, [json.loads(line)["text"] for line in lines], max_perplexity=limit)))


if __name__ == "__main__":
    directory, shards, out, limit = sys.argv[1:]
    # Give Client a scheduler's address to use a cluster. Its workers must see the model at the same path.
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        kept = dask.bag.read_text(shards, encoding="utf-8").map_partitions(keep, knb.load(directory), float(limit))
        kept.map(str.rstrip).to_textfiles(f"{out}/*.jsonl", encoding="utf-8", last_endline=True)
