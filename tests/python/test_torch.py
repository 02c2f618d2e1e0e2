"""PyTorch is imported inside the tests, so that collecting the quick ones does not need it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nncore

pytestmark = pytest.mark.full


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


@pytest.fixture
def module(torch, rows):
    nn = torch.nn
    units = nn.Tanh(), nn.Sigmoid(), nn.ReLU(), nn.LeakyReLU(0.2), nn.Hardtanh(), nn.ReLU6()
    middle = [nn.Sequential(nn.Linear(6, 6), nn.BatchNorm1d(6), unit) for unit in units]
    module = nn.Sequential(
        nn.Flatten(), nn.Linear(3, 6, bias=False), *middle, nn.Dropout(), nn.Linear(6, 2)
    )
    for _ in range(30):  # gives the batch norms their statistics
        module(torch.from_numpy(rows[0]))
    return module.append(nn.LogSoftmax(1)).eval()


def test_a_sequential_comes_with_its_scaling(torch, module, rows):
    x, sizes = rows[0], np.array([1e-9, 1, 1e9])
    expected = module(torch.from_numpy(x)).detach().numpy()
    assert_allclose(nncore.from_torch(module).predict(x), expected, atol=1e-4)
    net = nncore.from_torch(module, input_scaling=(sizes, sizes), output_scaling=(5, [2, 3]))
    assert_allclose(net.predict((x + 1) * sizes), expected * [2, 3] + 5, atol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("opset", [9, 17])
def test_pytorchs_own_onnx_is_read(torch, module, rows, opset, tmp_path):
    x, path = torch.from_numpy(rows[0]), tmp_path / "module.onnx"
    torch.onnx.export(module, (x[:8],), path, opset_version=opset, dynamo=False)
    assert_allclose(nncore.from_onnx(path).predict(rows[0]), module(x).detach(), atol=1e-4)


def test_what_cannot_be_carried_over_is_named(torch):
    nn = torch.nn

    class Residual(nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    hooked = nn.Linear(2, 2)
    hooked.register_forward_hook(lambda _, __, y: 2 * y)
    for last in nn.GELU(), nn.Softmax(0), Residual(nn.Linear(2, 2)), hooked:
        with pytest.raises(ValueError, match=rf"module\[1\].*{type(last).__name__}"):
            nncore.from_torch(nn.Sequential(nn.Linear(2, 2), last))


def test_from_torch_refuses_shape_dependent_softmax(torch):
    nn = torch.nn
    for first in [nn.Softmax(-1)], [nn.Tanh(), nn.LogSoftmax(1)], [nn.Linear(4, 4), nn.Softmax(1)]:
        with pytest.raises(ValueError, match="precedes Flatten"):
            nncore.from_torch(nn.Sequential(*first, nn.Flatten(), nn.Linear(4, 2)))


def test_from_torch_keeps_precision_of_large_limits(torch, rows):
    nn = torch.nn
    units = nn.Hardtanh(-1e9, 0.5), nn.LeakyReLU(-0.5), nn.ReLU(inplace=True)
    module = nn.Sequential(nn.Linear(3, 8), *units, nn.Linear(8, 2))
    expected = module(torch.from_numpy(rows[0])).detach()
    assert_allclose(nncore.from_torch(module).predict(rows[0]), expected, atol=1e-6)
    assert module.training and module[0].weight.dtype == torch.float32


def test_from_torch_verifies_against_module(torch):
    class Doubled(torch.nn.Sequential):
        def __call__(self, x):
            return 2 * super().__call__(x)

    with pytest.raises(ValueError, match="does not compute the source's function"):
        nncore.from_torch(Doubled(torch.nn.Linear(2, 2)))


@pytest.mark.filterwarnings("ignore")
def test_from_onnx_reads_dynamo_export(torch, module, rows, tmp_path):
    x, path = torch.from_numpy(rows[0]), tmp_path / "module.onnx"
    module.insert(2, torch.nn.Softsign()).insert(2, torch.nn.Hardsigmoid())
    torch.onnx.export(module.eval(), (x[:8],), path, dynamo=True, dynamic_shapes=({0: "rows"},))
    assert_allclose(nncore.from_onnx(path).predict(rows[0]), module(x).detach(), atol=1e-4)
