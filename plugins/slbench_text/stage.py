"""What the stages share. It spares them scikit-learn's base class, which takes a second to import."""

from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, Self

import slbench


@dataclass
class Stage:
    """A transformer whose parameters are its dataclass fields. By default it learns nothing."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return asdict(self)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X, y).transform(X)


def require_count(name: str, value: Any, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise slbench.InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
