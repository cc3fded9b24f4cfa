import json

import pytest

from slbench import InputError
from slbench.report.site import build
from slbench.report.site.build import LEDGER, write_folder


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(out).as_posix(): path.read_text() for path in files}


def test_a_rebuild_removes_its_own_stale_files_and_no_others(tmp_path):
    write_folder(tmp_path, {"index.html": "1", "a/b/old.html": "1", "c/old.html": "1", "edited.html": "1"})
    own = {"CNAME": "lab", "c/notes.txt": "mine", "edited.html": "mine now"}
    for name, text in own.items():
        (tmp_path / name).write_text(text)
    write_folder(tmp_path, {"index.html": "2"})
    assert contents(tmp_path) == {"index.html": "2"} | own
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("built_before", [False, True])
@pytest.mark.parametrize("name", ["index.html", "assets", LEDGER])
def test_a_file_in_the_way_stops_the_build_before_it_writes(tmp_path, name, built_before):
    if built_before:
        write_folder(tmp_path, {"index.html": "1"})
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} is in the way"):
        write_folder(tmp_path, {"first.html": "2", "index.html": "2", "assets/site.css": "2"})
    assert contents(tmp_path) == before
    assert (tmp_path / name).read_text() == "mine"


def test_nothing_outside_the_folder_is_touched(tmp_path):
    out, other = tmp_path / "out", tmp_path / "other"
    write_folder(other, {"page.html": "1"})
    hashes = json.loads((other / LEDGER).read_text())["page.html"]
    out.mkdir()
    (out / "link").symlink_to(other)
    names = ["../other/page.html", str(other / "page.html"), "link/page.html"]
    (out / LEDGER).write_text(json.dumps(dict.fromkeys(names, hashes)))
    write_folder(out, {})
    with pytest.raises(InputError, match="link is in the way"):
        write_folder(out, {"link/new.html": "2"})
    assert contents(other) == {"page.html": "1"}


def test_an_interrupted_build_can_be_run_again(tmp_path, monkeypatch):
    write_folder(tmp_path, {"a": "1", "b": "1"})
    write = build.write_text

    def interrupted(path, text):
        if path.name == "b":
            raise KeyboardInterrupt
        write(path, text)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(build, "write_text", interrupted)
        write_folder(tmp_path, {"a": "2", "new": "2", "b": "2"})
    write_folder(tmp_path, {"a": "3", "b": "3"})
    assert contents(tmp_path) == {"a": "3", "b": "3"}


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "site").write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        write_folder(tmp_path / "site", {"index.html": "1"})
