"""The real client, against a loopback server that replays recorded replies."""

import hashlib
import io
import re
import sys

import arff
import numpy as np
import pandas as pd
import pytest

import slbench
from slbench.data.fingerprint import data_fingerprint
from slbench.data.pinned import load_pinned
from slbench.data.prepare import prepare
from slbench.plugin.components import Roles
from slbench.tables.read import read_table
from slbench_datasets import openml_family, slbench_datasets
from support.loopback import Reply, serve

OPENML = next(dataset for dataset in slbench_datasets() if dataset.name == "openml")


@pytest.fixture
def recorded(shared_data):
    return shared_data / "openml-api"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The client is pointed at it as a user would do it: in its configuration file."""
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR", "OPENML_SKIP_PARQUET"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": tmp_path, "USERPROFILE": tmp_path, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delitem(sys.modules, "openml", raising=False)
    with serve() as site:
        for folder in (tmp_path / ".config" / "openml", tmp_path / ".openml"):
            folder.mkdir(parents=True)
            (folder / "config").write_text(f"server = {site.url}/api/v1/xml\n")
        yield site


@pytest.fixture
def publish(site, recorded):
    def publish(number, arff_file, parquet_file=None, **changes):
        """Under iris's recorded description, with these fields changed. A file that is None gives 404."""
        description = (recorded / "data/61/description.xml").read_text()
        changes |= {
            "id": number,
            "url": f"{site.url}/arff/{number}",
            "parquet_url": f"{site.url}/datasets/{number}.pq",
            "md5_checksum": hashlib.md5(arff_file or b"").hexdigest(),
        }
        for tag, value in changes.items():
            description = re.sub(f"(?<=<oml:{tag}>)[^<]*", str(value), description)
        site.replies[f"/api/v1/xml/data/{number}"] = Reply(description.encode())
        site.replies["/datasets"] = Reply(
            b"<LocationConstraint/>", headers={"Content-Type": "application/xml"}
        )
        for path, body in {f"/arff/{number}": arff_file, f"/datasets/{number}.pq": parquet_file}.items():
            if body:
                site.replies[path] = Reply(body, headers={"ETag": '"1"'})

    return publish


def test_arff_serves_when_parquet_is_missing_and_is_kept_in_the_home(site, publish, recorded, scratch_home):
    publish(61, (recorded / "data/61/dataset.arff").read_bytes())
    data = load_pinned(OPENML, "61")
    assert (data.name, data.task, data.frame.shape) == ("openml:61", "classification", (150, 4))
    assert data.classes == ("Iris-setosa", "Iris-versicolor", "Iris-virginica")
    assert data.credit == 'R.A. Fisher, OpenML dataset 61 ("iris"); licence: Public'
    assert list(scratch_home.rglob("dataset.arff"))

    site.replies.clear()
    site.requested.clear()
    assert data_fingerprint(load_pinned(OPENML, "61")) == data_fingerprint(data)
    assert not site.requested


