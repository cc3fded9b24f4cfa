import json

from support.components import spec
from support.samples import ring

SUITE = """protocol = "quick@1"
[[datasets]]
name = "ring"
file = "ring.csv"
target = "y"
"""


def test_a_labs_suite_from_submission_to_rerun(cli, inline, tmp_path, monkeypatch):
    ring(100).to_csv("ring.csv", index=False)
    (tmp_path / "lab.toml").write_text(SUITE)
    submit = ["submit", "raw", "pca[n=1]", "--suite", "lab.toml", "--board", "board", "--author", "Lab"]
    status, out, err = cli(*submit, "--with-head", "residual[n_estimators=10]")
    assert status == 0
    assert "shortfall" in out
    assert "pull request" in err
    entries = json.loads(cli("leaderboard", "--board", "board", "--format", "json")[1])
    assert len(entries) == 2
    assert "residual" in cli("leaderboard", "--board", "board", "--by", "head")[1]

    inline.clear()
    status, _, err = cli(*submit)
    assert (status, inline, "--replace" in err) == (2, [], True)
    status, out, _ = cli("verify", "board/submissions/lab@1/raw", "--rerun", "--tolerance", 0)
    assert (status, out.split()[0], bool(inline)) == (0, "reproduced", True)

    monkeypatch.setenv("FLAKY", "1")
    before = (tmp_path / "board/submissions/lab@1/raw/bundle.json").read_bytes()
    assert cli(*submit, "--replace", "--with-head", spec("Flaky"))[0] == 1
    assert (tmp_path / "board/submissions/lab@1/raw/bundle.json").read_bytes() == before
