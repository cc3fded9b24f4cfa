import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slbench.cache import Cache, make_key, single_use, size_limit
from slbench.errors import InputError


def test_values_come_back_and_writing_to_one_changes_no_file(tmp_path):
    cache, frame = Cache(tmp_path), pd.DataFrame({"x": [1.5, None], "c": pd.Categorical(["a", "b"])})
    cache["k"] = {"frame": frame, "ragged": [np.ones((2, 3)), np.empty((0, 3))], "turned": np.eye(3, 4).T}
    found = cache["k"]
    pd.testing.assert_frame_equal(found["frame"], frame)
    np.testing.assert_array_equal(found["turned"], np.eye(3, 4).T)
    assert not found["ragged"][0].flags.owndata
    found["ragged"][0][:] = 7
    assert cache["k"]["ragged"][0].max() == 1


@given(st.data())
def test_any_damage_makes_an_entry_absent(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("cache")
    Cache(folder)["k"] = np.arange(20)
    content = bytearray((folder / "k").read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at] ^= 1
    (folder / "k").write_bytes(content[:at] if data.draw(st.booleans()) else content)
    assert "k" not in Cache(folder)


def test_pruning_removes_what_was_used_longest_ago(tmp_path):
    cache = Cache(tmp_path)
    for age, key in enumerate("abcd"):
        cache[key] = np.zeros(1000)
        os.utime(tmp_path / key, (age, age))
    assert cache["a"] is not None
    assert cache.prune(limit=17_000, keep={"b"}).entries == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_keys_made_from_a_single_use_token_are_forgotten_together(tmp_path):
    cache, token = Cache(tmp_path), single_use()
    cache[make_key("fit", [make_key(token)])] = 1
    cache[make_key("fit")] = 2
    cache.forget(token)
    assert cache.usage().entries == 1


def test_the_cap_must_be_a_number(monkeypatch):
    monkeypatch.setenv("SLBENCH_CACHE_GB", "lots")
    with pytest.raises(InputError, match="SLBENCH_CACHE_GB"):
        size_limit()
