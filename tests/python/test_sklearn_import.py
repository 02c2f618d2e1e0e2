import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nncore

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_from_sklearn_keeps_float64_offsets(rows):
    x, y = rows[0] + np.array([1.57e9, 0, 1e5]), 1e-3 * rows[1].astype(float) + 1e7
    regressor = MLPRegressor(hidden_layer_sizes=6, max_iter=3, random_state=0)
    model = make_pipeline(
        StandardScaler(), TransformedTargetRegressor(regressor, transformer=StandardScaler())
    ).fit(x, y)
    assert_allclose(nncore.from_sklearn(model).predict(x), model.predict(x), 0, 1e-8)


def test_from_sklearn_verifies_against_estimator(rows):
    class ClippedSearch(GridSearchCV):
        def predict(self, x):
            return np.maximum(super().predict(x), 0)

    search = ClippedSearch(MLPRegressor(max_iter=3, random_state=0), {"alpha": [0]}, cv=2)
    with pytest.raises(ValueError, match="does not compute the source's function"):
        nncore.from_sklearn(search.fit(*rows))
