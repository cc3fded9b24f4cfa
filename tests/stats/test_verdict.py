import pytest

from slbench.registry import Rules
from slbench.stats.summary import against_reference, decide, rows_to_settle
from support.made_predictions import with_accuracies

CELL = with_accuracies(2000, line=0.7, tree=0.7)


def test_an_interval_that_touches_the_margin_is_inconclusive():
    assert decide((0.01, 0.02), 0.01, True) == decide((0.0, 0.01), 0.01, True) == "inconclusive"


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("linear-suffices", "lossy"),
        ("inconclusive", "lossy"),
        ("nonlinear-wins", "nonlinear-wins"),
        ("no-signal", "no-signal"),
        (None, None),
    ],
)
def test_lossy_takes_its_place_in_the_order(own, expected):
    reference = with_accuracies(2000, seed=1, line=0.6, tree=0.9)
    assert against_reference(own, CELL, reference, "accuracy", Rules()) == expected


def test_lossy_needs_a_clear_loss_among_the_heads_that_count():
    reference = with_accuracies(2000, seed=1, line=0.6, tree=0.72, extra=0.9)
    assert (
        against_reference("inconclusive", CELL, reference, "accuracy", Rules(), CELL.heads) == "inconclusive"
    )


def test_rows_to_settle_uses_the_side_that_faces_the_margin():
    assert rows_to_settle(0.5, (0.0, 9.0), 0.25, 1000) == 4000
    assert rows_to_settle(0.25, (0.0, 9.0), 0.25, 1000) is None
