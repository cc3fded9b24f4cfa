import bz2
import gzip

import pytest

from slbench import InputError
from slbench.tables.origin import Origin
from slbench.tables.read import read_table

OTHERS = {
    "cp932": ["京都", "大阪", "はい", "いいえ"],
    "euc_jp": ["とても良い商品です", "配送が遅かった"],
    "gbk": ["北京", "上海", "质量很好", "不满意"],
    "big5": ["臺北市", "高雄市", "品質很好"],
    "cp949": ["서울", "부산", "좋아요"],
    "cp1250": ["Gdańsk", "Łódź", "Wrocław"],
    "cp1253": ["Αθήνα", "Θεσσαλονίκη", "Πάτρα"],
    "cp1254": ["İstanbul", "Eskişehir", "Diyarbakır"],
    "cp1256": ["القاهرة", "الرياض", "ممتاز"],
    "koi8-r": ["Москва", "Казань", "хорошо"],
    "mac-roman": ["Zürich", "Genève", "Besançon", "très bien"],
}


@pytest.fixture
def saved(tmp_path):
    def saved(words, encoding, plain_rows=0):
        lines = ["x,y", *["0.5,plain"] * plain_rows, *(f"1.5,{word}" for word in words)]
        (tmp_path / "t.csv").write_bytes("\n".join(lines).encode(encoding))
        return tmp_path / "t.csv"

    return saved


@pytest.mark.parametrize("encoding", OTHERS)
def test_another_encoding_stops_and_the_one_that_is_named_reads_it(saved, encoding):
    path = saved(words := OTHERS[encoding] * 5, encoding)
    with pytest.raises(InputError, match="--encoding") as caught:
        read_table(path)
    suggested = str(caught.value).split("--encoding ")[1].split()[0]
    for name in (encoding, suggested):
        assert read_table(path, encoding=name)["y"].tolist() == words


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Zürich", "São Paulo", "Málaga"]),
        ("cp1252", ["£5", "20°", "7 €"]),
        ("cp1252", ["it’s fine", "“good” – or not"]),
        ("cp1251", ["Москва", "Казань", "Да"]),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 30_000])
def test_two_windows_encodings_open_and_are_named(saved, encoding, words, plain_rows):
    table = read_table(saved(words, encoding, plain_rows))
    assert table["y"].tolist()[-len(words) :] == words
    assert f"Windows-{encoding[2:]}" in Origin.of(table).notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_opens_without_a_note(saved, encoding):
    table = read_table(saved(OTHERS["cp932"], encoding))
    assert (table.columns[0], table["y"].tolist(), Origin.of(table).notes) == ("x", OTHERS["cp932"], ())


def test_utf_16_without_its_mark_has_to_be_named(saved):
    path = saved(["Zürich"] * 9, "utf-16-le")
    with pytest.raises(InputError, match="--encoding utf-16-le"):
        read_table(path)
    assert read_table(path, encoding="utf-16-le")["y"][0] == "Zürich"


def test_one_broken_character_does_not_garble_the_others(saved):
    path = saved(["Zürich"] * 9, "utf-8")
    path.write_bytes(path.read_bytes() + "\n2.5,Genève".encode("cp1252"))
    with pytest.raises(InputError, match="Line 11 is not text in utf-8"):
        read_table(path)


@pytest.mark.parametrize(("name", "message"), [("klingon", "No encoding"), ("ascii", "Line 2 is not text")])
def test_a_wrong_name_stops(saved, name, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(["Zürich"], "utf-8"), encoding=name)


def test_version_1_takes_any_encoding_for_one_that_it_knows(saved):
    assert len(read_table(saved(OTHERS["cp1250"], "cp1250"), version=1)) == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [("T.CSV.GZ", gzip.compress(b"x,y\n1,2\n")), ("t.Jsonl.BZ2", bz2.compress(b'{"x": 1, "y": 2}'))],
    ids=["gz", "bz2"],
)
def test_extensions_in_any_letter_case(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_table(tmp_path / name).to_dict("list") == {"x": [1], "y": [2]}
