"""The usual PyTorch language model: torch_peer.py FOLDER GOAL. It trains until the test perplexity reaches the goal.

Two tied LSTM layers of 200, full softmax, SGD at 20, dropout 0.2, 20 lanes of 35 steps, gradients clipped at 0.25.
"""

import json
import math
import sys
import time
from pathlib import Path

import torch
from torch import nn

folder, goal = Path(sys.argv[1]), float(sys.argv[2])
ids: dict[str, int] = {}
torch.manual_seed(0)


def lanes(name: str, count: int) -> torch.Tensor:
    words = (folder / f"{name}.txt").read_text("utf-8").replace("\n", " </s> ").split()
    stream = torch.tensor([ids.setdefault(word, len(ids)) for word in words])
    return stream[: len(stream) // count * count].view(count, -1).T.contiguous()


train, test = lanes("train", 20), lanes("test", 10)
table, lstm, drop, output = (
    nn.Embedding(len(ids), 200),
    nn.LSTM(200, 200, 2, dropout=0.2),
    nn.Dropout(0.2),
    nn.Linear(200, len(ids)),
)
output.weight = nn.init.uniform_(table.weight, -0.1, 0.1)
model = nn.ModuleList([table, lstm, drop, output])
optimizer = torch.optim.SGD(model.parameters(), 20)


def perplexity(text: torch.Tensor, learn: bool) -> float:
    model.train(learn)
    state, total = None, 0.0
    for start in range(0, len(text) - 1, 35):
        words = text[start : start + 36]
        with torch.set_grad_enabled(learn):
            hidden, state = lstm(drop(table(words[:-1])), state)
            loss = nn.functional.cross_entropy(output(drop(hidden)).flatten(0, 1), words[1:].flatten())
        if learn:
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.25)
            optimizer.step()
        state, total = tuple(part.detach() for part in state), total + loss.item() * (len(words) - 1)
    return math.exp(total / (len(text) - 1))


seconds = 0.0
for epoch in range(1, 41):
    began = time.perf_counter()
    perplexity(train, learn=True)
    seconds += time.perf_counter() - began
    reached = perplexity(test, learn=False)
    print(json.dumps({"epochs": epoch, "train_seconds": seconds, "perplexity": reached}), flush=True)
    if reached <= goal:
        break
