"""What this machine offers: cores, memory and accelerators."""

import platform
import re
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from slbench.errors import InputError

DEVICE = re.compile(r"cpu|mps|cuda(:\d+)?")
# The environment of a process that is one of several, each with a core.
ONE_THREAD = dict.fromkeys(
    (
        "MKL_NUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "RAYON_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ),
    "1",
)


def cores() -> int:
    """Those that this process may use, within a container's or a scheduler's limits."""
    from loky import cpu_count

    return cpu_count()


def free_memory() -> float:
    """Bytes that workers can take, within a container's limit."""
    import psutil

    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no such limit
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


@cache
def accelerator() -> str:
    """`cuda` or `mps` where torch can use one, else `cpu`. Torch is slow to import, so it is asked last."""
    if not (shutil.which("nvidia-smi") or (sys.platform == "darwin" and platform.machine() == "arm64")):
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def check_device(device: str) -> None:
    if device != "cpu" and device.partition(":")[0] != accelerator():
        raise InputError(f"torch finds no {device} device on this machine. Use --device cpu.")
