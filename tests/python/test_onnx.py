import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

import nncore
from nncore import Layer, Link, Net

PUBLIC = "acasxu_1_1 acc_controller attitude_control cartpole keras_131_sigmoid single_pendulum"
PUBLIC += " skl_classifier torch_logsoftmax vertcas_pra01"
W, V = np.random.default_rng(1).normal(size=(2, 4, 4)).astype(np.float32)
B = np.array([0.5, -2, 3, 0.25], np.float32)
CONSTANTS = {
    "W": W,
    "V": V,
    "B": B,
    "P": B**2,
    "low": B[1],
    "high": B[2],
    "K": W.reshape(4, 1, 2, 2),
}
CONSTANTS |= {"zero": np.array(0), "first": np.array([0]), "rest": np.array([-1])}


def run(path, x):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: x})


def write(folder, nodes, shape=("N", 4), opset=13, outputs=("y",), spare=()):
    used = {name for n in nodes for name in n.input} | set(spare)
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(v), k) for k, v in CONSTANTS.items() if k in used],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "model.onnx")
    return folder / "model.onnx"


@pytest.mark.parametrize("name", PUBLIC.split())
def test_public_models_give_their_expected_outputs(public, name):
    net = nncore.from_onnx(public / "onnx" / f"{name}.onnx")
    table = np.loadtxt(public / "onnx" / f"{name}.expected.csv", delimiter=",", skiprows=1)
    assert_allclose(net.predict(table[:, : net.inputs]), table[:, net.inputs :], 0, 1e-4)


# Each goes from "a" to "b".
PIECES = {
    **{op: [node(op, ["a"], ["b"])] for op in ("Tanh", "Sigmoid", "Relu", "Identity", "Neg")},
    **{op: [node(op, ["a"], ["b"])] for op in ("Softmax", "LogSoftmax", "Softsign", "Dropout")},
    **{op: [node(op, ["a"], ["b"])] for op in ("HardSigmoid", "LeakyRelu", "Flatten")},
    **{op: [node(op, ["a", "B"], ["b"])] for op in ("Add", "Sub", "Mul", "Div")},
    "from a constant": [node("Sub", ["B", "a"], ["b"])],
    "times zero": [
        node("Constant", [], ["c"], value_floats=[1.0, 0.0, 2.0, 0.0]),
        node("Mul", ["c", "a"], ["b"]),
    ],
    "leaky": [node("LeakyRelu", ["a"], ["b"], alpha=0.3)],
    "leakless": [node("LeakyRelu", ["a"], ["b"], alpha=0.0)],
    "clip": [node("Clip", ["a", "low", "high"], ["b"])],
    "floor": [node("Clip", ["a", "low"], ["b"])],
    "ceiling": [node("Clip", ["a", "", "low"], ["b"])],
    "scaler": [node("Scaler", ["a"], ["b"], domain="ai.onnx.ml", offset=B, scale=B**2)],
    "gemm": [node("Gemm", ["a", "W", "B"], ["b"], alpha=0.5, beta=2.0, transB=1)],
    "norm": [node("BatchNormalization", ["a", "B", "P", "B", "P"], ["b"])],
    "folded": [node("Transpose", ["W"], ["c"]), node("MatMul", ["a", "c"], ["b"])],
    "residual": [
        node("MatMul", ["a", "W"], ["c"]),
        node("Tanh", ["c"], ["d"]),
        node("Add", ["d", "a"], ["b"]),
    ],
    "view": [
        node("Shape", ["a"], ["c"]),
        node("Gather", ["c", "zero"], ["d"]),
        node("Unsqueeze", ["d", "first"], ["e"]),
        node("Concat", ["e", "rest"], ["f"], axis=0),
        node("Reshape", ["a", "f"], ["b"]),
    ],
}


@pytest.mark.parametrize("piece", PIECES)
@pytest.mark.parametrize("before", [False, True])
@pytest.mark.parametrize("after", [False, True])
def test_each_operator_matches_onnxruntime_anywhere(piece, before, after, tmp_path, rng):
    first = node("Gemm", ["x", "V", "B"], ["a"]) if before else node("Identity", ["x"], ["a"])
    last = node("MatMul", ["b", "V"], ["y"]) if after else node("Identity", ["b"], ["y"])
    path, x = write(tmp_path, [first, *PIECES[piece], last]), rng.normal(0, 2, (9, 4)).astype("f")
    assert_allclose(nncore.from_onnx(path).predict(x), run(path, x)[0], 1e-5, 1e-4)


