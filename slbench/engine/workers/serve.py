"""The main loop of a worker process. It reads tasks from its parent, and ends when the parent does."""

import gc
import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from slbench.cache import Absent, Cache
from slbench.engine.tasks import LOADING_SECONDS, Failure, Mismatch, Phase
from slbench.errors import DiskError, InputError, one_line


def serve() -> None:
    # The pipes move out of the way, so that what a plugin prints goes to stderr and can't garble them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):  # a child that held the pipe open would hide this process's end
        os.register_at_fork(after_in_child=lambda: os.dup2(0, replies.fileno()))
    with suppress(OSError):  # when memory runs out, Linux is to end a worker and not the run
        Path("/proc/self/oom_score_adj").write_text("1000")
    if not (sys.warnoptions or os.environ.get("SLBENCH_DEBUG")):
        warnings.simplefilter("ignore")  # each would be repeated for a hundred fits
    # Libraries make millions of lasting objects as they are imported, and collecting those is wasted time.
    gc.set_threshold(50_000, 10, 100)

    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()

    def reply(message: Any) -> None:
        pickle.dump(message, replies)
        replies.flush()

    caches: dict[Path, Cache] = {}
    while True:
        request = waiting.get()
        phase = Phase("representation", LOADING_SECONDS)

        def announce(next_phase: Phase) -> None:
            nonlocal phase
            phase = next_phase
            reply(phase)

        try:
            task, folder = pickle.loads(request)
            task.run(caches.setdefault(folder, Cache(folder)), announce)
            reply(None)
        except (Absent, DiskError, Mismatch) as error:
            reply(error)
        except (Exception, SystemExit) as error:
            if os.environ.get("SLBENCH_DEBUG"):
                sys.excepthook(type(error), error, error.__traceback__)
            message = "ran out of memory" if isinstance(error, MemoryError) else one_line(error)
            reply(Failure(phase.blame, message, refused=isinstance(error, InputError)))


def _listen(requests: BinaryIO, waiting: "queue.SimpleQueue[bytes]") -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            waiting.put(pickle.load(requests))
    if hasattr(os, "killpg"):  # with whatever processes a plugin has started
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)
