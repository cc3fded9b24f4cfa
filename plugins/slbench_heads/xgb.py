"""XGBoost: the rows are binned once, and one run for each depth is read at each stage."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost

from slbench_heads.base import Head, Predictor, ProbabilityClassifier, Regressor

SETTINGS = {"learning_rate": 0.1, "max_bin": 64, "subsample": 0.8, "colsample_bytree": 0.8}


@dataclass(frozen=True)
class Stages:
    """For each candidate, a booster and the number of its rounds to read."""

    stages: list[tuple[xgboost.Booster, int]]
    classes: int

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        outputs = [booster.inplace_predict(X, iteration_range=(0, rounds)) for booster, rounds in self.stages]
        return [np.column_stack([1 - p, p]) for p in outputs] if self.classes == 2 else outputs


class XGB(Head):
    shared = ("max_depth", "n_estimators")

    def __init__(
        self,
        max_depth: int = 6,
        n_estimators: int = 100,
        random_state: int = 42,
        n_jobs: int = 1,
        device: str = "cpu",
    ):
        self.max_depth = max_depth
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    @property
    def used_device(self) -> str:
        """XGBoost has no MPS backend, and some builds have none for CUDA."""
        return self.device if self.device.startswith("cuda") and xgboost.build_info()["USE_CUDA"] else "cpu"

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        binned = xgboost.QuantileDMatrix(X, y, max_bin=int(SETTINGS["max_bin"]), nthread=self.n_jobs)
        boosters = {}
        for depth in {variant.max_depth for variant in variants}:
            rounds = max(variant.n_estimators for variant in variants if variant.max_depth == depth)
            boosters[depth] = self._boost(binned, {**_objective(classes), "max_depth": depth}, rounds)
        return Stages([(boosters[variant.max_depth], variant.n_estimators) for variant in variants], classes)

    def _boost(self, binned: xgboost.DMatrix, settings: dict[str, Any], rounds: int) -> xgboost.Booster:
        settings = {**SETTINGS, **settings, "seed": self.random_state, "nthread": self.n_jobs}
        booster = xgboost.Booster({**settings, "device": self.used_device}, [binned])
        for iteration in range(rounds):
            booster.update(binned, iteration)
        booster.set_param({"device": "cpu"})  # new rows arrive in main memory
        return booster


def _objective(classes: int) -> dict[str, Any]:
    if classes > 2:
        return {"objective": "multi:softprob", "num_class": classes}
    return {"objective": "binary:logistic" if classes else "reg:squarederror"}


class XGBClassifier(ProbabilityClassifier, XGB):
    pass


class XGBRegressor(Regressor, XGB):
    pass