def test_several_outputs_stand_side_by_side(tmp_path, rng):
    nodes = [node("MatMul", ["x", "W"], ["y"]), node("Tanh", ["y"], ["z"])]
    path, x = write(tmp_path, nodes, outputs=("z", "y")), rng.normal(size=(9, 4)).astype("f")
    assert_allclose(nncore.from_onnx(path).predict(x), np.hstack(run(path, x)), atol=1e-5)


@pytest.mark.parametrize(
    ("nodes", "more", "cause"),
    [
        ([node("Erf", ["x"], ["y"], "odd")], {}, "Erf node 'odd'"),
        ([node("Relu", ["x"], ["y"], domain="other")], {}, "Relu node"),
        ([node("Relu", ["x"], ["y"]), node("Tanh", ["x"], ["z"])], {}, "Tanh node 'z'"),
        ([node("Relu", ["x"], ["y"])], {"spare": ["W"]}, "tensor 'W'"),
        ([node("Relu", ["x"], ["y"], colour=3)], {}, "colour"),
        ([node("Relu", ["nothing"], ["z"]), node("Add", ["z", "x"], ["y"])], {}, "'nothing'"),
        ([node("Mul", ["x", "x"], ["y"])], {}, "Mul node.*constant"),
        ([node("Div", ["B", "x"], ["y"])], {}, "Div node.*constant"),
        ([node("Add", ["x", "W"], ["y"])], {"shape": (4, 4)}, "Add node.*batch axis"),
        ([node("Softmax", ["x"], ["y"], axis=0)], {}, "Softmax node.*axis"),
        ([node("Softmax", ["x"], ["y"])], {"shape": ("N", 2, 2)}, "Softmax node.*axis"),
        ([node("Gemm", ["x", "W"], ["y"], transA=1)], {"shape": (4, 4)}, "Gemm node.*batch axis"),
        ([node("MatMul", ["x", "W"], ["y"])], {"shape": ("N", 3, 4)}, "MatMul node"),
        ([node("MatMul", ["x", "W"], ["y"])], {"shape": ("N", "T", 4)}, "no fixed size"),
        ([node("Conv", ["x", "K"], ["y"])], {"shape": (1, 1, 3, 3)}, "true convolution"),
        ([node("Conv", ["x", "K"], ["y"], pads=[1] * 4)], {"shape": (1, 1, 2, 2)}, "true conv"),
        ([node("Cast", ["x"], ["y"], to=TensorProto.INT32)], {}, "Cast node.*INT32"),
    ],
)
def test_what_cannot_be_carried_over_is_named(nodes, more, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        nncore.from_onnx(write(tmp_path, nodes, **more))


def test_a_file_that_is_not_onnx():
    with pytest.raises(ValueError, match="not a valid ONNX file"):
        nncore.from_onnx(__file__)


@pytest.mark.parametrize("activation", [a for a in nncore.ACTIVATIONS if a != "median"])
def test_onnxruntime_runs_what_is_written(activation, tmp_path, rng):
    layers = [Layer(3), Layer(7, activation, steepness=1.5), Layer(3, bias=False)]
    net = Net(layers, links=[Link(0, 1), Link(0, 2), Link(1, 2)])
    net.randomize(1, 1.0)
    sizes = np.array([1e-9, 1, 1e9])
    x = (rng.uniform(1, 2, (100, 3)) * sizes).astype(np.float32)
    net.scale(x, x)
    net.to_onnx(tmp_path / "net.onnx")
    onnx.checker.check_model(tmp_path / "net.onnx", full_check=True)
    assert_allclose(run(tmp_path / "net.onnx", x)[0] / sizes, net.predict(x) / sizes, atol=1e-4)


def test_a_dynamic_net_is_refused(tmp_path):
    with pytest.raises(ValueError, match="dynamic"):
        Net([1, 1], links=[Link(0, 1, delay=1)]).to_onnx(tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())


def test_to_onnx_replaces_only_onnx_files(tmp_path):
    net, path = Net([2, 1]), write(tmp_path, [node("Relu", ["x"], ["y"])])
    net.to_onnx(path)
    net.to_onnx(path)
    with pytest.raises(OSError, match="not an nncore model"):
        net.save(path)
    net.save(tmp_path / "model.nn")
    with pytest.raises(OSError, match="not an ONNX model"):
        net.to_onnx(tmp_path / "model.nn")