def test_arff_and_parquet_copies_have_one_fingerprint(publish, recorded, shared_data, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENML_CACHE_DIR", str(tmp_path / "chosen"))
    target = {"default_target_attribute": "Shell_weight"}
    publish(30, None, (recorded / "test-server/data/30/dataset_30.pq").read_bytes(), **target)
    publish(183, (shared_data / "tabular/183_abalone.arff").read_bytes(), **target)
    from_parquet, from_arff = load_pinned(OPENML, "30"), load_pinned(OPENML, "183")
    assert (from_parquet.task, from_parquet.frame.shape) == ("regression", (4177, 8))
    assert data_fingerprint(from_parquet) == data_fingerprint(from_arff)
    assert list((tmp_path / "chosen").rglob("*.pq"))


def test_sparse_arff_with_flags_and_gaps_has_the_parquets_fingerprint(publish):
    nominal = {"class": ["a", "b"], "flag": ["False", "True"], "colour": ["red", "1"]}
    table = pd.DataFrame(
        {
            "size": [0, 0.1, None, 1 / 3, 0.7] * 12,
            "flag": [False, True, True, False] * 15,
            "colour": pd.Categorical(["red", "1", None] * 20),
            "class": pd.Categorical(["a", "b"] * 30),
        }
    )
    table.to_parquet(parquet := io.BytesIO())
    content = {
        "relation": "blocks",
        "attributes": [(name, nominal.get(name, "NUMERIC")) for name in table],
        "data": [
            {at: None if pd.isna(cell) else cell for at, cell in enumerate(row) if cell not in (0, "False")}
            for row in table.astype({"flag": str}).itertuples(index=False)
        ],
    }
    publish(30, None, parquet.getvalue())
    publish(31, arff.dumps(content).encode(), format="Sparse_ARFF")
    from_parquet, from_arff = load_pinned(OPENML, "30"), load_pinned(OPENML, "31")
    assert from_parquet.frame.shape == (60, 3)
    assert data_fingerprint(from_parquet) == data_fingerprint(from_arff)


def reviews():
    """A row counter, a text that tells the class, numbers stored as strings, and nominal codes."""
    random = np.random.RandomState(0)
    labels = random.choice(["bad", "good"], 120)
    rows = [
        [row, f"a {label} film, says viewer {row}", f"{random.normal():.3f}", str(row % 3), str(label)]
        for row, label in enumerate(labels)
    ]
    kinds = {"n": "NUMERIC", "review": "STRING", "price": "STRING", "zone": ["0", "1", "2"]}
    attributes = [*kinds.items(), ("class", ["bad", "good"])]
    return {"relation": "reviews", "attributes": attributes, "data": rows}


@pytest.mark.parametrize("copy", ["arff", "parquet"])
def test_a_table_is_read_as_the_same_file_is_by_its_path(publish, tmp_path, copy):
    content, path = reviews(), tmp_path / "reviews.arff"
    path.write_text(arff.dumps(content))
    table = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    parquet = table.astype({"zone": "category", "class": "category"}).to_parquet()
    publish(7, *((path.read_bytes(), None) if copy == "arff" else (None, parquet)))
    data = load_pinned(OPENML, "7")
    assert data.frame.dtypes.astype(str).to_dict() == {
        "review": "str",
        "price": "float64",
        "zone": "category",
    }
    by_path = prepare(read_table(path), Roles.of(target="class"), "reviews")
    assert data_fingerprint(data) == data_fingerprint(by_path)


def test_the_first_reading_is_kept_for_stored_suites(publish):
    publish(7, arff.dumps(reviews()).encode())
    data = load_pinned(OPENML, "7", version=1)
    assert data.frame.dtypes.astype(str).tolist() == ["float64", "category", "category", "category"]
    assert data_fingerprint(data).startswith("000c13810cc2")  # as 0.2.0 gives it


def test_a_bad_parquet_reply_is_not_kept(site, publish, recorded):
    parquet = (recorded / "test-server/data/30/dataset_30.pq").read_bytes()
    publish(30, None, b"<html>Back soon</html>", default_target_attribute="Shell_weight")
    with pytest.raises(slbench.InputError, match="Try again later"):
        load_pinned(OPENML, "30")
    publish(30, None, parquet, default_target_attribute="Shell_weight")
    assert len(load_pinned(OPENML, "30")) == 4177


def test_arff_serves_when_parquet_is_bad_and_a_copy_cut_short_is_fetched_again(
    publish, recorded, scratch_home
):
    publish(61, (recorded / "data/61/dataset.arff").read_bytes(), b"PAR1 and no more")
    assert len(load_pinned(OPENML, "61")) == 150
    (kept,) = scratch_home.rglob("dataset.arff")
    kept.write_text("".join(kept.read_text().splitlines(keepends=True)[:-40]))
    assert len(load_pinned(OPENML, "61")) == 150


def test_a_busy_server_is_asked_again(site, publish, recorded):
    publish(61, (recorded / "data/61/dataset.arff").read_bytes())
    for path in ("/api/v1/xml/data/61", "/arff/61"):
        site.first[path] = [Reply(b"<html><body>Service unavailable</body></html>", 503), Reply(status=429)]
    assert len(load_pinned(OPENML, "61")) == 150


def test_an_unknown_id_is_one_line(site, recorded):
    site.otherwise = Reply((recorded / "errors/data_delete_not_exist.xml").read_bytes(), 412)
    with pytest.raises(slbench.InputError) as raised:
        load_pinned(OPENML, "999")
    assert str(raised.value) == 'Can\'t use openml:999: OpenML says "Dataset does not exist". Check the ID.'


def test_a_silent_server_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(openml_family, "SILENCE_SECONDS", 0.3)
    site.otherwise = Reply(hang=True)
    with pytest.raises(slbench.InputError, match=r"no answer in 0\.3 s"):
        load_pinned(OPENML, "61")


@pytest.mark.parametrize("identifier", ["iris", "-1", "1.5", "../2"])
def test_an_id_is_a_number(site, identifier):
    with pytest.raises(slbench.InputError, match="as in openml:31"):
        load_pinned(OPENML, identifier)
    assert not site.requested
