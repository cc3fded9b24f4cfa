"""Rough seconds on one core to fit all of a head's candidates, given rows, columns and classes."""


def _outputs(classes: int) -> int:
    return classes if classes > 2 else 1


def ridge(rows: int, columns: int, classes: int) -> float:
    side = min(rows, columns)
    return 0.002 + 1.5e-11 * rows * columns * (side + 200) + 4e-11 * side**3


def ridge_loo(rows: int, columns: int, classes: int) -> float:
    return 3 * ridge(rows, columns, classes)


def logistic(rows: int, columns: int, classes: int) -> float:
    return 0.02 + 2 * ridge(rows, columns, classes) + 1e-8 * rows * (columns + 100) * (4 + _outputs(classes))


def knn(rows: int, columns: int, classes: int) -> float:
    return 2e-5 * rows + 2e-11 * rows**2 * (columns + 100)


def hgb(rows: int, columns: int, classes: int) -> float:
    return _outputs(classes) * (0.4 + 5e-5 * rows + 0.008 * columns + 2e-6 * rows * columns)


def xgboost(rows: int, columns: int, classes: int) -> float:
    return _outputs(classes) * (0.05 + 4e-5 * rows + 0.005 * columns + 2e-6 * rows * columns)


def residual(rows: int, columns: int, classes: int) -> float:
    return ridge_loo(rows, columns, classes) + xgboost(rows, columns, classes)


def mlp_small(rows: int, columns: int, classes: int) -> float:
    return 0.1 + 1e-4 * rows


def mlp_large(rows: int, columns: int, classes: int) -> float:
    return 0.2 + 5e-4 * rows
