"""Single-threaded worker processes, replaced after a crash or a time-out: their queue, and their main loop."""

import gc
import heapq
import itertools
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, BinaryIO, Protocol, cast

import cloudpickle

from slbench.cache import Absent, Cache
from slbench.engine.tasks import LOADING_SECONDS, Failure, Mismatch, Phase, Task
from slbench.engine.workers.machine import ONE_THREAD
from slbench.errors import DiskError, InputError, one_line

# glibc would hand every large temporary array back to the kernel and fault it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
# A new interpreter that never imports the user's script, which therefore needs no `__main__` guard.
_START = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from slbench.engine.workers.local import serve; serve()"
)
# On macOS, torch's and XGBoost's copies of OpenMP can crash a process that loads both.
_ONE_LIBRARY_EACH = sys.platform == "darwin"


class Slot(Protocol):
    """Somewhere that runs one task at a time, and leaves its result in the run's cache."""

    def run(self, task: Task) -> None: ...

    def close(self) -> None: ...


@dataclass
class Owner:
    """A representation or a head in one cell. Once it has failed, its waiting tasks are dropped."""

    failure: Failure | None = None


@dataclass(frozen=True)
class Claim:
    """Who wants a task, and how soon."""

    representation: Owner
    head: Owner
    priority: tuple[float, ...]

    @property
    def failure(self) -> Failure | None:
        return self.representation.failure or self.head.failure


@dataclass
class _Ticket:
    task: Task
    claims: list[Claim]
    done: "Future[None]" = field(default_factory=Future)


class TaskQueue:
    def __init__(self, slots: Sequence[Slot]) -> None:
        self._slots = slots
        self._heap: list[tuple[tuple[float, ...], int, _Ticket]] = []
        self._tickets: dict[str, _Ticket] = {}
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._closed = False
        for slot in slots:
            threading.Thread(target=self._feed, args=(slot,), daemon=True).start()

    def submit(self, task: Task, claim: Claim) -> "Future[None]":
        """A task that is already waiting or running is not run twice."""
        with self._changed:
            if self._closed:
                raise Failure("representation", "was stopped")
            if task.key not in self._tickets:
                ticket = self._tickets[task.key] = _Ticket(task, [])
                ticket.done.set_running_or_notify_cancel()  # it is shared, so no one waiter may cancel it
                heapq.heappush(self._heap, (claim.priority, next(self._order), ticket))
                self._changed.notify()
            self._tickets[task.key].claims.append(claim)
            return self._tickets[task.key].done

    def close(self) -> None:
        """End every worker at once. Tasks that were waiting fail."""
        with self._changed:
            self._closed = True
            waiting, self._heap = self._heap, []
            self._changed.notify_all()
        for slot in self._slots:
            slot.close()
        for _, _, ticket in waiting:
            ticket.done.set_exception(Failure("representation", "was stopped"))

    def _feed(self, slot: Slot) -> None:
        while ticket := self._next():
            try:
                slot.run(ticket.task)
            except BaseException as error:
                self._finish(ticket, error)
            else:
                self._finish(ticket, None)

    def _next(self) -> _Ticket | None:
        with self._changed:
            while self._changed.wait_for(lambda: self._heap or self._closed) and not self._closed:
                ticket = heapq.heappop(self._heap)[2]
                if not all(claim.failure for claim in ticket.claims):
                    return ticket
                self._finish(ticket, ticket.claims[0].failure)
        return None

    def _finish(self, ticket: _Ticket, error: BaseException | None) -> None:
        with self._changed:
            del self._tickets[ticket.task.key]
        if error is None:
            ticket.done.set_result(None)
            return
        if isinstance(error, Failure):
            for claim in ticket.claims:
                owner = claim.head if error.blame == "head" else claim.representation
                owner.failure = owner.failure or error
        ticket.done.set_exception(error)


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


def serve() -> None:
    """The main loop of a worker process. It reads tasks from its parent, and ends when the parent does."""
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
