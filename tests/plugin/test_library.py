"""Editing code recomputes its cells and no others."""

import slbench
from support.components import spec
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
