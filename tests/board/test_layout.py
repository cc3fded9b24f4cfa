from hypothesis import given
from hypothesis import strategies as st

from slbench.bundle.layout import slug


@given(st.lists(st.text() | st.text("aA-./|[]=", max_size=4), unique=True))
def test_slugs_are_safe_and_distinct_even_without_case(names):
    names = {*names, *map(slug, names), "con", "x" * 300}
    slugs = [slug(name) for name in names]
    assert len({each.casefold() for each in slugs}) == len(names)
    for each in slugs:
        assert set(each) <= set("abcdefghijklmnopqrstuvwxyz0123456789_+@-")
        assert each[0].isalnum() and len(each) <= 60 and each != "con"
