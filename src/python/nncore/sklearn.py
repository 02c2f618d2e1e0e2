"""Estimators for scikit-learn. They scale their own data; the fitted net is `net_`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import Doubles, as_floats
from ._columns import get_index
from ._labels import format_label
from .fitting import fit, list_hidden_sizes
from .net import Net
from .rules import Rule
from .trainer import Trainer

__all__ = ["NetClassifier", "NetRegressor"]

_PARTIAL_HIDDEN = (32,)
_BLOCK_ROWS = 64
_FLOAT_TYPES = [np.float64, np.float32]


def _reject_permuted_index(x: Any, y: Any) -> None:
    """Rows are matched by position. Unrelated indexes are accepted, since transformers in a
    pipeline commonly renumber the rows of X."""
    x_index, y_index = get_index(x), get_index(y)
    if x_index is None or y_index is None or len(x_index) != len(y_index):
        return
    if not x_index.equals(y_index) and x_index.isin(y_index).all() and y_index.isin(x_index).all():
        raise ValueError(
            "X and y have the same index labels in a different order; align them with .loc, or "
            "pass .to_numpy() to match the rows by position"
        )


class _NetEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters are those of nncore.fit, with `random_state` for `seed` and `n_jobs` for
    `threads`: one by default, and -1 for all cores.

    `partial_fit` makes one pass over its rows with `rule`, by default Adam. If there is no net yet,
    it makes one with the `hidden` layers, by default one of 32 units, scaled by the first rows.
    """

    def __init__(
        self,
        hidden: int | Sequence[int] | None = None,
        *,
        activation: str | None = None,
        method: str = "automatic",
        max_params: int = 0,
        rule: str | Rule | None = None,
        options: Mapping[str, float] | None = None,
        loss: str = "default",
        epochs: int = 0,
        batch: int = 0,
        scaling: str = "bounded",
        keep_outliers: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.method = method
        self.max_params = max_params
        self.rule = rule
        self.options = options
        self.loss = loss
        self.epochs = epochs
        self.batch = batch
        self.scaling = scaling
        self.keep_outliers = keep_outliers
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(1 << 31))

    def _threads(self) -> int | None:
        return None if (self.n_jobs or 1) < 0 else self.n_jobs or 1

    def _named(self, net: Net, labels: Sequence[str | None] | None) -> Net:
        inputs, outputs = [None] * net.inputs, [None] * net.outputs
        names = [*getattr(self, "feature_names_in_", inputs), *outputs]
        named = net.copy(names, [*inputs, *(labels or outputs)])
        named.threads, named._labels = self._threads(), self.classes_ if labels else None
        return named

    def _fit(self, x: Any, y: Any, labels: Sequence[str | None] | None = None) -> None:
        settings = self.get_params(deep=False)
        del settings["random_state"], settings["n_jobs"]
        classify, threads = labels is not None, self._threads()
        net = fit(
            x, y, classify=classify, seed=self._seed(), threads=threads, progress=False, **settings
        )
        self.net_, self.report_ = self._named(net, labels), net.report
        self._trainer: Trainer | None = None

    def _partial_fit(self, x: Any, y: Any, labels: Sequence[str | None] | None = None) -> None:
        if not hasattr(self, "net_"):
            if self.method != "automatic" or self.max_params:
                raise ValueError("method and max_params apply to fit, not to partial_fit")
            hidden = list_hidden_sizes(_PARTIAL_HIDDEN if self.hidden is None else self.hidden)
            sizes = [x.shape[1], *filter(None, hidden), y.shape[1]]
            output = "linear" if labels is None else "softmax"
            net = Net(sizes, self.activation or "tanh", output, seed=self._seed())
            net.scale(x, y if labels is None else None, self.scaling)
            self.net_, self._trainer = self._named(net, labels), None
        trainer = self._configure_trainer()
        trainer.run(x, y, epochs=1, batch=self.batch, keep_last=True, progress=False)

    def _configure_trainer(self) -> Trainer:
        """Applies the current parameters. Changed option values keep the optimizer's state; a new
        `rule` or `loss`, or a removed option, resets it."""
        algorithm, options = (self.rule or "adam", self.loss), dict(self.options or {})
        old_options: dict[str, float]
        old_algorithm, old_options = getattr(self, "_trainer_settings", (algorithm, {}))
        if self._trainer is None or algorithm != old_algorithm or old_options.keys() - options:
            self._trainer, old_options = Trainer(self.net_, algorithm[0], loss=self.loss), {}
        self._trainer_settings = algorithm, dict(old_options)
        for name, value in options.items():
            if old_options.get(name) != value:
                self._trainer[name] = self._trainer_settings[1][name] = value
        return self._trainer

    def _outputs(self, x: Any) -> Doubles:
        check_is_fitted(self, "net_")
        x = validate_data(self, x, reset=False, dtype=_FLOAT_TYPES)
        # The rows left over after whole blocks take other kernels, and so round differently.
        # scikit-learn requires that a row's prediction not depend on its index.
        blocks = np.pad(x, ((0, -len(x) % _BLOCK_ROWS), (0, 0)), "edge")
        return self.net_.predict(blocks)[: len(x)].astype(np.float64)


class NetRegressor(RegressorMixin, MultiOutputMixin, _NetEstimator):  # type: ignore[misc]
    """A regressor that sizes and trains a small net with nncore.fit."""

    def _checked(self, x: Any, y: Any, reset: bool) -> tuple[Any, Any]:
        _reject_permuted_index(x, y)
        x, y = validate_data(
            self, x, y, reset=reset, dtype=_FLOAT_TYPES, multi_output=True, y_numeric=True
        )
        if reset:
            self._flat = y.ndim == 1
        return x, as_floats(y, "y", None).reshape(len(y), -1)

    def fit(self, X: Any, y: Any) -> NetRegressor:
        self._fit(*self._checked(X, y, reset=True))
        return self

    def partial_fit(self, X: Any, y: Any) -> NetRegressor:
        self._partial_fit(*self._checked(X, y, reset=not hasattr(self, "net_")))
        return self

    def predict(self, X: Any) -> Doubles:
        y = self._outputs(X)
        return y[:, 0] if self._flat else y


class NetClassifier(ClassifierMixin, _NetEstimator):  # type: ignore[misc]
    """A classifier that sizes and trains a small net with nncore.fit."""

    def _checked(self, x: Any, y: Any, reset: bool, classes: Any = None) -> tuple[Any, Any, Any]:
        _reject_permuted_index(x, y)
        x, y = validate_data(self, x, y, reset=reset, dtype=_FLOAT_TYPES)
        check_classification_targets(y)
        if reset:
            self.classes_ = unique_labels(y if classes is None else classes)
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes {classes} are not those of before, {self.classes_}")
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs two classes or more, but y has one class")
        is_class = y[:, None] == self.classes_
        if len(unknown := y[~is_class.any(axis=1)]):
            raise ValueError(f"y has the label {unknown[0]!r}, which is not in {self.classes_}")
        return x, is_class.astype(np.float32), [format_label(label) for label in self.classes_]

    def fit(self, X: Any, y: Any) -> NetClassifier:
        self._fit(*self._checked(X, y, reset=True))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> NetClassifier:
        """`classes` lists every label that may come, and is needed at the first call."""
        first = not hasattr(self, "net_")
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        self._partial_fit(*self._checked(X, y, first, classes))
        return self

    def predict_proba(self, X: Any) -> Doubles:
        return self._outputs(X)

    def predict(self, X: Any) -> Any:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]
