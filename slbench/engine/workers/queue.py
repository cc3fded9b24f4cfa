"""One queue of tasks, by priority, over all slots."""

import heapq
import itertools
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from slbench.engine.tasks import Failure, Task
from slbench.engine.workers.local import Slot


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
