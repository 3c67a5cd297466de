"""Sharing work among processes, for jobs that spend much of their time in Python itself."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from keras_nlp_basics.errors import Error
from keras_nlp_basics.threads import share_cores

# A forked worker starts at once, with the model in place. Any other kind would run the user's script again, unless that
# has a `__main__` guard. Only on Linux is a fork safe for the system's own libraries.
_WORKERS = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")

# These two are set in workers alone.
_function: Any = None
_cancelled: Any = None


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], processes: int
) -> list[Result]:
    """`map` on several processes. The first failure stops them all, and none outlives this process.

    Args:
        function: What to apply to each item. Each process gets it once. It should often call `stop_if_cancelled`.
        items: The items.
        processes: The most processes to use. With one, or one item, this process does the work.

    Returns:
        The results, in the order of the items.

    Raises:
        Error: If a worker was killed.
    """
    processes = min(processes, len(items))
    if processes < 2:
        return list(map(function, items))
    cancelled = _WORKERS.RawValue("b", False)  # A killed worker could leave an event's lock held.
    pool = ProcessPoolExecutor(
        processes, _WORKERS, initializer=_start_worker, initargs=(function, cancelled, processes)
    )
    try:
        futures = [pool.submit(_apply, item) for item in items]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    except BrokenProcessPool:
        raise Error("a worker process was killed, perhaps for lack of memory. Run again to go on.") from None
    finally:
        cancelled.value = True
        pool.shutdown(cancel_futures=True)


def stop_if_cancelled() -> None:
    """Unwind a worker whose result is no longer wanted. Outside a worker, this does nothing.

    Raises:
        CancelledError: If another worker has failed, or the user has interrupted the work.
    """
    if _cancelled is not None and _cancelled.value:
        raise CancelledError


def _start_worker(function: Callable[[Any], Any], cancelled: Any, processes: int) -> None:
    global _function, _cancelled
    _function = function
    _cancelled = cancelled
    share_cores(processes)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent deals with it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _apply(item: Any) -> Any:
    stop_if_cancelled()
    return _function(item)
