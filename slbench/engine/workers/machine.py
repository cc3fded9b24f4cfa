"""What this machine offers: cores, memory and accelerators."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

DEVICE = re.compile(r"cpu|mps|cuda(:\d+)?")
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")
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
    """Bytes that workers can take, within a container's or a scheduler's limits."""
    import psutil

    free = [psutil.virtual_memory().available, *_cgroup_room()]
    if granted := _slurm_megabytes():  # not every cluster enforces it with a cgroup
        free.append(granted * 2**20 - psutil.Process().memory_info().rss)
    return max(0, min(free))


def _cgroup_room() -> Iterator[int]:
    """What each limit on this process leaves. The page cache counts as free, since it gives way."""
    for folder in _memory_cgroups():
        usage = dict(line.split() for line in _lines(folder / "memory.stat"))
        counters = ("total_rss", "total_shmem") if "total_rss" in usage else ("anon", "shmem")
        held = sum(int(usage.get(name, 0)) for name in counters)
        yield from (int(line) - held for name in _LIMITS for line in _lines(folder / name) if line != "max")


def _memory_cgroups() -> Iterator[Path]:
    """The folders of this process's cgroups and of their ancestors."""
    for line in _lines(OWN_CGROUPS):
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):  # version 2, or version 1
            mount, parts = CGROUPS / controllers, PurePosixPath(path).parts[1:]
            while parts and not os.path.isdir(mount.joinpath(*parts)):  # noqa: PTH112
                parts = parts[1:]  # a container's mount starts at its own cgroup
            yield from (mount.joinpath(*parts[:depth]) for depth in range(len(parts) + 1))


def _slurm_megabytes() -> int:
    """What the job has on this node. 0 is no limit."""
    given = (os.environ.get(f"SLURM_{name}", "") for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"))
    # Slurm sets plain numbers. One with a unit is a user's request to `srun`, from outside a job.
    node, cpu, cpus = (int(text) if text.isdecimal() else 0 for text in given)
    return node or cpu * cpus


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []


@cache
def accelerator() -> str:
    """`cuda` or `mps` where torch can use one, else `cpu`. Torch is slow to import, so it is asked last."""
    if not (shutil.which("nvidia-smi") or (sys.platform == "darwin" and platform.machine() == "arm64")):
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def has_device(device: str) -> bool:
    kind, _, number = device.partition(":")
    if not number:
        return kind == "cpu" or kind == accelerator()
    if kind != accelerator():
        return False
    import torch

    return int(number) < torch.cuda.device_count()
