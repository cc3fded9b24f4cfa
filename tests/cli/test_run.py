import json
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from slbench.cache import Cache
from support.components import spec, specs
from support.samples import plane, ring

CHEAP = ["--heads", ",".join(specs("LeastSquares", "Quadratic"))]
ON = ["--on", "ring.csv", "--target", "y"]


@pytest.fixture(autouse=True)
def file(tmp_path, inline):
    ring(400).to_csv(tmp_path / "ring.csv", index=False)


def words(text):
    return " ".join(text.split())


def test_it_ends_in_a_table_and_a_sentence_within_80_columns(cli):
    status, out, err = cli("run", *ON, "--heads", "ridge,logistic,knn")
    assert status == 0
    assert "400 rows" in err
    assert max(map(len, out.splitlines())) <= 80
    assert "Best: knn on raw" in out
    assert "A linear head is not enough on raw: knn gains" in words(out)


def test_a_linear_target_gives_linear_suffices_and_a_projection_that_drops_it_is_lossy(cli):
    X, y = plane(400)
    pd.DataFrame(X.round(4)).add_prefix("c").assign(y=y.round(4)).to_csv("plane.csv", index=False)
    status, out, _ = cli(
        "run", "random-projection[n=2]", "raw", "--on", "plane.csv", "--target", "y", *CHEAP, "--json"
    )
    found = json.loads(out)
    assert status == 0
    assert [result["verdict"] for result in found["results"]] == ["lossy", "linear-suffices"]
    lossy, raw = found["results"]
    difference = found["differences"][0]
    assert (difference["baseline"], difference["heads"]) == ("raw", "linear")
    assert difference["difference"] == pytest.approx(lossy["linear"] - raw["linear"])
    assert difference["interval"][1] < 0


def test_json_holds_the_documented_fields(cli):
    [result] = json.loads(cli("run", *ON, *CHEAP, "--json")[1])["results"]
    head = result["heads"][spec("Quadratic")]
    assert [result[key] for key in ("representation", "dataset", "status", "rows", "metric")] == [
        *("raw", "ring.csv", "complete", 400, "accuracy")
    ]
    assert (head["kind"], head["mean"]) == ("nonlinear", pytest.approx(np.mean(head["folds"])))
    assert result["delta"] == pytest.approx(result["nonlinear"] - result["linear"])
    assert result["interval"][0] < result["delta"] < result["interval"][1]
    assert set(head["recall"]) == {"inner", "outer"}


def test_unused_columns_beside_a_text_are_mentioned(cli):
    ring().assign(note=[f"kiwi fig{n}" for n in range(150)]).to_csv("ring.csv", index=False)
    _, _, err = cli("run", "tfidf", *ON, "--text", "note", "--dry-run")
    assert 'Not used: 4 other columns. "tfidf+raw" would use them too.' in err


def test_predictions_and_folds_line_up_with_the_file_though_rows_are_left_out(cli):
    table = ring(400)
    table.loc[[0, 17], "y"] = None
    table.to_csv("ring.csv", index=False)
    [result] = json.loads(cli("run", *ON, *CHEAP, "--json", "--predictions", "out.csv")[1])["results"]
    written, folds = pd.read_csv("out.csv"), json.loads(cli("folds", *ON)[1])
    assert [row for row, fold in enumerate(folds) if fold is None] == [0, 17]
    assert written.target.tolist() == table.y[written.row - 2].tolist()
    assert written.fold.tolist() == [folds[row - 2] for row in written.row]
    accuracy = (written[spec("Quadratic")] == written.target).groupby(written.fold).mean()
    assert accuracy.tolist() == pytest.approx(result["heads"][spec("Quadratic")]["folds"])


def test_a_label_does_not_become_a_formula(cli):
    ring().replace({"inner": "=1+1"}).to_csv("ring.csv", index=False)
    cli("run", *ON, *CHEAP, "--predictions", "out.csv")
    assert set(pd.read_csv("out.csv").target) == {"'=1+1", "outer"}


def test_a_saved_model_predicts_new_rows_of_a_file_or_a_frame(cli, tmp_path):
    assert cli("run", *ON, "--heads", "ridge,knn", "--save-model", "model.pkl")[0] == 0
    model, new = pickle.loads((tmp_path / "model.pkl").read_bytes()), ring(300, seed=5)
    new.drop(columns="y").iloc[:, ::-1].to_csv("new.csv", index=False, sep=";", decimal=",")
    assert (model.predict(new) == new.y).mean() > 0.8
    assert model.predict("new.csv").tolist() == model.predict(new).tolist()
    assert model.predict(new.iloc[:1]).tolist() == model.predict(new)[:1].tolist()


