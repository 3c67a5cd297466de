"""Streaming work through threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

from keras_nlp_basics.config.machine import available_cores

_sharing_processes = 1


def share_cores(processes: int) -> None:
    """Make this process start fewer threads by default.

    Args:
        processes: How many processes are working at once, this one among them.
    """
    global _sharing_processes
    _sharing_processes = processes


def usual_threads() -> int:
    """Count the threads that this process should use.

    Returns:
        One for each core that is its own.
    """
    return max(available_cores() // _sharing_processes, 1)


def map_ahead[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """`map` on several threads, with only a few items in memory. It pays where the function releases the GIL.

    Args:
        function: What to apply to each item.
        items: The items, which are taken as they are needed.
        threads: How many threads. By default, one for each core.

    Yields:
        The results, in the order of the items.
    """
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:  # Starting a thread would take longer than many a query.
        yield from map(function, first)
        return
    items = chain(iter(first), items)
    del first  # The list would keep those two items in memory to the end.
    threads = threads or usual_threads()
    if threads == 1 and _sharing_processes > 1:  # No core is free to work ahead on.
        yield from map(function, items)
        return
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
