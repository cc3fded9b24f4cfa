from collections import Counter

import pandas as pd
import pytest

from slbench import InputError
from slbench.data.prepare import prepare
from slbench.plugin.components import Roles
from slbench.tables.read import read_table


@pytest.fixture
def run(tmp_path):
    def run(labels, **roles):
        """On a CSV file with these labels as the target and as an input."""
        lines = [f"{label},{label},{row if row else ''}" for row, label in enumerate(labels)]
        (tmp_path / "t.csv").write_text("\n".join(["x,y,when", *lines]))
        return prepare(read_table(tmp_path / "t.csv"), Roles.of("y", **roles), "test")

    return run


def names(data):
    return [data.classes[code] for code in data.y]


def look(data):
    return " ".join(" ".join(data.notes).split())


@pytest.mark.parametrize(
    "labels",
    [
        ["1.1", "1.10"] * 15,
        ["1.1", "1.10", "1.2"] * 10,
        [f"1.{minor}" for minor in range(1, 13)] * 5,
        ["1.1", "1.10", "1.20", "other"] * 10,
    ],
)
def test_codes_that_are_equal_as_numbers_are_different_classes(run, labels):
    assert names(run(labels)) == labels
    assert names(prepare(pd.DataFrame({"y": labels}), Roles.of("y"), "test")) == labels


def test_codes_stay_with_their_rows_and_inputs_stay_numbers(run):
    data = run(["1.1", "", "NA", *["1.10", "1.1", "2.0", "2"] * 10], time="when")
    assert names(data) == ["1.10", "1.1", "2", "2"] * 10
    assert data.frame["x"].tolist() == [1.1, 1.1, 2, 2] * 10
    assert "equal as numbers: 1.1, 1.10" in look(data)


def test_whole_numbers_are_one_class_however_they_were_exported(run):
    assert Counter(names(run(["1", "1.0", "1.00", "0", "0.0"] * 6))) == {"1": 18, "0": 12}


def test_amounts_in_two_formats_stay_amounts(run):
    data = run([f"{n / 4}" for n in range(30)] + ["1.50"])
    assert (data.task, data.y[-1]) == ("regression", 1.5)
    assert "1.5 and 1.50 are equal" in look(data)
    assert run(["1.1", "1.10", "2"] * 10, task="regression").y.tolist() == [1.1, 1.1, 2] * 10


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "EMEA", "APAC"],
        ["NA", "Europe"],
        ["NA", "DE", "FR", "US"],
        ["None", "Mild", "Severe"],
        ["None", "1", "2", "3+"],
    ],
)
def test_a_class_that_looks_missing_is_kept_and_named(run, labels):
    data = run(labels * 12)
    assert names(data) == labels * 12
    assert f"if it means missing): {labels[0]}" in look(data)


def test_a_declared_category_is_a_class():
    labels = ["NA", "HA", "PB1"] * 10
    assert names(prepare(pd.DataFrame({"y": pd.Categorical(labels)}), Roles.of("y"), "test")) == labels


@pytest.mark.parametrize("labels", [["NA", "YES", "NO"], ["N/A", "spam", "ham"], ["None", "0", "1"]])
def test_a_word_taken_as_missing_is_a_caution(run, labels):
    data = run(labels * 12)
    assert names(data) == labels[1:] * 12
    assert data.cautions[0] == f'Left out 12 rows whose target is "{labels[0]}"; rename it if it is a class'


def test_what_cannot_be_a_class_is_no_caution(run):
    data = run(["NA"] * 4 + ["", "#N/A", "spam", "ham"] * 12, drop=("x",))
    assert (len(data), data.cautions) == (24, ())


def test_a_lost_second_class_is_named(run):
    with pytest.raises(InputError, match=r'nothing to predict.*25 rows whose target is "NA"'):
        run(["NA", "Other"] * 25)


@pytest.mark.parametrize("labels", [["1.5", "2.5", "NA"], ["1.50", "2.50", "NA"]])
def test_a_gap_among_plain_numbers_is_no_caution(run, labels):
    data = run(labels * 12, drop=("x", "when"))
    assert (data.classes, data.cautions) == (("1.5", "2.5"), ())


@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        (["Private", "Private", "PRIVATE", "State"], ["Private", "State"]),
        (["no", "no", "No", "NO", "yes"], ["no", "yes"]),
        (["M", "m", "F", "f"], ["F", "M"]),
        (["A"] * 5 + ["B"] * 5 + ["a", "b"], ["A", "B"]),
        (["A11", "a11", "A12"], ["A11", "A12"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["AA"] * 20 + ["Aa", "aa"], ["AA", "Aa", "aa"]),
        (["AaBb", "AABB", "aabb"], ["AABB", "AaBb", "aabb"]),
        (["A/A", "A/a", "a/a"], ["A/A", "A/a", "a/a"]),
        (["A", "a", "B", "b"], ["A", "B", "a", "b"]),
    ],
)
def test_letter_case_counts_in_symbols_and_not_in_words(run, labels, kept):
    data = run(labels * 10)
    assert list(data.classes) == data.frame["x"].cat.categories.tolist() == kept
    assert data.frame["x"].tolist() == names(data)


def test_version_1_merges_case_in_every_target_and_no_input():
    labels = ["AA", "Aa", "Private", "PRIVATE"] * 10
    data = prepare(pd.DataFrame({"x": labels, "y": labels}), Roles.of("y"), "test", version=1)
    assert (data.classes, data.frame["x"].tolist()) == (("AA", "PRIVATE"), labels)


@pytest.mark.parametrize(
    "labels",
    [
        [["red"], ["red", "big"], []],
        [("red",), ("big",), ("big", "red")],
        ["['red']", "['big']", "['big', 'red']"],
        ['["red"]', '["red","big"]'],
        ["[red]", "[red, big]", "[big, red]"],
        *([f"a{mark}b", f"b{mark}a", "c"] for mark in ("|", ";", ", ", " + ")),
        *([f"a{mark}b", f"b{mark}a", "a"] for mark in "/ "),
    ],
    ids=str,
)
def test_tags_are_not_classes(labels):
    table = pd.DataFrame({"y": labels * 20})
    with pytest.raises(InputError, match="several tags"):
        prepare(table, Roles.of("y"), "test")
    assert len(prepare(table, Roles.of("y"), "test", version=1).classes) > 1


@pytest.mark.parametrize(
    "labels",
    [
        ["Food, drink", "Food", "Arts, crafts"],
        ["EUR/USD", "USD/EUR", "Sci/Tech"],
        ["1-0", "0-1", "en-de", "de-en"],
        ["(0, 10]", "(10, 20]"],
        [["red"], ["big"]],
    ],
    ids=str,
)
def test_labels_with_separators_are_classes(labels):
    assert len(prepare(pd.DataFrame({"y": labels * 20}), Roles.of("y"), "test").classes) == len(labels)
