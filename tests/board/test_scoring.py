import pytest
from sklearn.metrics import accuracy_score, r2_score

from slbench.bundle.schema import HeadResult
from slbench.bundle.scoring import score_cell
from slbench.registry import Rules
from support.bundles import make_cell


@pytest.mark.parametrize(("metric", "score"), [("accuracy", accuracy_score), ("r2", r2_score)])
def test_scores_equal_scikit_learns(metric, score):
    cell, predictions = make_cell("d", metric, (0.7, 0.9))
    folds = [predictions.folds == fold for fold in range(5)]
    for name, head in cell.heads.items():
        expected = [score(predictions.target[rows], predictions.heads[name][rows]) for rows in folds]
        assert head.folds == pytest.approx(expected)
        assert head.mean == pytest.approx(sum(expected) / 5)
    best = {k: max(h.mean for h in cell.heads.values() if h.kind == k) for k in ("linear", "nonlinear")}
    assert cell.summary.delta == pytest.approx(best["nonlinear"] - best["linear"])
    assert cell.summary.delta_selected is not None


def test_an_extra_head_never_enters_delta_even_when_it_fails():
    plain, _ = make_cell("d", "accuracy", (0.7, 0.8))
    cell, predictions = make_cell("d", "accuracy", (0.7, 0.8), extra={"oracle": 1.0})
    assert (cell.heads["oracle"].mean, cell.summary) == (1.0, plain.summary)
    failed = cell.heads | {"broken": HeadResult(kind="linear", extra=True, error="crashed")}
    assert score_cell(predictions, failed, "accuracy", Rules()).summary == plain.summary


def test_a_failed_head_leaves_no_delta_and_no_verdict():
    cell, predictions = make_cell("d", "accuracy", (0.7, 0.9))
    failed = cell.heads | {"knn": HeadResult(kind="nonlinear", error="timed out")}
    heads, summary, _ = score_cell(predictions, failed, "accuracy", Rules())
    assert (summary.delta, summary.interval, summary.verdict, heads["knn"].mean) == (None,) * 4
    assert (summary.linear, heads["xgboost"]) == (cell.summary.linear, cell.heads["xgboost"])
