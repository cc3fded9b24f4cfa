import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cross_decomposition import CCA

from slbench import InputError
from slbench_contexture import diagnostics
from slbench_contexture.contexts import Table
from slbench_contexture.learners import Exact
from slbench_contexture.learners.figures import describe
from slbench_contexture.spectrum import post_hoc
from support.oracles import (
    A_FUNCTIONS,
    A_MARGINAL,
    B_EIGENVALUES,
    B_FUNCTIONS,
    A,
    B,
    root_of,
    same_up_to_sign,
    sample,
)


def test_tau():
    curve = [2.317314, 2.230308, 2.080241, 2.110866, 2.085682, 2.110155]
    assert diagnostics.tau_curve(B_EIGENVALUES, limit=6) == pytest.approx(curve, abs=1e-6)
    assert diagnostics.tau(B_EIGENVALUES, limit=6) == pytest.approx((2.080241, 3), abs=1e-6)


def test_tau_at_the_extremes_of_association():
    assert diagnostics.tau(np.ones(9), limit=4)[0] == np.inf
    with pytest.raises(InputError, match="undefined"):
        diagnostics.tau(np.zeros(3))


def test_compatibility_ignores_mean_and_scale():
    task = 3 * A_FUNCTIONS.sum(axis=1) + 7
    assert diagnostics.compatibility(task, root_of(A), A_MARGINAL) == pytest.approx(0.445**0.5)


def test_complexity():
    assert diagnostics.complexity(root_of(A)) == pytest.approx(2.14)
    masking = np.array([[0.7, 0, 0.3], [0, 0.7, 0.3]])
    table = Table(np.kron(np.kron(masking, masking), masking))
    assert diagnostics.complexity(root_of(table)) == pytest.approx(4.913)


def test_the_post_hoc_eigenproblem_undoes_an_affine_mix_with_a_redundant_column():
    mixed = A_FUNCTIONS @ [[2, 1, 3], [-1, 3, 2]] + [5, -4, 0]
    estimates, directions = post_hoc(mixed, root_of(A), A_MARGINAL)
    assert estimates == pytest.approx([0.64, 0.25])
    assert same_up_to_sign((mixed - A_MARGINAL @ mixed) @ directions, A_FUNCTIONS)


def test_trace_gap():
    assert diagnostics.trace_gap(B_EIGENVALUES, B_EIGENVALUES[:3]) == pytest.approx(0.25)
    assert diagnostics.trace_gap(B_EIGENVALUES, B_EIGENVALUES[[0, 2]]) == pytest.approx(0.49)
    assert diagnostics.trace_gap(B_EIGENVALUES, B_EIGENVALUES[[6]]) == pytest.approx(0.81)


@pytest.mark.parametrize(
    ("level", "errors"),
    [
        (0.85, [0.2734375, 0.211813, 0.15625]),
        (0.75, [0.7734375, 0.599129, 0.441964]),
        (0.65, [1, 0.938030, 0.691964]),
    ],
)
def test_worst_case_error_of_the_contexture(level, errors):
    for d, error in enumerate(errors, 1):
        assert diagnostics.least_worst_case_error(B_EIGENVALUES, d, level) == pytest.approx(error, abs=1e-6)
        evaluated = diagnostics.worst_case_error(B_EIGENVALUES, np.eye(7)[:, :d], level)
        assert evaluated == pytest.approx(error, abs=1e-6)


@pytest.mark.parametrize(("angle", "error"), [(0.4, 0.211813), (0.75, 0.211813), (0.9, 0.228156)])
def test_other_spans_tie_with_the_contexture(angle, error):
    axes = np.eye(7)
    coordinates = np.column_stack([axes[0], np.cos(angle) * axes[1] + np.sin(angle) * axes[3]])
    assert diagnostics.worst_case_error(B_EIGENVALUES, coordinates, 0.85) == pytest.approx(error, abs=1e-6)


def test_no_task_is_more_compatible_than_the_first_function():
    with pytest.raises(InputError, match="No task has compatibility"):
        diagnostics.least_worst_case_error(B_EIGENVALUES, 2, 0.95)


