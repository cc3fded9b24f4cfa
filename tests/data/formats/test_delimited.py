import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slbench.tables.read import read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(text, encoding="utf-8"):
        read.path.write_bytes(text.encode(encoding))
        return read_table(read.path)

    read.path = tmp_path_factory.mktemp("csv") / "t.csv"
    return read


@given(st.lists(st.text(',;|\t\n"\\ xé猫', max_size=8), min_size=1, max_size=12), st.sampled_from(",;|\t"))
def test_any_text_survives_the_csv_writer(read, texts, separator):
    texts = [f"{start}{text}z" for start, text in zip('x"' * 6, texts, strict=False)]
    with read.path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("n", "text"), *enumerate(texts)])
    assert read_table(read.path)["text"].tolist() == texts


@pytest.mark.parametrize("texts", [['"Great" it is', "fine", "5 inch"], ['"Great it is', "fine", 'just 5"']])
def test_stray_quotes_in_tsv_swallow_no_rows(read, texts):
    assert read("text\ty\n" + "".join(f"{text}\t1\n" for text in texts))["text"].tolist() == texts


def test_quotes_escaped_with_backslashes(read):
    assert read('text,y\n"a \\"fine\\" one, too",1\nb,2\n')["text"].tolist() == ['a "fine" one, too', "b"]


def test_a_gap_in_a_single_column_keeps_its_place(read):
    assert read("y\na\n\nb\n\n")["y"].fillna("gap").tolist() == ["a", "gap", "b"]


def test_a_single_column_with_decimal_commas(read):
    assert read("y\n1,5\n2,25\n")["y"].tolist() == ["1,5", "2,25"]


def test_first_and_last_rows_with_gaps_are_data(read):
    table = read("text,stars\nno stars yet,\n" + "fine,1\n" * 8 + "none here,\n")
    assert table["text"].iloc[[0, -1]].tolist() == ["no stars yet", "none here"]
    assert len(read("a,b,c\n1,2,\n" + "1,2,3\n" * 8 + "1,2\n")) == 10
    assert len(read("a,b\n,\nNA,\n" + "1,2\n" * 8)) == 9


@pytest.mark.parametrize("last", ["31,", "30,7", ",1"])
def test_a_last_row_that_is_not_all_sums_is_data(read, last):
    assert len(read("a,b\n1,1\n" + "1,0\n" * 29 + last)) == 31


def test_long_identifiers_keep_their_digits(read):
    assert read("a,b\n12345678901234567891,1\n12345678901234567892,2\n")["a"].nunique() == 2


def test_repeated_and_empty_names(read):
    assert read("a,a,,b\n1,2,3,4\n").columns.tolist() == ["a", "a (2)", "unnamed 3", "b"]
    assert read("a,,,,y\n" + "1,2,3,4,5\n" * 9).columns[[0, -1]].tolist() == ["a", "y"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Très bon café, déjà vu à Noël", "cp1252"),
        ("Größe für 5 € über Maß", "cp1252"),
        ("Очень хороший товар, всем советую", "cp1251"),
        ("Łódź", "utf-8"),  # its bytes make likelier letters in Windows-1251
        ("とても良い 👍🏽", "utf-16"),
        ("Ã©§¶•ªº¿¡ ╔═╗ \x1b[31m ☃☃☃ Ǆǅǆ", "utf-8"),
    ],
)
def test_encodings(read, text, encoding):
    assert read("text;y\n" + f"{text};1\n" * 20, encoding)["text"].tolist() == [text] * 20


@pytest.mark.parametrize("numbers_before", [0, 300])
def test_a_gap_or_a_word_is_found_anywhere_among_numbers(read, numbers_before):
    table = read("a,b,c\n" + "1,1,1\n" * numbers_before + "N/A,2,2\n2,soon,2\n")
    assert [dtype.kind for dtype in table.dtypes] == ["f", "O", "f"]
    assert table["a"].isna().tolist() == [False] * numbers_before + [True, False]
