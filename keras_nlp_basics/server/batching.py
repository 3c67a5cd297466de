"""Running many requests in one call of the model."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from keras_nlp_basics.server.protocol import RefusalError, summary
from keras_nlp_basics.server.signatures import Row, Signature

# A call's size is its characters, and a fixed charge for each text.
_SIZE_OF_A_TEXT = 128
_SIZE_OF_A_CALL = 1 << 15
# A call this short runs on the event loop: handing it to a thread and back would add a good part of its time.
_BRIEF_SECONDS = 0.0002
# So does one this short, if it keeps no other request waiting.
_BRIEF_SECONDS_ALONE = 0.001
# A call this short is not even queued: that would cost more than sharing it could save.
_INSTANT_SECONDS = 0.00005

_Outcome = list[Row] | RefusalError


class _Timing(NamedTuple):
    """How long a signature's last call took."""

    seconds: float
    size: float


_UNTIMED = _Timing(math.inf, 1)


@dataclass(eq=False, slots=True)
class _Request:
    signature: Signature
    instances: list[Any]
    client_has_left: Callable[[], bool]
    answer: asyncio.Future[list[Row]]
    rows: list[Row] = field(default_factory=list)  # for the instances that have been answered so far


@dataclass(slots=True)
class _Call:
    signature: Signature
    requests: list[_Request] = field(default_factory=list)
    slices: list[list[Any]] = field(default_factory=list)  # of each request's instances
    size: float = 0
    outcomes: list[_Outcome] = field(default_factory=list)
    seconds: float = 0

    def add(self, request: _Request) -> bool:
        """Take as many of a request's remaining instances as there is room for, and say whether there were any."""
        taken = []
        if self.signature.independent:
            for text in request.instances[len(request.rows) :]:
                if self.size and self.size + len(text) + _SIZE_OF_A_TEXT > _SIZE_OF_A_CALL:
                    break
                taken.append(text)
                self.size += len(text) + _SIZE_OF_A_TEXT
        else:
            taken = request.instances
            self.size = math.inf
        if taken:
            self.requests.append(request)
            self.slices.append(taken)
        return bool(taken)

    def run(self) -> None:
        began = time.perf_counter()
        self.outcomes = _outcomes(self.signature, self.slices)
        self.seconds = time.perf_counter() - began


def _outcomes(signature: Signature, slices: list[list[Any]]) -> list[_Outcome]:
    """Each slice's rows, or its error. After a failure they go one by one, so that only the guilty one fails."""
    try:
        rows = signature.run([instance for instances in slices for instance in instances])
    except Exception as error:
        if len(slices) > 1:
            return [outcome for instances in slices for outcome in _outcomes(signature, [instances])]
        return [error if isinstance(error, RefusalError) else RefusalError(500, f"The model failed: {summary(error)}")]
    outcomes: list[_Outcome] = []
    start = 0
    for instances in slices:
        outcomes.append(rows[start : start + len(instances)])
        start += len(instances)
    return outcomes


