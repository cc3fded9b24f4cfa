import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slbench.errors import InputError
from slbench.plugin.spec import Chain, Concat, Part, parse

values = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=6),
)
parts = st.builds(
    Part, st.sampled_from(["raw", "meta-ridge", "a.py:B"]), st.dictionaries(st.sampled_from("kn"), values)
)
specs = st.recursive(
    parts,
    lambda inner: st.builds(
        lambda kind, members: kind(tuple(members)),
        st.sampled_from([Chain, Concat]),
        st.lists(inner, min_size=2, max_size=3),
    ),
    max_leaves=5,
)


@settings(max_examples=200)
@given(specs)
def test_a_spec_is_read_back_from_its_spelling(spec):
    assert parse(str(spec)) == spec


@settings(max_examples=300)
@given(st.text("ab[]()+|=,'\" 1.", max_size=12))
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        spec = parse(text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert parse(str(spec)) == spec


def test_chaining_binds_tighter_than_concatenation():
    assert parse("a+b|c") == Concat((Part("a"), Chain((Part("b"), Part("c")))))
    assert parse("(a+b)|c") == Chain((Concat((Part("a"), Part("b"))), Part("c")))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("intfloat/e5-small-v2", "intfloat/e5-small-v2"),
        ("1e+3", 1000.0),
        ("False", False),
        ("'query: '", "query: "),
        (r"C:\my files (2)\o'clock.npy", r"C:\my files (2)\o'clock.npy"),
        ("(64,64)", (64, 64)),
        ("contexture[k=3]+raw", "contexture[k=3]+raw"),
    ],
)
def test_values(text, value):
    assert parse(f"x[v={text}]").params == {"v": value}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a name"),
        ("dct[k=8", "] is missing"),
        ("dct[8]", "expected name=value"),
        ("dct[k=8,k=9]", "k is set twice"),
        ("a+", "expected a name"),
        ("a]", "] closes nothing"),
        ("(" * 500, "50 brackets"),
        ("a" * 2000, "1000 characters"),
    ],
    ids=lambda text: text[:12],
)
def test_mistakes(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)
