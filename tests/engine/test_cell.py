"""The engine against a nested search written out with scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

import slbench
from slbench.engine.tasks import Fit, Freeze
from support.components import Letters, Quadratic, spec, specs
from support.samples import plane, ring

ALPHAS = [0.1, 30.0, 300.0]


class ClippedRidge(Ridge):
    def fit(self, X, y):
        self.range_ = y.min(), y.max()
        return super().fit(X, y)

    def predict(self, X):
        return super().predict(X).clip(*self.range_)


def nested(model, grid, X, y, folds):
    return [
        GridSearchCV(model, grid, cv=PredefinedSplit(folds[folds != fold])).fit(
            X[folds != fold], y[folds != fold]
        )
        for fold in range(5)
    ]


def test_shared_inner_fits_give_the_nested_search(inline):
    X, y = plane(80, noise=3)
    head = slbench.Head("ols", linear=True, regressor=Ridge, candidates={"alpha": ALPHAS})
    result = slbench.run("raw", (X, y), heads=head).results[0]
    folds, ours = result.predictions.folds, result.cell.heads["ols"]
    searches = nested(
        make_pipeline(StandardScaler(), ClippedRidge()), {"clippedridge__alpha": ALPHAS}, X, y, folds
    )
    assert ours.search.chosen == [search.best_index_ for search in searches]
    np.testing.assert_allclose(
        ours.search.inner, [s.cv_results_["mean_test_score"] for s in searches], atol=1e-5
    )
    expected = [
        r2_score(y[folds == fold], search.predict(X[folds == fold])) for fold, search in enumerate(searches)
    ]
    np.testing.assert_allclose(ours.folds, expected, atol=1e-5)
    assert len(inline) == 15


def test_a_tuned_representation_gives_every_head_the_selectors_choice(inline):
    X, _ = plane(200)
    y = X[:, 0] ** 2 + X[:, 1]
    powers = slbench.Representation("powers", PolynomialFeatures, candidates={"degree": [1, 2]})
    result = slbench.run(powers, (X, y), heads=["ridge", "knn"]).results[0]
    assert result.cell.search.chosen == [1] * 5
    assert result.cell.heads["ridge"].mean > 0.97
    degrees = {task.tree.blocks[0].step.params["degree"] for task in inline if task.head.name == "knn"}
    assert degrees == {2}
    assert len(inline) == 2 * 10 + 5 + 15


def test_any_classifier_is_a_head(inline):
    table = ring()
    result = slbench.run(spec("Columns"), table, target="y", heads=SVC()).results[0]
    X, folds = table[["a", "b", "noise"]].to_numpy(), result.predictions.folds
    for fold in range(5):
        model = make_pipeline(StandardScaler(), SVC()).fit(X[folds != fold], table.y[folds != fold])
        assert result.cell.heads["SVC"].folds[fold] == model.score(X[folds == fold], table.y[folds == fold])


def test_a_class_that_a_split_lacks_does_not_stop_xgboost(inline):
    table = ring(210).assign(day=np.arange(210))
    table.loc[150::2, "y"] = "latecomer"  # sorts between the other two
    report = slbench.run("raw", table, target="y", time="day", heads="xgboost[n_estimators=5]")
    assert report.complete


def test_a_repeated_run_does_nothing_and_more_does_only_the_new_work(inline):
    def run(representations, *heads):
        inline.clear()
        return slbench.run(specs(*representations), ring(), target="y", heads=specs(*heads))

    first = run(["Columns"], "LeastSquares")
    assert run(["Columns"], "LeastSquares").to_dict() == first.to_dict()
    assert inline == []
    run(["Columns"], "LeastSquares", "Quadratic")
    assert [task.head.name for task in inline] == [spec("Quadratic")] * 15
    run(["Columns", "NearestLabel"], "LeastSquares", "Quadratic")
    assert [task.tree.blocks[0].step.name for task in inline] == ["NearestLabel"] * 30


def test_linear_heads_start_first_though_another_takes_longer(inline):
    dear = slbench.Head("dear", linear=False, classifier=Quadratic, candidates={"alpha": range(1, 9)})
    slbench.run(spec("Columns"), ring(), target="y", heads=[dear, spec("LeastSquares")])
    assert [task.head.linear for task in inline[:10]] == [True] * 10


def test_a_frozen_stage_sees_each_distinct_text_once_whatever_is_built_on_it(inline):
    random = np.random.RandomState(0)
    words = [" ".join(random.choice(["banana", "kiwi", "fig", "plum"], 30)) for _ in range(400)]
    table = pd.DataFrame({"text": words + words[:50]})
    table["y"] = table.text.str.count("banana") + 0.0
    Letters.seen.clear()
    pooled = [spec("MeanWord"), spec("MeanWord") + "[power=2]"]
    report = slbench.run(
        pooled, table, target="y", text="text", task="regression", heads=spec("LeastSquares")
    )
    chunks = [chunk for chunk in Letters.seen if len(chunk) > 6]  # the others are the spot check's
    assert len(chunks) > 2
    assert sorted(text for chunk in chunks for text in chunk) == sorted(words)
    assert report.results[0].cell.summary.linear > 0.98  # so the rows came back in their own order
    assert {type(task) for task in inline} == {Freeze, Fit}


def test_tokens_must_be_pooled(inline):
    with pytest.raises(slbench.InputError, match="a head needs a vector"):
        slbench.run(
            spec("Letters"), ([f"a b{n}" for n in range(40)], np.arange(40) % 2), heads=spec("LeastSquares")
        )


def test_code_without_a_source_file_is_never_cached(inline, scratch_home):
    namespace = {"__name__": "__main__"}
    exec("class Same:\n def fit(self, X): return self\n def transform(self, X): return X", namespace)
    for _ in range(2):
        inline.clear()
        slbench.run(namespace["Same"](), plane(), heads=spec("LeastSquares"))
        assert len(inline) == 15
    assert not list(scratch_home.glob("cache/once-*"))


def test_a_failure_is_not_cached(inline, monkeypatch):
    def run():
        return slbench.run(spec("Columns"), ring(), target="y", heads=specs("LeastSquares", "Flaky"))

    monkeypatch.setenv("FLAKY", "1")
    cell = run().results[0].cell
    assert cell.heads[spec("Flaky")].error == "RuntimeError: not today"
    assert (cell.status, cell.summary.delta) == ("incomplete", None)
    assert sum(task.head.name == spec("Flaky") for task in inline) == 1
    monkeypatch.delenv("FLAKY")
    assert run().complete


def test_an_extra_head_does_not_enter_delta(inline):
    options = {"target": "y", "heads": [spec("LeastSquares"), "knn[n_neighbors=100]"]}
    plain = slbench.run("raw", ring(), **options).results[0].cell
    extra = slbench.run("raw", ring(), with_heads=spec("Quadratic"), **options).results[0].cell
    assert extra.summary == plain.summary
    assert extra.heads[spec("Quadratic")].extra


def test_a_target_far_from_zero_keeps_its_score(inline):
    X, y = plane()
    near, far = (slbench.run("raw", (X, y + shift), heads="ridge").results[0].cell for shift in (0, 1e9))
    assert far.summary.linear == pytest.approx(near.summary.linear, abs=1e-5)
