"""S³M as a scikit-learn transformer."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from slbench import InputError
from slbench_tabular.inputs import require_counts, require_switches, target_matrix
from slbench_tabular.raw import Raw
from slbench_tabular.s3m.design import Parts, learn
from slbench_tabular.s3m.explain import explain

MOST_PAIRS = 4096
MOST_PER_COLUMN = 64


class S3M(TransformerMixin, BaseEstimator):
    """Lines, cosine modes cos(kπu), sigmoids σ((u − t) / ε) and their products, scaled for Ridge.

    Each feature's size is its prior weight, so do not standardise the output. The thresholds and products are
    chosen on the labels, so tune the head's penalty with this step inside the cross-validated pipeline.

    Args:
        pairs: The number of products. Each multiplies a function of one column by another, or by a product.
        order: The most factors in a product.
        modes: Cosine modes a column.
        thresholds: The most thresholds a column; each gives a sigmoid in four bandwidths.
        linear, cosines, steps: False leaves that part out, of the products too. Categories always stay.
        relevance: False gives every column's line the same size, and likewise its cosines.
        ranks: From 0 to 1, how far a column's position u follows its ranks rather than its range.
        task: "classification", "regression", or "auto" to go by the type of `y`.

    >>> table = pd.DataFrame({"age": np.arange(400) % 60 + 18})
    >>> basis = S3M(modes=1, thresholds=1, pairs=0).fit(table, table["age"] > 41)
    >>> basis.get_feature_names_out()[:4].tolist()
    ['age', 'cos(age, 1)', 'step(age>41.5, 0.003)', 'step(age>41.5, 0.01)']
    """

    def __init__(
        self,
        pairs: int = 96,
        *,
        order: int = 6,
        modes: int = 8,
        thresholds: int = 4,
        linear: bool = True,
        cosines: bool = True,
        steps: bool = True,
        relevance: bool = True,
        ranks: float = 0.5,
        task: str = "auto",
    ) -> None:
        self.pairs = pairs
        self.order = order
        self.modes = modes
        self.thresholds = thresholds
        self.linear = linear
        self.cosines = cosines
        self.steps = steps
        self.relevance = relevance
        self.ranks = ranks
        self.task = task

    def fit(self, X: Any, y: Any) -> "S3M":
        parts = self._parts()
        self.raw_ = Raw().fit(X)
        validate_data(self, X, skip_check_array=True)
        gaps, numeric = self._gaps(X), self.raw_.number_columns_
        self.incomplete_ = numeric[~np.isin(gaps.sum(axis=0)[numeric], [0, len(gaps)])]
        targets, _ = target_matrix(y, self.task)
        if len(targets) != len(gaps):
            raise InputError(
                f"X has {len(gaps)} rows and y has {len(targets)}. Give one target for each row."
            )
        self.design_ = learn(self._numbers(X), self._column_names(None), targets, parts)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.design_.evaluate(self._numbers(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        columns = replace(self.design_.columns, names=self._column_names(input_features))
        return np.array([columns.name(term) for term in self.design_.terms], dtype=object)

    def diagnostics(self, X: Any, y: Any) -> dict[str, Any]:
        """The largest terms of a Ridge fit to these rows, and its curve along each numeric column."""
        check_is_fitted(self)
        return explain(self.design_, self._numbers(X), *target_matrix(y, self.task))

    def _parts(self) -> Parts:
        require_counts(self, pairs=0, order=2, modes=0, thresholds=0)
        for name, most in ("pairs", MOST_PAIRS), ("modes", MOST_PER_COLUMN), ("thresholds", MOST_PER_COLUMN):
            if getattr(self, name) > most:
                raise InputError(f"{name} can be at most {most}; got {getattr(self, name)}.")
        require_switches(self, "linear", "cosines", "steps", "relevance")
        if not isinstance(self.ranks, Real) or not 0 <= float(self.ranks) <= 1:
            raise InputError(f"ranks must be a number from 0 to 1; got {self.ranks!r}.")
        modes, thresholds = self.modes if self.cosines else 0, self.thresholds if self.steps else 0
        return Parts(self.linear, modes, thresholds, self.pairs, self.order, self.ranks, self.relevance)

    def _numbers(self, X: Any) -> np.ndarray:
        """Raw's columns, then where it filled gaps in numbers: that a value is missing may itself tell."""
        encoded = self.raw_.transform(X)
        if len(self.incomplete_):
            encoded = np.hstack([encoded, self._gaps(X)[:, self.incomplete_]])
        return np.asfortranarray(encoded, dtype=float)

    def _gaps(self, X: Any) -> np.ndarray:
        if isinstance(X, pd.DataFrame):
            return X[getattr(self, "feature_names_in_", X.columns)].isna().to_numpy()
        return pd.isna(np.asarray(X))

    def _column_names(self, inputs: Any) -> list[str]:
        encoded = self.raw_.get_feature_names_out(inputs).tolist()
        if inputs is None:
            inputs = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        return encoded + [f"{inputs[j]} is missing" for j in self.incomplete_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
