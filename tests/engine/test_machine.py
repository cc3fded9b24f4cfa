"""Limits on memory, in made-up copies of the kernel's files, and the device that a run records."""

from types import SimpleNamespace

import psutil
import pytest

import slbench
from slbench.bundle.files import read_manifest
from slbench.engine.workers import machine
from support.components import Columns, LeastSquares
from support.samples import ring

GB = 1 << 30
V1_UNLIMITED = 9223372036854771712


@pytest.fixture
def system(tmp_path, monkeypatch):
    """A machine with 100 GB free, and this process in these cgroups."""
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    monkeypatch.setattr(machine, "CGROUPS", tmp_path / "mount")
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")

    def make(own, files):
        (tmp_path / "own").write_text(own + "\n")
        for name, content in files.items():
            (tmp_path / "mount" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "mount" / name).write_text(f"{content}\n")

    return make


@pytest.mark.parametrize(
    ("own", "files", "gigabytes"),
    [
        pytest.param("0::/", {"memory.max": "max"}, 100, id="no limit"),
        pytest.param("0::/", {"memory.max": 4 * GB}, 4, id="container"),
        pytest.param("0::/a", {"a/memory.max": "max", "a/memory.high": 2 * GB}, 2, id="throttled"),
        pytest.param(
            "0::/slurm/job_7/step_0",
            {
                "slurm/job_7/step_0/memory.max": "max",
                "slurm/job_7/memory.max": 8 * GB,
                "other/memory.max": GB,
            },
            8,
            id="an ancestor's",
        ),
        pytest.param(
            "0::/",
            {"memory.max": 8 * GB, "memory.stat": f"anon {2 * GB}\nfile {5 * GB}\nshmem {GB}"},
            5,
            id="in use, but for the page cache",
        ),
        pytest.param(
            "5:cpu:/other\n4:memory:/slurm/job_7/step_0\n0::/",
            {
                "memory/memory.limit_in_bytes": V1_UNLIMITED,
                "memory/other/memory.limit_in_bytes": GB,
                "memory/slurm/job_7/memory.limit_in_bytes": 8 * GB,
                "memory/slurm/job_7/memory.stat": f"rss 0\ntotal_cache {4 * GB}\ntotal_rss {2 * GB}",
                "memory/slurm/job_7/step_0/memory.limit_in_bytes": V1_UNLIMITED,
            },
            6,
            id="v1, nested",
        ),
        pytest.param("4:memory:/docker/ab12", {"memory/memory.limit_in_bytes": 3 * GB}, 3, id="v1 container"),
        pytest.param(
            "4:memory:/docker/ab12/job",
            {"memory/memory.limit_in_bytes": 3 * GB, "memory/job/memory.limit_in_bytes": GB},
            1,
            id="v1, nested in a container",
        ),
    ],
)
def test_the_tightest_cgroup_limits_memory(system, own, files, gigabytes):
    system(own, files)
    assert machine.free_memory() == gigabytes * GB


@pytest.mark.parametrize(
    ("variables", "gigabytes"),
    [
        ({"SLURM_MEM_PER_NODE": "16384"}, 16),
        ({"SLURM_MEM_PER_CPU": "4096", "SLURM_CPUS_ON_NODE": "8"}, 32),
        ({"SLURM_MEM_PER_NODE": "0"}, 100),
        ({"SLURM_MEM_PER_NODE": "4G"}, 100),
    ],
)
def test_slurm_limits_memory_without_cgroups(system, monkeypatch, variables, gigabytes):
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=0))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert machine.free_memory() == gigabytes * GB


class PlacedColumns(Columns):
    def __init__(self, device="cpu"):
        self.device = device


class PlacedHead(LeastSquares):
    def __init__(self, alpha=1.0, device="cpu"):
        self.alpha, self.device = alpha, device


@pytest.mark.parametrize(
    ("stage", "params", "head", "used"),
    [
        (Columns, {}, LeastSquares, "cpu"),
        (Columns, {}, PlacedHead, "mps"),
        (Columns, {}, "xgboost", "cpu"),
        (PlacedColumns, {}, LeastSquares, "mps"),
        (PlacedColumns, {"device": "cpu"}, LeastSquares, "cpu"),
    ],
)
def test_a_device_counts_as_used_only_if_a_component_was_put_on_it(
    inline, monkeypatch, scratch_home, stage, params, head, used
):
    monkeypatch.setattr(machine, "accelerator", lambda: "mps")
    representation = slbench.Representation("mine", stage, on="frame", params=params)
    for _ in ("computed", "cached"):
        slbench.run(representation, ring(), target="y", heads=[head], device="mps")
        assert [read_manifest(folder).device for folder in (scratch_home / "runs").iterdir()] == [used]
