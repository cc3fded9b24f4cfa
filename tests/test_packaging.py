import subprocess
import sys
from pathlib import Path

from support.processes import finish, install, start

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_sdist_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    install(tmp_path / "site", wheel)
    (tmp_path / "where.py").write_text(
        "import slbench, slbench_heads, slbench_registry as r; print(slbench, slbench_heads, r)"
    )

    def run(*arguments, module="slbench"):
        status, out, err = finish(
            start(*arguments, module=module, cwd=tmp_path, PYTHONPATH=tmp_path / "site")
        )
        assert status == 0, err
        return out

    assert run(module="where").count(str(tmp_path / "site")) == 3
    assert "ridge" in run("run", "--on", "wine", "--heads", "ridge", "--jobs", 1, "--report", "page.html")
    assert "wine" in run("show", "raw")
    assert "contexture" in run("leaderboard", "starter")  # the public board, from the snapshot
    assert "Wrote" in run("new", "my-basis")
