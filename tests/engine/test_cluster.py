"""A real scheduler and workers on loopback, each worker with a home of its own."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest

from support.components import spec, specs
from support.processes import finish, gone, scores, start, until
from support.samples import films, ring

PLUGIN = "from support.components import Columns\n\nclass Mine(Columns):\n    version = {}\n"


@pytest.fixture
def cluster(tmp_path):
    processes = []

    def dask(*arguments, **variables):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(
            start(*arguments, *local, module="dask", DASK_LOGGING__DISTRIBUTED="error", **variables)
        )
        return processes[-1]

    file = tmp_path / "scheduler.json"
    dask("scheduler", "--port", 0, "--scheduler-file", file)
    address = json.loads(
        until(lambda: file.exists() and file.read_text().endswith("}") and file.read_text())
    )["address"]

    def worker(name, *options, **variables):
        (tmp_path / name).mkdir()
        arguments = ["worker", address, "--nthreads", 1, "--local-directory", tmp_path / name, *options]
        return dask(*arguments, cwd=tmp_path / name, SLBENCH_HOME=tmp_path / name, **variables)

    yield address, worker
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.communicate()


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(cluster, tmp_path):
    address, worker = cluster
    doomed = worker("first", "--no-nanny")
    worker("second")
    client = tmp_path / "client"
    client.mkdir()
    (client / "mine.py").write_text(PLUGIN.format(1))  # a lone file travels with its tasks
    table = ring().assign(text=[f"kiwi {'banana ' * (n % 7)}fig{n}" for n in range(150)])
    table.to_parquet(client / "ring.parquet")
    run = [
        "run",
        f"{spec('MeanWord')}+mine.py:Mine",
        "--on",
        "ring.parquet",
        "--target",
        "y",
        "--text",
        "text",
    ]
    run += ["--json", "--heads", ",".join(specs("LeastSquares", "Quadratic", "Slow", "Chatty"))]

    remote = start(*run, "--cluster", address, "--jobs", 4, cwd=client)
    until(lambda: len(list(tmp_path.glob("first/cache/*"))) > 6 or remote.poll() is not None)
    children = psutil.Process(doomed.pid).children()
    assert remote.poll() is None, finish(remote)
    doomed.kill()
    assert scores(remote) == scores(start(*run, "--jobs", 1, cwd=client, SLBENCH_HOME=tmp_path / "local"))
    assert children
    assert gone(children)


def test_a_worker_that_lacks_a_plugin_or_has_another_version_is_named(cluster, tmp_path):
    address, worker = cluster
    for place, version in (("ours", 1), ("theirs", 2)):
        (tmp_path / place).mkdir()
        (tmp_path / place / "shared_plugin.py").write_text(PLUGIN.format(version))
    (tmp_path / "ours" / "private_plugin.py").write_text(PLUGIN.format(1))
    worker("only", "--no-nanny", PYTHONPATH=tmp_path / "theirs")
    ring().to_parquet(tmp_path / "ring.parquet")

    def run(representation, head="LeastSquares", *more):
        on = ["--on", tmp_path / "ring.parquet", "--target", "y", "--heads", spec(head), "--cluster", address]
        return finish(start("run", representation, *on, *more, PYTHONPATH=tmp_path / "ours"))

    for module, problem in (
        ("private", "lacks private_plugin"),
        ("shared", "has another version of shared_plugin"),
    ):
        status, _, err = run(f"{module}_plugin:Mine")
        assert status == 2
        assert problem in err.splitlines()[-1]
        assert "Traceback" not in err
    status, out, _ = run(spec("Columns"), "Hanging", "--time-limit", 1, "--jobs", 1)
    assert status == 1
    assert "passed the time limit" in " ".join(out.split())


def test_a_worker_with_another_file_or_no_such_device_stops_the_run_and_nothing_is_cached(cluster, tmp_path):
    address, worker = cluster
    worker("far", "--no-nanny")
    table = ring()
    table.to_parquet(tmp_path / "ring.parquet")
    vectors = np.eye(2)[(table.y == "outer").to_numpy(int)]
    np.save(tmp_path / "vectors.npy", vectors)
    run = ["run", "precomputed[file=vectors.npy]", "--on", "ring.parquet", "--target", "y", "--json"]
    run += ["--heads", spec("LeastSquares"), "--cluster", address]

    def refusal(*more):
        status, _, err = finish(start(*run, *more, cwd=tmp_path))
        assert status == 2
        assert err.splitlines()[-1].startswith("error: The Dask worker at tcp://127.0.0.1:")
        return err.splitlines()[-1]

    assert 'finds no file "vectors.npy"' in refusal()
    np.save(tmp_path / "far" / "vectors.npy", vectors[::-1])
    assert "precomputed has the sha256" in refusal()
    np.save(tmp_path / "far" / "vectors.npy", vectors)
    assert "has no cuda:99 device" in refusal("--device", "cuda:99")
    assert [folds for folds, _ in scores(start(*run, cwd=tmp_path))] == [[1.0] * 5]


def test_a_worker_with_another_revision_of_a_model_stops_the_run(cluster, tmp_path):
    address, worker = cluster
    worker("far", "--no-nanny", REVISION="newer")
    (tmp_path / "mine.py").write_text(
        "import os\nfrom support.components import Lengths\n\nclass Encoder(Lengths):\n"
        "    def provenance(self):\n        return {'model': 'm', 'revision': os.environ['REVISION']}\n"
    )
    texts, labels = films()
    pd.DataFrame({"text": texts, "y": labels}).to_parquet(tmp_path / "films.parquet")
    run = ["run", "mine.py:Encoder", "--on", "films.parquet", "--target", "y", "--text", "text"]
    run += ["--heads", spec("LeastSquares"), "--cluster", address]
    status, _, err = finish(start(*run, cwd=tmp_path, REVISION="older"))
    assert status == 2
    assert 'Encoder has the revision "newer", not "older"' in err.splitlines()[-1]