def test_the_printed_bound_fails_where_the_corrected_one_holds():
    eigenvalues, level = np.array([0.25, 0.04, 0.01]), 0.25
    gap = diagnostics.trace_gap(eigenvalues, eigenvalues[:1])
    error = diagnostics.worst_case_error(eigenvalues, np.eye(3)[:, :1], level)
    printed = (0.25 - level**2 + 0.5 * gap) / (0.25 - gap**2)
    assert (error, printed) == pytest.approx((0.892857, 0.835346), abs=1e-6)
    assert diagnostics.worst_case_bound(0.25, gap, level) >= error
    assert diagnostics.worst_case_bound(0.81, 0.25, 0.85) == pytest.approx(0.9598, abs=1e-4)


@given(st.integers(0, 10_000), st.integers(1, 4), st.floats(0.5, 0.999), st.floats(0, 0.5))
def test_any_encoder_lies_between_the_optimum_and_the_bound(seed, d, share, noise):
    rng = np.random.default_rng(seed)
    eigenvalues = np.sort(rng.random(6) ** 3)[::-1]
    level = share * eigenvalues[0] ** 0.5
    span = np.linalg.qr(np.eye(6)[:, :d] + noise * rng.normal(size=(6, d)))[0]
    gap = diagnostics.trace_gap(eigenvalues, np.linalg.eigvalsh(span.T * eigenvalues @ span)[::-1])
    error = diagnostics.worst_case_error(eigenvalues, span, level)
    assert diagnostics.least_worst_case_error(eigenvalues, d, level) <= error + 1e-6
    assert error <= diagnostics.worst_case_bound(eigenvalues[0], gap, level) + 1e-6


def test_canonical_correlations_equal_scikit_learns():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(200, 3))
    second = first[:, :2] * [2, 0.5] + rng.normal(size=(200, 2))
    left, right = CCA(2, tol=1e-14).fit_transform(first, second)
    expected = np.diag(np.corrcoef(left.T, right.T)[:2, 2:])
    assert diagnostics.canonical_correlations(first, second) == pytest.approx(expected, abs=1e-6)
    assert diagnostics.cca(first[:, [0, 0]], first[:, :2]) == pytest.approx(0.5), "collapse is not alignment"


def test_mutual_neighbours():
    first, unrelated = np.random.default_rng(0).normal(size=(2, 200, 2))
    assert diagnostics.mutual_neighbours(first, first @ [[9, 1], [0, 1]] + 4) == 1
    assert diagnostics.mutual_neighbours(first, unrelated) < 0.06
    # Three rows keep both of their neighbours; the last keeps one of the three in the union.
    line, shifted = np.array([[0, 1, 2.1, 10.0]]).T, np.array([[0, 1, 2.1, -10.0]]).T
    assert diagnostics.mutual_neighbours(line, shifted, 2) == pytest.approx((3 + 1 / 3) / 4)


def test_the_bundles_figures_on_oracle_b():
    y = B_FUNCTIONS[:, 0] + B_FUNCTIONS[:, 1]
    figures = Exact(B, dimension=2).fit(B.states).diagnostics(B.states, y)
    assert figures["spectrum"] == pytest.approx(B_EIGENVALUES)
    assert figures["rho"] == pytest.approx(0.65**0.5)
    assert figures["trace_gap"] == pytest.approx(0.3969)
    assert figures["kappa_squared"] == pytest.approx(1.81 * 1.49 * 1.25)
    assert figures["worst_case_error"] == pytest.approx(0.16 / (0.81 - 0.3969))
    assert (figures["tau"], figures["tau_dimension"]) == pytest.approx(diagnostics.tau(B_EIGENVALUES))


def test_the_bundles_figures_for_an_imperfect_encoder():
    y = B_FUNCTIONS[:, :2] @ np.sqrt([0.7225 - 0.49, 0.81 - 0.7225])
    features = np.column_stack([B_FUNCTIONS[:, 0], B_FUNCTIONS[:, [1, 3]] @ [np.cos(0.9), np.sin(0.9)]])
    figures = describe(sample(B.states, y), root_of(B), 2, features)
    assert figures["worst_case_level"] == pytest.approx(0.85)
    assert figures["worst_case_error"] == pytest.approx(0.228156, abs=1e-6)
    assert figures["alignment"]["cca"] == pytest.approx((1 + np.cos(0.9) ** 2) / 2)
