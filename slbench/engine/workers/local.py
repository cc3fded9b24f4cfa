"""A single-threaded worker process, replaced after a crash or a time-out so that no other task pays for it."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Protocol, cast

import cloudpickle

from slbench.cache import Cache
from slbench.engine.tasks import LOADING_SECONDS, Failure, Phase, Task
from slbench.engine.workers.machine import ONE_THREAD

# glibc would hand every large temporary array back to the kernel and fault it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
# A new interpreter that never imports the user's script, which therefore needs no `__main__` guard.
_START = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from slbench.engine.workers.serve import serve; serve()"
)
# There, torch's and XGBoost's copies of OpenMP can crash a process that loads both.
_ONE_LIBRARY_EACH = sys.platform == "darwin"


class Slot(Protocol):
    """Somewhere that runs one task at a time, and leaves its result in the run's cache."""

    def run(self, task: Task) -> None: ...

    def close(self) -> None: ...


class Worker:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._process: subprocess.Popen[bytes] | None = None
        self._library: object = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, task: Task) -> None:
        """Raises the task's `Failure`, if it has one."""
        request = cloudpickle.dumps((task, self.cache.folder))
        if _ONE_LIBRARY_EACH and self._library != task.targets[-1].source:
            self._library = task.targets[-1].source
            self._stop()
        process = self._started()
        requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        phase, late = Phase("representation", LOADING_SECONDS), threading.Event()

        def end() -> None:
            late.set()
            _kill(process)

        try:
            pickle.dump(request, requests)
            requests.flush()
            while True:
                timer = threading.Timer(min(phase.limit, threading.TIMEOUT_MAX), end)
                timer.daemon = True
                timer.start()
                try:
                    message = pickle.load(replies)
                finally:
                    timer.cancel()
                if not isinstance(message, Phase):
                    break
                phase = message
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            code = process.wait()
            self._stop()
            cause = f"passed the time limit of {phase.limit:g} s" if late.is_set() else _crash(code)
            raise Failure(phase.blame, cause) from None
        if late.is_set():
            self._stop()
        if message is not None:
            raise message

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _started(self) -> "subprocess.Popen[bytes]":
        if self._process and self._process.poll() is not None:  # it died while idle, through no task's fault
            self._stop()
        with self._lock:
            if self._closed:
                raise Failure("representation", "was stopped")
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, json.dumps(list(map(str, sys.path)))],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,
                    env={"PYTHONHASHSEED": "0", **_KEEP_MEMORY, **os.environ, **ONE_THREAD},
                )
            return self._process

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            _kill(process)
            with suppress(OSError), process:  # closes the pipes and waits
                pass


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """The worker, and whatever processes a plugin has started in it."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


def _crash(code: int) -> str:
    if code >= 0:
        return f"ended its worker with exit code {code}"
    name = signal.Signals(-code).name
    return "was killed, most likely for lack of memory" if name == "SIGKILL" else f"crashed ({name})"
