"""A saved model's predictions, probabilities and threshold, judged on rows that the run never saw."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slbench
from support.components import Letters, spec

RARE, THREE = [0, -3], [0, -1, -3]


def drawn(rows, intercepts, seed=0):
    """Inputs, classes, and the true probabilities that they were drawn from."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    truth = softmax(0.8 * X[:, : len(intercepts)] + intercepts, axis=1)
    return X, random.multinomial(1, truth).argmax(axis=1), truth


class OnlyPredicts:
    linear = True

    def fit(self, X, y):
        self.model = LogisticRegression(class_weight="balanced").fit(X, y)

    def predict(self, X):
        return self.model.predict(X)


@pytest.mark.parametrize("intercepts", [RARE, THREE], ids=["two", "three"])
@pytest.mark.parametrize(
    "head", ["ridge", "knn", LogisticRegression(class_weight="balanced"), OnlyPredicts()], ids=type
)
def test_a_rare_class_is_predicted_and_its_probability_is_honest(inline, head, intercepts):
    (X, y, _), (new, new_y, truth) = drawn(1500, intercepts), drawn(8000, intercepts, seed=1)
    model = slbench.run("raw", (X, y), heads=head, metric="roc-auc").model()
    found = model.predict_proba(new)
    assert found.min() > 0
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_allclose(found.mean(axis=0), truth.mean(axis=0), atol=0.02)
    constant, least = log_loss(new_y, np.tile(truth.mean(axis=0), (len(new), 1))), log_loss(new_y, truth)
    assert log_loss(new_y, found) < (constant + least) / 2
    ideal = balanced_accuracy_score(new_y, (truth / truth.mean(axis=0)).argmax(axis=1))
    assert balanced_accuracy_score(new_y, model.predict(new)) > ideal - 0.04


def test_under_accuracy_the_head_decides_and_probabilities_are_scikit_learns(inline):
    (X, y, _), (new, _, _) = drawn(400, [0, -1]), drawn(200, [0, -1], seed=1)
    y = np.array([10, 2])[y]  # their order as numbers is not their order as text
    report = slbench.run("raw", (X, y), heads=RidgeClassifier(30), metric="accuracy")
    plain = make_pipeline(StandardScaler(), RidgeClassifier(30))
    folds = PredefinedSplit(report.results[0].predictions.folds)
    expected = CalibratedClassifierCV(plain, cv=folds, ensemble=False).fit(X, y)
    model = report.model()
    assert (model.classes_.tolist(), model[-1].threshold) == ([2, 10], None)
    assert model.predict(new).tolist() == plain.fit(X, y).predict(new).tolist()
    for each in (model, clone(model).fit(X, y)):
        np.testing.assert_allclose(each.predict_proba(new), expected.predict_proba(new), atol=1e-3)


def test_by_default_six_rows_of_a_class_give_a_threshold_on_its_probability(inline):
    random = np.random.default_rng(0)
    y, new_y = np.repeat(["no", "yes"], [394, 6]), np.repeat(["no", "yes"], [3940, 60])
    X, new = (random.normal(size=(len(each), 2)) + (each == "yes")[:, None] for each in (y, new_y))
    model = slbench.run("raw", (X, y), heads="ridge").model()
    found, predicted = model.predict_proba(new)[:, 1], model.predict(new)
    assert ((found > model[-1].threshold) == (predicted == "yes")).all()
    assert found.mean() == pytest.approx(0.015, abs=0.01)
    assert balanced_accuracy_score(new_y, predicted) > 0.68


def test_remembering_a_group_earns_no_confidence(inline):
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(100), 5)
    table = pd.DataFrame(random.normal(size=(100, 4))[person] + random.normal(0, 0.01, (500, 4)))
    table = table.add_prefix("c").assign(person=person, y=random.integers(2, size=100)[person])
    model = slbench.run("raw", table, target="y", group="person", heads=KNeighborsClassifier(3)).model()
    assert np.abs(model.predict_proba(table) - 0.5).max() < 0.2


def test_in_time_only_the_past_earns_confidence_and_a_class_may_come_late(inline):
    random = np.random.default_rng(0)
    day = np.arange(700)
    y = random.permuted(np.tile([0, 1], (70, 1)), axis=1).ravel()[day // 5]
    table = pd.DataFrame({"day": day, "drift": np.sqrt(day), "y": np.where(day < 680, y, 2)})
    report = slbench.run(
        "raw", table, target="y", time="day", heads=KNeighborsClassifier(3), metric="roc-auc"
    )
    found = report.model().predict_proba(table[:680])
    assert found.shape == (680, 3)
    assert 0 < found.min() < found.max() < 0.65


def test_calibrating_encodes_no_text_again(inline):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(["banana", "kiwi", "fig"], 12)) for _ in range(100)]
    report = slbench.run(
        spec("MeanWord"), (texts, [text.count("banana") > 4 for text in texts]), heads="ridge"
    )
    Letters.seen.clear()
    model = report.model()
    assert not Letters.seen
    assert model.predict_proba(["banana", "kiwi"])[:, 1].round().tolist() == [1, 0]


def test_a_banks_customers_who_say_yes_are_found(inline, cli, shared_data, tmp_path):
    path = shared_data / "user-files" / "bank-additional.csv"
    options = ["--target", "y", "--drop", "duration", "--rows", 1000, "--heads", "ridge,logistic,knn"]
    assert cli("run", "--on", path, *options, "--save-model", "m.pkl", "--predictions", "p.csv")[0] == 0
    model = pickle.loads((tmp_path / "m.pkl").read_bytes())
    new = pd.read_csv(path, sep=";").drop(index=pd.read_csv("p.csv").row - 2)
    yes, found = new.y == "yes", model.predict_proba(new)[:, 1]
    assert balanced_accuracy_score(new.y, model.predict(new)) > 0.66
    for part in np.array_split(np.argsort(found), 4):
        share = yes.iloc[part].mean()  # the model had about 250 rows like these to learn it from
        assert found[part].mean() == pytest.approx(share, abs=2.5 * np.sqrt(share * (1 - share) / 250))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_each_row_of_a_file_gets_its_own_prediction(inline, tmp_path, suffix):
    random, worth = np.random.default_rng(0), {"250": 0, "250.0": 100, "428": 70, "V45": 20}
    table = pd.DataFrame({"dx": list(worth) * 50, "shop": random.choice(["BP", "Total"], 200)})
    table["a"] = random.normal(size=200).round(3)
    table.assign(y=table.dx.map(worth) + table.a).to_csv(tmp_path / "train.csv", index=False)
    model = slbench.run("raw", tmp_path / "train.csv", target="y", heads="ridge").model()
    rows = [
        [None, None, "unknown"],
        ["250.0", "BP", "1"],
        ["250", "BP", "1"],
        [None] * 3,
        ["428", "Total", "2"],
    ]
    new, path = pd.DataFrame(rows, columns=list(table)), tmp_path / f"new.{suffix}"
    if suffix == "jsonl":
        new.to_json(path, orient="records", lines=True)
    else:
        getattr(new, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(path, index=False)
    np.testing.assert_allclose(model.predict(path), [47.5, 101, 1, 47.5, 72], atol=0.5)
    alone = [model.predict(new[at : at + 1])[0] for at in range(len(new))]
    np.testing.assert_allclose(model.predict(path), alone, atol=1e-3)