def test_the_curve_trains_on_fewer_rows_and_ends_at_the_run_itself(cli, inline):
    [result] = json.loads(cli("run", *ON, *CHEAP, "--curve", "--json")[1])["results"]
    assert [point["rows"] for point in result["curve"]] == [50, 100, 200, 400]
    assert result["curve"][-1]["delta"] == result["delta"]
    labelled = [int(Cache()[task.labels.key][-1].labelled.sum()) for task in inline]
    assert Counter(labelled) == dict.fromkeys([50, 100, 200, 400], 30)
    assert "Doubling the labels" in cli("run", *ON, *CHEAP, "--curve")[1]


def test_a_dry_run_fits_nothing(cli, inline):
    status, out, _ = cli("run", *ON, "--dry-run")
    assert (status, inline) == (0, [])
    assert "This will take about" in out
    assert "GB of memory" in out


def test_the_estimate_follows_the_width_that_parameters_and_choices_give(cli):
    def seconds(representation):
        return json.loads(cli("run", representation, *ON, "--dry-run", "--json", "--jobs", 1)[1])["seconds"]

    assert seconds("contexture[dimension=512]") > 3 * seconds("contexture[dimension=8]")
    assert seconds("auto") > seconds("meta-ridge") + seconds("s3m[pairs=96]")
    assert seconds("pca[n=many]") == seconds("pca")


def test_the_estimate_follows_the_classes_where_a_cost_names_them(cli):
    def seconds(representation, classes):
        table = ring()
        table.assign(y=[f"class {row % classes}" for row in range(len(table))]).to_csv(
            "some.csv", index=False
        )
        on = ["--on", "some.csv", "--target", "y", "--heads", "knn", "--dry-run", "--json", "--jobs", 1]
        return json.loads(cli("run", representation, *on)[1])["seconds"]

    teacher, pca = (seconds(spec, 10) - seconds(spec, 3) for spec in ("contexture-teacher", "pca"))
    assert teacher > pca + 1.5


def test_what_would_not_fit_in_memory_is_refused_before_it_starts(cli, inline, monkeypatch):
    monkeypatch.setattr("slbench.engine.workers.machine.free_memory", lambda: 3e8)
    status, _, err = cli("run", *ON)
    assert (status, inline) == (2, [])
    assert "--rows" in err


def test_one_side_alone_has_no_delta_and_a_failed_head_exits_1(cli, monkeypatch):
    status, out, _ = cli("run", *ON, "--heads", "ridge")
    assert (status, "There is no Δ" in out) == (0, True)
    monkeypatch.setenv("FLAKY", "1")
    status, out, _ = cli("run", *ON, "--heads", f"ridge,{spec('Flaky')}")
    assert (status, "not today" in words(out)) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "rwa", *ON], 'Did you mean "raw"'),
        (["run", *ON, "--heads", "rigde"], 'Did you mean "ridge"'),
        (["run", *ON, "--metric", "acuracy"], 'Did you mean "accuracy"'),
        (["run", *ON, "--metric", "r2"], "classification task"),
        (["run", *ON, "--protocol", "quik"], 'Did you mean "quick"'),
        (["run", *ON, "--margin", "-1"], "--margin"),
        (["run", *ON, "--jobs", "0"], "--jobs"),
        (["run", *ON, "--rows", "3"], "--rows"),
        (["run", *ON, "--device", "tpu"], "--device"),
        (["run", *ON, "--predictions", "ring.csv"], "would be overwritten"),
        (["run", *ON, "--report", "nowhere/page.html"], "Can't write"),
        (["run", *ON, "--traget", "y"], 'Did you mean "--target"'),
        (["run", "--on", "ring.csv", "--target", "shops"], 'Did you mean "shop"'),
        (["run", "--on", "ring.csv"], "--target"),
        (["run", "--on", "absent.csv", "--target", "y"], "no such file"),
        (["run", "--on", "stater"], 'Did you mean "starter"'),
        (["run", "--on", "wine", "--target", "ash"], "fixes its own columns"),
        (["run", "--on", "starter", "--save-model", "m.pkl"], "one dataset"),
        (["run", "--on", "diabetes-progression", "--heads", "logistic"], "regression task"),
        (["run"], "--on"),
        (["folds", "--on", "starter"], "is a suite"),
        (["submit", "raw", "--suite", "tabula"], 'Did you mean "tabular"'),
        (["rnu"], 'Did you mean "run"'),
    ],
)
def test_bad_input_is_one_line_and_exit_2(cli, arguments, cause):
    status, out, err = cli(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


def test_show_and_compare_mean_your_run_before_the_public_entries(cli):
    assert "smooth-steps" in cli("compare", "raw", "s3m")[1]
    cli("run", "raw", "s3m", *ON, "--heads", "ridge", "--rows", 60)
    assert "ring.csv" in cli("show", "raw")[1]
    assert "ring.csv" in cli("compare", "raw", "s3m")[1]


def test_a_suite_with_several_representations_compares_them_on_each_dataset(cli):
    status, out, _ = cli("run", "raw", "pca[n=1]", "--on", "starter", *CHEAP)
    compared = out.partition("Paired difference from raw")[2]
    assert status == 0
    assert compared.count("pca[n=1]") == 4
    assert max(map(len, out.splitlines())) <= 80
