"""Editing code recomputes its cells and no others."""

from importlib.metadata import version

import pytest

import slbench
from slbench.cache import Cache
from slbench.plugin.loading import Library
from slbench.study.options import Options
from slbench.study.study import Study
from support.components import spec
from support.processes import finish, start
from support.samples import ring

FILE = """from support.components import Columns
{imports}
class Mine(Columns):
    def transform(self, X):
        return super().transform(X) ** {power}
"""


def test_an_edit_to_a_file_or_to_what_it_imports_recomputes_that_file_alone(inline, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "one.py").write_text(FILE.format(imports="", power=1))
    (tmp_path / "two.py").write_text(FILE.format(imports="from neighbour import POWER", power="POWER"))
    (tmp_path / "neighbour.py").write_text("POWER = 1\n")

    def run():
        inline.clear()
        files = [f"{tmp_path / name}:Mine" for name in ("one.py", "two.py")]
        report = slbench.run(files, ring(), target="y", heads=spec("LeastSquares"))
        return len(inline), [result.cell.summary.linear > 0.75 for result in report.results]

    assert run() == (30, [False, False])
    assert run() == (0, [False, False])
    (tmp_path / "neighbour.py").write_text("POWER = 2\n")
    assert run() == (15, [False, True])
    (tmp_path / "one.py").write_text(FILE.format(imports="", power=2))
    assert run() == (15, [True, True])


def widths(*representations):
    report = slbench.run(list(representations), ring(), target="y", heads=spec("LeastSquares"), jobs=1)
    return [result.cell.widths[0] if result.cell.widths else result.cell.error for result in report.results]


NARROW = """import functools
from support.components import Columns
import {neighbour}

@functools.cache
def width():
    return {neighbour}.WIDTH

class Mine(Columns):
    def transform(self, X):
        return super().transform(X)[:, : width()]
"""


def test_two_files_each_get_their_own_neighbour_of_one_name(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for folder, width in (("v1", 1), ("v2", 3)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "rep.py").write_text(NARROW.format(neighbour="utils"))
        (tmp_path / folder / "utils.py").write_text(f"WIDTH = {width}")
    assert widths(*(f"{tmp_path / folder / 'rep.py'}:Mine" for folder in ("v1", "v2"))) == [1, 3]


def test_a_file_is_cached_from_one_process_to_the_next(tmp_path, scratch_home):
    (tmp_path / "one.py").write_text(FILE.format(imports="", power=1))
    run = ["run", "one.py:Mine", "--on", "wine", "--heads", spec("LeastSquares"), "--jobs", 1]
    assert finish(start(*run, cwd=tmp_path))[0] == 0
    assert "Everything is cached" in finish(start(*run, "--dry-run", cwd=tmp_path))[1]


def test_a_module_is_keyed_by_the_local_code_that_it_imports_and_refused_if_edited_midway(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    (tmp_path / "lab_basis.py").write_text(NARROW.format(neighbour="lab_settings"))
    for width in (1, 2):
        (tmp_path / "lab_settings.py").write_text(f"WIDTH = {width}")
        assert widths("lab_basis:Mine") == [width]
    study = Study(["lab_basis:Mine"], ring(seed=1), Options.of(target="y", heads=spec("Quadratic"), jobs=1))
    (tmp_path / "lab_settings.py").write_text("WIDTH = 3")
    with pytest.raises(slbench.InputError, match="lab_settings was edited during the run"):
        study.run()


def test_an_installed_library_that_a_file_imports_is_keyed_by_its_version(tmp_path):
    (tmp_path / "one.py").write_text(FILE.format(imports="import pluggy", power=1))
    library = Library(Cache())
    target = library.target(library.unpackaged(f"{tmp_path / 'one.py'}:Mine")[1])
    assert ("pluggy", version("pluggy")) in target.packages
