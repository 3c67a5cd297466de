"""Running many requests in one call of the model."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from keras_nlp_basics.server.protocol import RefusalError, Row

_TEXTS_A_CALL, _BYTES_A_CALL = 128, 1 << 15


@dataclass(eq=False)
class _Request:
    run: Callable[[list[bytes]], list[Row]]
    key: Hashable  # Requests with the same key can share a call.
    texts: list[bytes]
    answer: "asyncio.Future[list[Row]]"
    rows: list[Row] = field(default_factory=list)


class Batcher:
    """Whatever arrives during one call goes in the next, so a lone request never waits for company.

    A large request goes a slice at a time, and rejoins the end of the queue after each.
    """

    def __init__(self, depth: int) -> None:
        self._depth, self._open = depth, 0
        self._queue: deque[_Request] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, run: Callable[[list[bytes]], list[Row]], key: Hashable, texts: list[bytes]) -> list[Row]:
        if self._open >= self._depth:
            raise RefusalError(503, f"{self._depth} requests are waiting already. Try again shortly.")
        self._queue.append(request := _Request(run, key, texts, asyncio.get_running_loop().create_future()))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self._open += 1
        try:
            return await request.answer
        finally:
            self._open -= 1

    async def _work(self) -> None:
        while self._queue:
            batch = self._next_batch()
            for (request, _), result in zip(batch, await asyncio.to_thread(_run, batch), strict=True):
                if request.answer.done():  # It was cancelled.
                    continue
                if isinstance(result, Exception):
                    request.answer.set_exception(result)
                    continue
                request.rows += result
                if len(request.rows) == len(request.texts):
                    request.answer.set_result(request.rows)
                else:
                    self._queue.append(request)

    def _next_batch(self) -> list[tuple[_Request, list[bytes]]]:
        batch, key, count, size = [], self._queue[0].key, 0, 0
        passed: deque[_Request] = deque()
        while self._queue and count < _TEXTS_A_CALL and size < _BYTES_A_CALL:
            request, texts = self._queue.popleft(), []
            for text in request.texts[len(request.rows) :][: _TEXTS_A_CALL - count] if request.key == key else ():
                if count and size + len(text) > _BYTES_A_CALL:
                    break
                texts.append(text)
                count, size = count + 1, size + len(text)
            batch.append((request, texts)) if texts else passed.append(request)
        self._queue.extendleft(reversed(passed))
        return batch


def _run(batch: list[tuple[_Request, list[bytes]]]) -> list[Any]:
    """Each request's rows, or its error. After a failure they go one by one, so that only the guilty one fails."""
    try:
        rows = iter(batch[0][0].run([text for _, texts in batch for text in texts]))
    except Exception as error:
        if len(batch) == 1:
            return [RefusalError(500, f"The model failed: {' '.join(str(error).split())[:200]}")]
        return [result for alone in batch for result in _run([alone])]
    return [[next(rows) for _ in texts] for _, texts in batch]
