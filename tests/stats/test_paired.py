from dataclasses import replace

import pytest

from slbench import InputError
from slbench.registry import Rules
from slbench.stats.bootstrap import difference
from slbench.stats.summary import Sides, summarise
from support.made_predictions import with_accuracies

CELL = with_accuracies(1000, a=0.8, b=0.81, c=0.85)


def test_a_cell_differs_from_itself_by_the_floor_alone():
    assert difference(CELL, ["a", "b"], CELL, ["b", "a"], "accuracy", Rules()) == (0, (-0.003, 0.003))


def test_delta_is_a_paired_difference():
    gap, _, _ = summarise(CELL, "accuracy", Sides(["a", "b"], ["c"]), Rules())
    assert difference(CELL, ["c"], CELL, ["a", "b"], "accuracy", Rules()) == (gap.delta, gap.interval)


def test_swapping_the_sides_mirrors_the_interval():
    other = with_accuracies(1000, seed=1, a=0.7)
    estimate, (low, high) = difference(CELL, ["a", "b"], other, ["a"], "accuracy", Rules())
    mirrored, bounds = difference(other, ["a"], CELL, ["a", "b"], "accuracy", Rules())
    assert estimate == pytest.approx(0.11)
    assert (mirrored, *bounds) == pytest.approx((-estimate, -high, -low))


def test_other_folds_are_refused():
    with pytest.raises(InputError, match="rows or folds"):
        difference(CELL, ["a"], replace(CELL, folds=CELL.folds[::-1]), ["a"], "accuracy", Rules())