class Batcher:
    """A queue of requests. Those that wait together share a call, and a lone one never waits for company.

    A large request goes a slice at a time, and rejoins the end of the queue after each. One whose client has left
    gets no further call.

    Args:
        depth: The most requests that may wait.
        threads: The most calls that may run at once.
        beside: Another queue on the same event loop, whose requests a call must not keep waiting either.
    """

    def __init__(self, depth: int, threads: int, beside: Batcher | None = None) -> None:
        self._depth = depth
        self._threads = threads
        self._queue: deque[_Request] = deque()
        self._unanswered: set[_Request] = beside._unanswered if beside else set()
        self._running = 0
        self._is_scheduled = False
        self._timings: WeakKeyDictionary[Signature, _Timing] = WeakKeyDictionary()
        self._calls: SimpleQueue[tuple[_Call, asyncio.AbstractEventLoop] | None] = SimpleQueue()
        for _ in range(threads):
            # A call cannot be interrupted, and an executor's thread would keep the process alive until it ended.
            threading.Thread(target=self._work, daemon=True).start()

    async def answer(
        self, signature: Signature, instances: list[Any], client_has_left: Callable[[], bool]
    ) -> list[Row]:
        """Answer a request, in its turn.

        Args:
            signature: What to run.
            instances: What to run it on.
            client_has_left: Says whether nobody is waiting for the answer any more.

        Returns:
            A row for each instance.

        Raises:
            RefusalError: If the queue is full, the client has left or the model fails.
        """
        if signature.independent and len(instances) == 1:
            size = len(instances[0]) + _SIZE_OF_A_TEXT
            if self._expected_seconds(signature, size) < _INSTANT_SECONDS:
                return self._answer_at_once(signature, instances, size)
        if len(self._queue) >= self._depth:
            self._queue = deque(request for request in self._queue if _is_wanted(request))
        if len(self._queue) >= self._depth:
            raise RefusalError(503, f"{self._depth} requests are waiting already. Try again shortly.")
        loop = asyncio.get_running_loop()
        request = _Request(signature, instances, client_has_left, loop.create_future())
        self._queue.append(request)
        self._schedule(loop)
        self._unanswered.add(request)
        try:
            return await request.answer
        finally:
            self._unanswered.remove(request)

    def close(self) -> None:
        """Let the threads end, each after the call that it is in."""
        for _ in range(self._threads):
            self._calls.put(None)

    def _expected_seconds(self, signature: Signature, size: float) -> float:
        """A larger call takes longer in proportion. A smaller one may take as long, since much of it is fixed."""
        last = self._timings.get(signature, _UNTIMED)
        return last.seconds * max(size / last.size, 1)

    def _answer_at_once(self, signature: Signature, texts: list[str], size: int) -> list[Row]:
        began = time.perf_counter()
        (outcome,) = _outcomes(signature, [texts])
        self._timings[signature] = _Timing(time.perf_counter() - began, size)
        if isinstance(outcome, RefusalError):
            raise outcome
        return outcome

    def _schedule(self, loop: asyncio.AbstractEventLoop) -> None:
        """Start a call on the loop's next turn, by when the other requests that have arrived are in the queue."""
        if self._queue and self._running < self._threads and not self._is_scheduled:
            self._is_scheduled = True
            loop.call_soon(self._start_call, loop)

    def _start_call(self, loop: asyncio.AbstractEventLoop) -> None:
        self._is_scheduled = False
        call = self._next_call()
        if call is None:
            return
        self._running += 1
        brief = _BRIEF_SECONDS_ALONE if len(self._unanswered) == len(call.requests) else _BRIEF_SECONDS
        if call.size <= _SIZE_OF_A_CALL and self._expected_seconds(call.signature, call.size) < brief:
            call.run()
            self._finish_call(call, loop)
        else:
            self._calls.put((call, loop))
            self._schedule(loop)

    def _next_call(self) -> _Call | None:
        call = None
        passed_over = []
        while self._queue and (call is None or call.size < _SIZE_OF_A_CALL):
            request = self._queue.popleft()
            if not _is_wanted(request):
                continue
            call = call or _Call(request.signature)
            if request.signature is not call.signature or not call.add(request):
                passed_over.append(request)
        self._queue.extendleft(reversed(passed_over))
        return call

    def _work(self) -> None:
        while job := self._calls.get():
            call, loop = job
            call.run()
            with suppress(RuntimeError):  # The server has stopped, and closed its loop.
                loop.call_soon_threadsafe(self._finish_call, call, loop)
            del job, call  # An idle thread must not keep a replaced model in memory.

    def _finish_call(self, call: _Call, loop: asyncio.AbstractEventLoop) -> None:
        self._running -= 1
        self._timings[call.signature] = _Timing(call.seconds, call.size)
        for request, outcome in zip(call.requests, call.outcomes, strict=True):
            if request.answer.cancelled():
                continue
            if isinstance(outcome, RefusalError):
                request.answer.set_exception(outcome)
                continue
            request.rows += outcome
            if len(request.rows) == len(request.instances):
                request.answer.set_result(request.rows)
            else:
                self._queue.append(request)
        self._schedule(loop)


def _is_wanted(request: _Request) -> bool:
    """Whether anyone waits for a request's answer. If its client has left, this ends it."""
    if not request.answer.done() and request.client_has_left():
        request.answer.set_exception(RefusalError(400, "The client left."))
    return not request.answer.done()
