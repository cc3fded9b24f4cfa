"""Reading and verifying many bundles on every core."""

import operator
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from slbench.engine.workers import machine

T = TypeVar("T")

LEAST_EACH = 30  # fewer bundles than this don't repay a process's imports


def spread(calls: Sequence[Callable[[], T]]) -> Generator[T, None, None]:
    """The results in order. The calls must pickle. Closing the generator ends its processes."""
    workers = len(calls) // LEAST_EACH
    if workers < 2 or (workers := min(workers, machine.cores())) < 2:
        yield from map(operator.call, calls)
        return
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        workers, initializer=_follow, initargs=(os.getpid(),), env=machine.ONE_THREAD
    )
    try:
        yield from executor.map(operator.call, calls, chunksize=5)
    finally:
        executor.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it does."""
    import psutil

    def wait() -> None:
        psutil.Process(parent).wait()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
