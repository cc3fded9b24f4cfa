import os
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from slbench import InputError
from slbench.bundle import files as bundles
from slbench.bundle.files import content_hash, read_bundle, write_bundle
from support.bundles import edit, make_bundle

BUNDLE = make_bundle(datasets={"pets": "accuracy", "../rents": "r2", "openml:31": "roc-auc"})


@pytest.fixture
def folder(tmp_path):
    write_bundle(BUNDLE, tmp_path / "bundle")
    return tmp_path / "bundle"


def test_round_trip_is_exact_and_names_never_become_paths(folder):
    again = read_bundle(folder)
    assert again.manifest == BUNDLE.manifest
    for name, before in BUNDLE.predictions.items():
        np.testing.assert_equal(asdict(again.predictions[name]), asdict(before))
    assert os.listdir(folder.parent) == ["bundle"]  # noqa: PTH208


def test_a_cell_without_predictions_is_kept(tmp_path):
    write_bundle(replace(BUNDLE, predictions={}), tmp_path / "failed")
    assert read_bundle(tmp_path / "failed").predictions == {}


def test_a_public_board_stays_small(tmp_path):
    """A suite's cap of rows and the standard heads, a third of 130 cells being regression."""
    datasets = {"a": "accuracy", "b": "accuracy", "c": "r2"}
    write_bundle(make_bundle(datasets=datasets, rows=5000, protocol="standard@1"), tmp_path / "b")
    assert sum(path.stat().st_size for path in (tmp_path / "b").iterdir()) * 130 / 3 < 12e6


def test_a_failed_write_leaves_the_old_bundle(folder, monkeypatch):
    before = content_hash(folder)

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(bundles, "write_predictions", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_bundle(make_bundle("other"), folder)
    assert content_hash(folder) == before
    assert [path.name for path in folder.parent.iterdir()] == ["bundle"]


def test_another_folder_is_never_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="other than a bundle"):
        write_bundle(BUNDLE, tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_hash_survives_a_checkout_on_windows_but_no_edit(folder):
    before, manifest = content_hash(folder), folder / "bundle.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    (folder / ".DS_Store").write_text("litter")
    assert content_hash(folder) == before
    manifest.write_bytes(manifest.read_bytes().replace(b"the lab", b"someone"))
    assert content_hash(folder) != before


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m: m.update(format=99, novelty=1), "format 99.*Upgrade"),
        (lambda m: m.update(state="reproduced"), "state: Extra inputs"),
        (lambda m: m.update(author="x" * 201), "author"),
        (lambda m: m["cells"].append(m["cells"][0]), "appears twice"),
        (lambda m: m["cells"][0].update(rows=401), "401 rows"),
        (lambda m: m["cells"][0].update(classes=1), "class codes"),
        (lambda m: m["cells"][0]["summary"].update(linear=float("nan")), "finite"),
        (lambda m: m["cells"][0]["heads"]["knn"]["search"].update(chosen=[8] * 5), "among the candidates"),
        (lambda m: m["cells"][0]["heads"].pop("knn"), "belongs to no head"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_reason(folder, change, reason):
    edit(folder, change)
    with pytest.raises(InputError, match=reason):
        read_bundle(folder)


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values))


@pytest.mark.parametrize(
    ("change", "compression", "reason"),
    [
        (lambda t: t, "zstd", "compressed"),
        (lambda t: with_column(t, "target", ["x"] * 400), "none", "must be int64"),
        (lambda t: with_column(t, "target", [None] + [1] * 399), "none", "missing values"),
        (lambda t: with_column(t, "unit", [2**40] * 400), "none", "out of range"),
        (lambda t: with_column(t, "prediction:knn", [0.5] * 400), "none", "must hold integers"),
        (lambda t: t.drop_columns("fold"), "none", 'no column "fold"'),
    ],
)
def test_bad_predictions_are_refused(folder, change, compression, reason):
    path = folder / "cell-00.parquet"
    pq.write_table(change(pq.read_table(path)), path, compression=compression)
    with pytest.raises(InputError, match=reason):
        read_bundle(folder)


@pytest.mark.parametrize("limit", ["MAX_VALUES", "MAX_BYTES", "MAX_MANIFEST_BYTES"])
def test_sizes_are_capped(folder, monkeypatch, limit):
    monkeypatch.setattr(bundles, limit, 5000)
    with pytest.raises(InputError, match="limit"):
        read_bundle(folder)


@pytest.mark.parametrize("name", ["bundle.json", "cell-01.parquet"])
def test_truncated_files_and_links_are_refused(folder, name):
    outside = (folder / name).rename(folder.parent / name)
    (folder / name).write_bytes(outside.read_bytes()[:-200])
    with pytest.raises(InputError, match=name):
        read_bundle(folder)
    (folder / name).unlink()
    (folder / name).symlink_to(outside)
    with pytest.raises(InputError, match="link"):
        read_bundle(folder)


def test_other_files_are_refused(folder):
    (folder / "model.pkl").write_text("")
    with pytest.raises(InputError, match=r"model\.pkl"):
        read_bundle(folder)
