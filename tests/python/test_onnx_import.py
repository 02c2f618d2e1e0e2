"""An imported ONNX graph computes what onnxruntime computes, or is refused with the cause."""

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

import nncore
from nncore.convert import onnx_operators, onnx_reader
from nncore.convert.ports import copy_with_offsets


class GraphWriter:
    """Calling it adds a node and returns its output name. Operands are names or constants."""

    def __init__(self, opset=18, dtype=np.float32, **input_shapes):
        self.opset, self.dtype = opset, np.dtype(dtype)
        self.input_shapes = input_shapes or {"x": ("N", 4)}
        self.nodes, self.constants = [], []

    def add_constant(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(self.dtype) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __call__(self, operator, *operands, output_count=1, **attributes):
        names = [f"t{len(self.nodes)}_{index}" for index in range(output_count)]
        inputs = [self.add_constant(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0] if output_count == 1 else names

    def save(self, directory, *outputs):
        element_type = helper.np_dtype_to_tensor_dtype(self.dtype)
        inputs = [
            helper.make_tensor_value_info(name, element_type, shape)
            for name, shape in self.input_shapes.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", inputs, results, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(
            helper.make_model(graph, opset_imports=opsets, ir_version=8), directory / "m.onnx"
        )
        return directory / "m.onnx"


def run_onnxruntime(path, **inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    outputs = onnxruntime.InferenceSession(path, options).run(None, inputs)
    row_count = len(next(iter(inputs.values())))
    return np.hstack([output.reshape(row_count, -1) for output in outputs])


@pytest.fixture
def without_verification(monkeypatch):
    monkeypatch.setattr(onnx_reader, "verify_net", lambda *arguments: None)


LIMITS = [-np.inf, -3.4e38, -1e20, -1e9, -1e4, -1, -1e-6, 0, 1e-6, 0.5, 6, 1e4, 1e9, 1e20, np.inf]
MAGNITUDES = np.float32(10.0 ** np.arange(-9, 22, 0.5))


@pytest.mark.parametrize("low", LIMITS[:-1])
def test_from_onnx_clip_is_exact_for_any_limits(low, tmp_path):
    x = np.concatenate([MAGNITUDES, -MAGNITUDES])[:, None]
    for high in LIMITS[2:]:
        op = GraphWriter(x=("N", 1))
        net = nncore.from_onnx(op.save(tmp_path, op("Clip", "x", float(low), float(high))))
        assert_allclose(net.predict(x), np.minimum(np.maximum(x, low), high), 5e-7, 1e-20)


def test_from_onnx_keeps_precision_of_each_input_branch(tmp_path):
    op, x = GraphWriter(x=("N", 1)), np.float32([[1e-3], [0.25], [2e9]])
    path = op.save(tmp_path, op("Relu", op("Sub", "x", 1e9)), op("Tanh", "x"))
    assert_allclose(nncore.from_onnx(path).predict(x), run_onnxruntime(path, x=x), 1e-6)


def test_from_onnx_concatenates_inputs_with_their_scaling(tmp_path, rng):
    op = GraphWriter(a=("N", 2), b=("N", 1, 3))
    parts = op("Div", op("Sub", "a", 5e4), 0.25), op("Flatten", op("Mul", "b", 1e6))
    path = op.save(tmp_path, op("MatMul", op("Concat", *parts, axis=1), rng.normal(size=(5, 2))))
    a, b = np.float32(rng.normal(5e4, 0.25, (9, 2))), np.float32(rng.normal(0, 1e-6, (9, 1, 3)))
    actual = nncore.from_onnx(path).predict(np.hstack([a, b[:, 0]]))
    assert_allclose(actual, run_onnxruntime(path, a=a, b=b), atol=1e-5)


def build_log_probability(op):
    mean = op("Tanh", "x")
    squares = op("Pow", op("Sub", mean, mean), 2.0)
    return mean, op("ReduceSum", op("Sub", squares, [0.1, 0.2, 0.3, 0.4]), [1], keepdims=0)


def build_bias_column(op):
    shape = op("Concat", op("Shape", "x", end=1), [1], axis=0)
    return [op("Concat", "x", op("Expand", 1.0, shape), axis=1)]


SUPPORTED_GRAPHS = {
    "softsign": lambda op: [op("Div", "x", op("Add", op("Abs", "x"), 1.0))],
    "log_probability": build_log_probability,
    "bias_column": build_bias_column,
    "unused_split_output": lambda op: [
        op("Tanh", op("Split", "x", [1, 3], axis=1, output_count=2)[1])
    ],
    "reversed_slice": lambda op: [op("Slice", op("Tanh", "x"), [-9], [-99], [1], [-1])],
    "samples_in_columns": lambda op: [
        op("Transpose", op("Softmax", op("Gemm", np.eye(3, 4), "x", transB=1), axis=0))
    ],
    "dueling_head": lambda op: [op("Sub", "x", op("ReduceMean", "x", [-1]))],
}


@pytest.mark.parametrize("name", SUPPORTED_GRAPHS)
def test_from_onnx_matches_onnxruntime(name, tmp_path, rng):
    op, x = GraphWriter(), np.float32(rng.normal(size=(9, 4)))
    path = op.save(tmp_path, *SUPPORTED_GRAPHS[name](op))
    assert_allclose(nncore.from_onnx(path).predict(x), run_onnxruntime(path, x=x), atol=2e-6)


def test_from_onnx_accepts_dynamic_axis_with_fixed_reshape(tmp_path):
    op = GraphWriter(x=("N", 2, 2))
    net = nncore.from_onnx(op.save(tmp_path, op("Relu", op("Reshape", "x", [1, 4]))))
    assert_array_equal(net.predict([1, -2, 3, -4]), [1, 0, 3, 0])


def build_conditional(op):
    hidden = op("Relu", "x")
    nodes = [helper.make_node("Neg", [hidden], ["result"])]
    branch = helper.make_graph(nodes, "branch", [], [helper.make_empty_tensor_value_info("result")])
    return op("If", True, then_branch=branch, else_branch=branch)


BATCH_AXIS_GRAPHS = {
    "vector": ({"x": ("N",)}, lambda op: op("Softmax", "x")),
    "squeezed": ({"x": ("N", 1)}, lambda op: op("LogSoftmax", op("Squeeze", "x", [1]))),
    "transposed": ({"x": ("N", 1)}, lambda op: op("Softmax", op("Transpose", "x"))),
    "reshaped": ({}, lambda op: op("Hardmax", op("Reshape", "x", [1, -1]))),
    "fixed": ({"x": (4, 1)}, lambda op: op("MatMul", np.eye(4), "x")),
    "mean": ({}, lambda op: op("Sub", "x", op("ReduceMean", "x", [0]))),
    "first_row": ({}, lambda op: op("Gather", "x", [0])),
    "reversed": ({}, lambda op: op("Slice", "x", [-1], [-(2**31)], [0], [-1])),
    "stacked": ({}, lambda op: op("Softmax", op("Concat", "x", "x", axis=0), axis=0)),
    "label": ({"x": ("N", 1)}, lambda op: op("ArgMax", op("Squeeze", "x", [1]))),
}


@pytest.mark.usefixtures("without_verification")
@pytest.mark.parametrize("name", BATCH_AXIS_GRAPHS)
def test_from_onnx_refuses_batch_axis(name, tmp_path):
    shapes, build_graph = BATCH_AXIS_GRAPHS[name]
    op = GraphWriter(**shapes)
    with pytest.raises(ValueError, match="batch axis"):
        nncore.from_onnx(op.save(tmp_path, build_graph(op)))


@pytest.mark.usefixtures("without_verification")
@pytest.mark.parametrize(
    ("dtype", "build_graph", "cause"),
    [
        (np.int64, lambda op: op("Div", "x", 2), "integer division"),
        (np.uint8, lambda op: op("Sub", "x", np.uint8(9)), "uint8"),
        (np.int64, lambda op: op("ReduceMean", "x", [1]), "int64"),
        (np.int64, lambda op: op("Cast", "x", to=TensorProto.INT8), "INT8"),
        (np.float32, lambda op: op("Cast", "x", to=TensorProto.FLOAT16), "FLOAT16"),
        (np.float32, lambda op: op("Clip", "x", np.nan), "NaN"),
        (np.float32, lambda op: op("Mul", op("Mul", "x", 1e-30), 1e-30), "range of float32"),
        (np.float32, lambda op: op("Mul", "x", op("Sigmoid", "x")), "SiLU"),
        (np.float32, lambda op: op("Erf", "x"), "GELU"),
        (np.float32, lambda op: op("Softplus", "x"), "Softplus"),
        (np.float32, lambda op: op("Div", "x", op("Add", op("Abs", "x"), 2.0)), "Div node"),
        (np.float32, build_conditional, "operator If"),
    ],
)
def test_from_onnx_names_cause_of_refusal(dtype, build_graph, cause, tmp_path):
    op = GraphWriter(dtype=dtype)
    with pytest.raises(ValueError, match=cause):
        nncore.from_onnx(op.save(tmp_path, build_graph(op)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float64])
def test_from_onnx_accepts_input_cast_to_float(dtype, tmp_path):
    op, x = GraphWriter(dtype=dtype), np.array([[0, 1, 100, 255]], dtype)
    values = op("Cast", "x", to=TensorProto.FLOAT)
    op.constants.append(numpy_helper.from_array(np.float32(255), "scale"))
    path = op.save(tmp_path, op("Tanh", op("Div", values, "scale")))
    assert_allclose(nncore.from_onnx(path).predict(x), run_onnxruntime(path, x=x), atol=1e-6)


def test_verify_net_refuses_dependence_on_batch_size(tmp_path):
    op = GraphWriter()
    row_count = op("Cast", op("Shape", "x", end=1), to=TensorProto.FLOAT)
    with pytest.raises(ValueError, match="does not compute the source's function"):
        nncore.from_onnx(op.save(tmp_path, op("Div", "x", row_count)))


@pytest.mark.parametrize("opset", [9, 13, 20])
def test_verify_net_detects_wrong_operator(opset, tmp_path, monkeypatch, rng):
    monkeypatch.setitem(onnx_operators.OPERATORS, "Tanh", onnx_operators.OPERATORS["Softsign"])
    op = GraphWriter(opset)
    hidden = op("Tanh", op("MatMul", op("Sub", "x", 300.0), rng.normal(size=(4, 8))))
    path = op.save(tmp_path, op("MatMul", hidden, 1e-9 * rng.normal(size=(8, 1))))
    with pytest.raises(ValueError, match="does not compute the source's function"):
        nncore.from_onnx(path)


def test_to_onnx_keeps_offsets(tmp_path, rng):
    offsets, path = np.array([1.57e9 + 0.25, 0, 1e7 + 0.003]), tmp_path / "m.onnx"
    net = copy_with_offsets(nncore.Net([2, 5, 1]), offsets)
    x = offsets[:2] + rng.normal(size=(9, 2))
    expected = net.predict(x)
    net.to_onnx(path)
    assert_allclose(run_onnxruntime(path, x=x), expected, 0, 1e-5)
    imported = nncore.from_onnx(path)
    assert_array_equal(imported.offsets, offsets)
    assert_allclose(imported.predict(x), expected, 0, 1e-5)


UNARY_OPERATORS = ["Tanh", "Sigmoid", "Relu", "Neg", "Abs", "Softsign", "HardSigmoid", "Sin", "Cos"]


def add_random_node(op, rng, name, width, earlier):
    """Appends an operation on a tensor of shape (N, width), and returns its name and width."""
    vector, size = rng.normal(size=width), int(rng.integers(1, 6))
    match rng.integers(12):
        case 0 | 1:
            return op("Gemm", name, rng.normal(size=(size, width)), np.ones(size), transB=1), size
        case 2:
            return op(rng.choice(UNARY_OPERATORS), name), width
        case 3:
            operands = [name, vector][:: rng.choice([1, -1])]
            return op(rng.choice(["Add", "Sub", "Mul", "Max", "Min"]), *operands), width
        case 4:
            low, high = (float(limit) for limit in sorted(rng.choice(LIMITS[1:-1], 2)))
            low, high = min(low, 1.0), max(high, -1.0)
            if op.opset < 11:
                return op("Clip", name, min=low, max=high), width
            return op("Clip", name, low, high), width
        case 5:
            return op("LeakyRelu", name, alpha=rng.uniform(-1, 2)), width
        case 6:
            return op("Gather", name, rng.integers(width, size=size), axis=1), size
        case 7:
            other, other_width = earlier[rng.integers(len(earlier))]
            if other_width in (1, width):
                return op(rng.choice(["Add", "Sub"]), name, other), width
            return op("Concat", other, name, axis=1), width + other_width
        case 8:
            return op("BatchNormalization", name, vector, -vector, vector, 1 + vector**2), width
        case 9:
            return op(rng.choice(["Softmax", "LogSoftmax"]), name, axis=1), width
        case 10:
            return op("Div", name, 1 + vector**2), width
    first = 2 if width % 2 == 0 else 1
    swapped = op("Transpose", op("Reshape", name, [0, first, -1]), perm=[0, 2, 1])
    if op.opset < 13:  # these opsets normalize over all axes from `axis` on
        swapped = op("Softmax", swapped, axis=1)
    return op("Flatten", swapped), width


@pytest.mark.parametrize("seed", range(60))
def test_from_onnx_matches_onnxruntime_on_random_graph(seed, tmp_path):
    rng = np.random.default_rng(seed)
    width, batch_size = int(rng.integers(1, 6)), [1, 3, "N"][seed % 3]
    op = GraphWriter(int(rng.choice([9, 11, 13, 15, 18])), x=(batch_size, width))
    center, spread = rng.choice([0, 1, 300], width), 10.0 ** rng.integers(-6, 7, width)
    tensors = [(op("Div", op("Sub", "x", center * spread), spread), width)]
    for _ in range(rng.integers(1, 12)):
        tensors.append(add_random_node(op, rng, *tensors[-1], tensors))
    path = op.save(tmp_path, *(name for name, _ in tensors[-rng.integers(1, 3) :]))
    net = nncore.from_onnx(path)
    x = np.float32((center + rng.normal(size=(3 if seed % 3 else 1, width))) * spread)
    assert_allclose(net.predict(x), run_onnxruntime(path, x=x), 1e-4, 1e-4)
