import pickle

import numpy as np
import pandas as pd
import pytest
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as pre
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import nncore
from nncore.sklearn import NetClassifier, NetRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SIZES = np.array([1e-9, 1, 1e9])


@parametrize_with_checks([NetRegressor(), NetClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_ends_as_one_net(rows):
    x, y = rows
    pipeline = make_pipeline(pre.MinMaxScaler(), NetRegressor())
    search = GridSearchCV(pipeline, {"netregressor__hidden": [0, (8,)]}, cv=2).fit(x, y)
    assert search.best_params_ == {"netregressor__hidden": (8,)}
    assert_allclose(nncore.from_sklearn(search).predict(x), search.predict(x), atol=1e-4)


def test_partial_fit_learns_and_survives_pickling(rows):
    x, y = rows[0], np.where(rows[1][:, 0] > 0, "up", "down")
    model = NetClassifier(options={"rate": 0.02}).partial_fit(x, y, classes=["up", "down", "flat"])
    twin = pickle.loads(pickle.dumps(model))
    for _ in range(20):
        model.partial_fit(x, y)
        twin.partial_fit(x, y)
    assert model.score(x, y) > 0.9
    assert_array_equal(model.predict_proba(x), twin.predict_proba(x))
    with pytest.raises(ValueError, match="sideways"):
        model.partial_fit(x[:1], ["sideways"])


@pytest.mark.parametrize(
    ("scaler", "activation"),
    [
        (pre.StandardScaler(), "relu"),
        (pre.StandardScaler(with_mean=False), "identity"),
        (pre.MinMaxScaler((-1, 3)), "tanh"),
        (pre.MaxAbsScaler(), "logistic"),
        (pre.RobustScaler(), "tanh"),
    ],
)
def test_a_regressor_comes_with_all_its_scaling(rows, scaler, activation):
    x = pd.DataFrame((rows[0] + 5) * SIZES, columns=["a", "b", "c"])
    mlp = MLPRegressor(hidden_layer_sizes=(6, 5), activation=activation, max_iter=3, random_state=0)
    inner = make_pipeline("passthrough", make_pipeline(pre.StandardScaler(), mlp))
    model = make_pipeline(scaler, TransformedTargetRegressor(inner, transformer=scaler))
    model.fit(x, (rows[1] + 9) * SIZES[::2])
    net = nncore.from_sklearn(model)
    assert_allclose(net.predict(x[["c", "a", "b"]]), model.predict(x), 1e-4)
    assert len(net.layers) == 4


@pytest.mark.parametrize("labels", [["no", "yes"], [3, 5, 8]])
@pytest.mark.parametrize("through_onnx", [False, True])
def test_a_classifier_comes_with_its_labels(rows, labels, through_onnx, tmp_path):
    x, y = rows[0] * 50 + 7, np.array(labels)[np.argmax(rows[0][:, : len(labels)], axis=1)]
    model = make_pipeline(pre.StandardScaler(), MLPClassifier(8, max_iter=20, random_state=0))
    model.fit(x, y)
    if through_onnx:
        (tmp_path / "m.onnx").write_bytes(skl2onnx.to_onnx(model, x[:1]).SerializeToString())
    net = nncore.from_onnx(tmp_path / "m.onnx") if through_onnx else nncore.from_sklearn(model)
    assert_allclose(net.predict(x), model.predict_proba(x), atol=1e-5)
    assert_array_equal(net.classify(x), model.predict(x))


def test_skl2onnx_regressors_and_multilabel_classifiers(rows, tmp_path):
    x, y = rows
    model = make_pipeline(pre.MinMaxScaler(), MLPRegressor(max_iter=3)).fit(x, y)
    (tmp_path / "m.onnx").write_bytes(skl2onnx.to_onnx(model, x[:1]).SerializeToString())
    assert_allclose(nncore.from_onnx(tmp_path / "m.onnx").predict(x), model.predict(x), atol=1e-5)
    model = MLPClassifier(4, max_iter=3).fit(x, y > 0)
    assert_allclose(nncore.from_sklearn(model).predict(x), model.predict_proba(x), atol=1e-5)
    assert nncore.from_sklearn(model).classes is None


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (make_pipeline(pre.Normalizer(), MLPRegressor(max_iter=1)), "Normalizer"),
        (make_pipeline(pre.MinMaxScaler(clip=True), MLPRegressor(max_iter=1)), "clip"),
        (make_pipeline(pre.StandardScaler(), Ridge()), "Ridge"),
        (MLPRegressor(loss="poisson", max_iter=1), "exp"),
        (
            TransformedTargetRegressor(MLPRegressor(max_iter=1), func=np.log, inverse_func=np.exp),
            "FunctionTransformer",
        ),
    ],
)
def test_a_step_that_cannot_be_carried_over_is_named(rows, model, cause):
    with pytest.raises(ValueError, match="not fitted"):
        nncore.from_sklearn(model)
    with pytest.raises(ValueError, match=cause):
        nncore.from_sklearn(model.fit(rows[0], rows[1][:, 0] + 9))


@pytest.mark.full
def test_a_search_runs_unchanged_on_dask(rows):
    import joblib
    from dask.distributed import Client, LocalCluster

    def search():
        return GridSearchCV(NetRegressor(), {"hidden": [0, 4, 8]}, cv=3, n_jobs=-1).fit(*rows)

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        with Client(cluster) as client, joblib.parallel_config("dask"):
            spread = search()
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        with joblib.parallel_config("sequential"):
            local = search()
    assert sum(done.values()) > 0
    assert_array_equal(spread.cv_results_["mean_test_score"], local.cv_results_["mean_test_score"])


def test_partial_fit_applies_changed_parameters(rows):
    x, y = rows
    model = NetRegressor(rule="sgd", options={"rate": 0.01}).partial_fit(x, y)

    def measure_weight_change(**parameters):
        weights = model.net_.get_params()
        model.set_params(**parameters).partial_fit(x, y)
        return np.abs(model.net_.get_params() - weights).max()

    assert measure_weight_change(options={"rate": 1e-9}) < 1e-6
    assert measure_weight_change(options=None) > 1e-4
    assert measure_weight_change(rule="momentum", options={"momentum": 0.5}) > 1e-4
    with pytest.raises(ValueError, match="momentum"):
        measure_weight_change(rule="sgd")


@pytest.mark.parametrize("labels", [[False, True], ["1", "2"], [1.0, 2.0]])
@pytest.mark.parametrize("estimator", [NetClassifier(0), MLPClassifier(2, max_iter=2)])
def test_from_sklearn_keeps_label_dtype(estimator, labels, rows):
    x, y = rows[0], np.array(labels)[(rows[0][:, 0] > 0).astype(int)]
    assert nncore.from_sklearn(estimator.fit(x, y)).classify(x).dtype == y.dtype


def test_fit_rejects_permuted_index(frame):
    x, y = frame[["speed", "heat"]], frame.flow
    with pytest.raises(ValueError, match="different order"):
        NetRegressor().fit(x.sort_values("speed"), y)
    NetRegressor(0).fit(x[100:].reset_index(drop=True), y[100:])
