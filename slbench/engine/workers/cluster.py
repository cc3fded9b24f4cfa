"""Running tasks on Dask distributed. Its workers share no folder with this machine, so inputs travel."""

import pickle
import threading
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle

from slbench.cache import Absent, Cache
from slbench.engine.tasks import Failure, Task
from slbench.engine.workers.remote import Missing, Request, environment
from slbench.errors import InputError, one_line

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


class Cluster:
    """A slot that any number of threads may use at once. Dask retries the task of a worker that dies."""

    def __init__(self, address: str, cache: Cache, device: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "--cluster needs Dask distributed. Install slbench with its cluster extra."
            ) from None
        self.cache, self.run_id, self._open = cache, uuid.uuid4().hex, threading.Lock()
        self.device = device
        warnings.filterwarnings("ignore", "Sending large graph")  # a dataset, once for each worker
        try:
            self.client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {one_line(error)}") from None
        try:
            self.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            self.client.close()
            raise InputError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            ) from None
        self.threads: int = sum(self.client.nthreads().values())

    def run(self, task: Task) -> None:
        from distributed import KilledWorker

        needs = dict(environment())
        for target in task.targets:
            needs.update(target.packages)
            needs.update({f"import {package}": code for package, code in target.imports})
        missing = Missing("", [])
        while True:
            sent = {key: bytes(self.cache.read_bytes(key) or b"") for key in missing.keys}
            request = Request(self.run_id, needs, self.device, task.inputs, sent, cloudpickle.dumps(task))
            near = {"workers": [missing.address], "allow_other_workers": True} if sent else {}
            try:
                future = self.client.submit(_entry("work"), pickle.dumps(request), pure=False, **near)
                reply = pickle.loads(future.result())
            except KilledWorker:
                raise Failure("head", "lost every Dask worker that it was sent to") from None
            except Exception as error:
                raise OSError(f"The cluster failed ({one_line(error)}). Run again to resume.") from error
            if isinstance(reply, str):
                raise InputError(reply)
            if isinstance(reply, Exception):
                raise reply
            if not isinstance(reply, Missing):
                return self.cache.write_bytes(task.key, [reply])
            if not all(sent.values()):
                raise Absent(task.key)
            missing = reply

    def close(self) -> None:
        if self._open.acquire(blocking=False):
            with suppress(Exception):  # the scheduler may be gone
                self.client.run(_entry("stop"), self.run_id, on_error="ignore", callback_timeout=3)
            self.client.close(timeout=3)


def _entry(function: str) -> Callable[[Any], bytes]:
    """Sent by value, so that the scheduler needs no slbench and a worker without it can say so."""

    def slbench_task(argument: Any) -> bytes:
        try:
            from slbench.engine.workers import remote
        except ImportError as error:
            return pickle.dumps(f"A Dask worker can't import slbench ({error}). Install it on every worker.")
        return pickle.dumps(getattr(remote, function)(argument))

    return slbench_task
