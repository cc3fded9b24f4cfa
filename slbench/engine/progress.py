"""Progress on stderr: bars with the time left in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from slbench.engine.plan import CellPlan
from slbench.plugin.resolving import ResolvedHead
from slbench.stats.metrics import score

_LOG_EVERY_SECONDS = 60
_SLOW_SECONDS = 20  # a run that takes longer shows its linear scores as they come


def duration(seconds: float) -> str:
    """A length of time, no more exact than an estimate deserves.

    >>> duration(3.2), duration(47), duration(1000), duration(20000)
    ('3 s', '45 s', '17 min', '5.6 h')
    """
    if seconds < 90:
        return f"{max(1, round(seconds)) if seconds < 20 else 5 * round(seconds / 5)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@dataclass(eq=False)
class Meter:
    """One cell's progress, in estimated seconds of work."""

    display: "Display"
    plan: CellPlan
    total: float
    done: float = 0.0
    finished: bool = False
    bar: Any = None

    @property
    def title(self) -> str:
        return f"{self.plan.representation.spec} on {self.plan.data.name}"

    def advance(self, seconds: float) -> None:
        self.done += seconds
        self.total = max(self.total, self.done * 1.01)
        self.display.update(self)

    def scored(self, head: ResolvedHead, output: np.ndarray) -> None:
        slow = self.display.expected > _SLOW_SECONDS
        if head.linear and self.done and slow and self.plan.splits.unlabelled is None:
            y, splits = self.plan.data.y, self.plan.splits
            folds = [splits.held_out(outer.split) for outer in splits.outer]
            mean = np.mean([score(self.plan.metric, y[fold], output[fold]) for fold in folds])
            self.display.say(f"{self.title}: {head.name} scores {mean:.3f}.")

    def finish(self) -> None:
        self.finished, self.total = True, self.done
        self.display.update(self)


class Display:
    """`tell` prints a line; without it nothing is shown. `expected` is the estimate of the whole run's time."""

    def __init__(self, tell: Callable[[str], None] | None, expected: float) -> None:
        self.tell, self.expected = tell, expected
        self.meters: list[Meter] = []
        self._began = self._logged = time.monotonic()
        self._bars: Any = None

    def meter(self, plan: CellPlan, seconds: float) -> Meter:
        self.meters.append(Meter(self, plan, seconds))
        return self.meters[-1]

    def say(self, line: str) -> None:
        if self.tell:
            self.tell(line)

    def start(self) -> None:
        # In a notebook, rich draws bars only as widgets, and warns where it can't.
        drawable = find_spec("ipywidgets") if "ipykernel" in sys.modules else sys.stderr.isatty()
        if self.tell and self.expected and drawable:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            title = TextColumn("{task.description}", markup=False)
            left = TextColumn("{task.fields[left]}", markup=False)
            columns, console = (title, BarColumn(), TaskProgressColumn(), left), Console(stderr=True)
            self._bars = Progress(*columns, console=console, transient=True, refresh_per_second=3)
            self._whole = self._bars.add_task("All", total=1, left=f"about {duration(self.expected)} left")
            self._bars.start()

    def stop(self) -> None:
        bars, self._bars, self.tell = self._bars, None, None
        if bars:
            bars.stop()

    def update(self, meter: Meter) -> None:
        done, total = sum(m.done for m in self.meters), sum(m.total for m in self.meters)
        if not done:
            return
        # The declared estimate gives way to the measured pace as the run goes on.
        share, elapsed = done / total, time.monotonic() - self._began
        left = f"about {duration((1 - share) * (elapsed + 0.1 * self.expected) / (share + 0.1))} left"
        if bars := self._bars:
            bars.update(self._whole, completed=share, left=left)
            if len(self.meters) > 1 and meter.done:
                if meter.bar is None:
                    title = "".join(filter(str.isprintable, meter.title))[:32]
                    meter.bar = bars.add_task(title, total=1, left="")
                bars.update(meter.bar, completed=meter.done / meter.total, visible=not meter.finished)
        elif share < 1 and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            self.say(f"{share:.0%} done, {left}.")
