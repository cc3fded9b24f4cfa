import hashlib

import pytest

import slbench
from slbench.data import pinned
from slbench.data.pinned import obtain
from support.loopback import Reply, serve

BODY = b"x,y\n1,a\n2,b\n"


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serve() as site:
        site.replies["/files/my.table.csv"] = Reply(BODY)
        yield site


@pytest.fixture
def file(site):
    return slbench.File(f"{site.url}/files/my.table.csv", hashlib.sha256(BODY).hexdigest())


@pytest.fixture
def offered(tmp_path, monkeypatch):
    monkeypatch.setenv("SLBENCH_DATA", str(tmp_path))
    (tmp_path / "a" / "b").mkdir(parents=True)
    return tmp_path / "a" / "b"


def test_a_file_is_downloaded_once_into_the_home(site, file, scratch_home):
    path = obtain(file)
    assert path.read_bytes() == BODY
    assert path.is_relative_to(scratch_home)
    assert obtain(file) == path
    assert len(site.requested) == 1


def test_a_damaged_download_is_fetched_again(file):
    obtain(file).write_bytes(BODY[:-2])
    assert obtain(file).read_bytes() == BODY


def test_a_busy_server_is_asked_again(site, file):
    site.first["/files/my.table.csv"] = [Reply(status=503)]
    assert obtain(file).read_bytes() == BODY
    assert len(site.requested) == 2


def test_a_file_is_found_by_checksum_under_any_name(site, file, offered):
    (offered / "my.table.csv").write_bytes(b"a namesake with other bytes")
    (offered / "download (1)").write_bytes(BODY)
    path = obtain(file)
    assert (path.read_bytes(), path.suffix, site.requested) == (BODY, ".csv", [])


def test_a_namesake_is_found_without_reading_other_files(file, offered, monkeypatch):
    for number in range(50):
        (offered.parent / f"{number}.csv").write_text(str(number))
    (offered / "31_My_Table.csv").write_bytes(BODY)
    read, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *args: read.append(args) or file_digest(*args))
    assert obtain(file) == offered / "31_My_Table.csv"
    assert len(read) == 1


def test_large_files_under_other_names_are_not_read(site, file, offered, monkeypatch):
    monkeypatch.setattr(pinned, "LARGEST_RENAMED_BYTES", len(BODY) - 1)
    (offered / "film.mkv").write_bytes(BODY)
    obtain(file)
    assert site.requested


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=404), "HTTP 404"),
        (Reply(b"<html>Please log in</html>"), "another checksum"),
        (Reply(BODY[:4], headers={"Content-Length": len(BODY)}), "connection failed"),
        (Reply(hang=True), "no answer"),
    ],
)
def test_a_failure_is_one_line_that_names_the_file(site, file, scratch_home, monkeypatch, reply, cause):
    monkeypatch.setattr(pinned, "SILENCE_SECONDS", 0.2 if reply.hang else 30)
    monkeypatch.setattr(pinned, "RETRIES", 0)
    site.replies["/files/my.table.csv"] = reply
    with pytest.raises(slbench.InputError, match=rf"^[^\n]*my.table.csv \(.*{cause}.*SLBENCH_DATA[^\n]*$"):
        obtain(file)
    assert not [path for path in scratch_home.rglob("*") if path.is_file()]
