"""A table's columns as numbers."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder


class Raw(TransformerMixin, BaseEstimator):
    """Median-imputed numbers, then one-hot categories. `indicators_` marks the output columns that are 0 or 1."""

    def fit(self, X: Any, y: Any = None) -> "Raw":
        numbers = (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number"))
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        self.step_ = make_column_transformer(numbers, remainder=one_hot).fit(pd.DataFrame(X))
        self.indicators_ = np.array([name.startswith("remainder") for name in self.get_feature_names_out()])
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self.step_.transform(pd.DataFrame(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.step_.get_feature_names_out()
