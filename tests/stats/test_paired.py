from dataclasses import replace

import pytest

from slbench import InputError
from slbench.stats.bootstrap import difference
from slbench.stats.summary import Sides, summarise
from support.made_predictions import with_accuracies

CELL = with_accuracies(1000, a=0.8, b=0.81, c=0.85)


def test_a_cell_differs_from_itself_by_the_floor_alone():
    assert difference(CELL, ["a", "b"], CELL, ["b", "a"], "accuracy") == (0, (-0.003, 0.003))


def test_delta_is_a_paired_difference():
    gap = summarise(CELL, "accuracy", Sides(["a", "b"], ["c"]), 0.01)
    assert difference(CELL, ["c"], CELL, ["a", "b"], "accuracy") == (gap.delta, gap.interval)


def test_swapping_the_sides_mirrors_the_interval():
    other = with_accuracies(1000, seed=1, a=0.7)
    estimate, (low, high) = difference(CELL, ["a", "b"], other, ["a"], "accuracy")
    mirrored, bounds = difference(other, ["a"], CELL, ["a", "b"], "accuracy")
    assert estimate == pytest.approx(0.11)
    assert (mirrored, *bounds) == pytest.approx((-estimate, -high, -low))


def test_other_folds_are_refused():
    with pytest.raises(InputError, match="rows or folds"):
        difference(CELL, ["a"], replace(CELL, folds=CELL.folds[::-1]), ["a"], "accuracy")
