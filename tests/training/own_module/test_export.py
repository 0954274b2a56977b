"""An exported module gives torch's answers with numpy alone, or is refused with the reason."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from tests.training.tables import stored_and_read
from xlnn.errors import OptionError
from xlnn.model.graph import Constant
from xlnn.training.own_module.build import export

INPUTS = 12


class Net(nn.Module):
    """A layer, then `step(x, *parts)`, then a layer."""

    def __init__(self, step, *parts):
        super().__init__()
        self.first, self.parts, self.last = (
            nn.Linear(INPUTS, 12),
            nn.ModuleList(parts),
            nn.LazyLinear(3),
        )
        self.step = step

    def forward(self, x):
        return self.last(self.step(self.first(x) * 3, *self.parts).reshape(len(x), -1))


def layer(part, *shape):
    return Net(lambda x, part: part(x.view(len(x), *(shape or [-1]))), part)


def edited_in_place(x):
    out = torch.zeros(len(x), 14)
    out[:, 1:13] = x
    part = out[:, ::2]
    part *= 2
    out[:, 3] += x[:, 0]
    out[:, 5:7] = 4.0
    return out


ACTIVATIONS = [
    *(nn.ReLU, nn.ReLU6, nn.LeakyReLU, nn.ELU, nn.SELU, nn.CELU, nn.SiLU, nn.Mish, nn.RReLU),
    *(nn.Hardtanh, nn.Hardswish, nn.Hardsigmoid),
]
LAYERS = [
    *(kind(inplace=inplace) for kind in ACTIVATIONS for inplace in (False, True)),
    *(nn.GELU(), nn.GELU("tanh"), nn.PReLU(12), nn.Tanh(), nn.Sigmoid(), nn.LogSigmoid(), nn.GLU()),
    *(nn.Softplus(), nn.Softsign(), nn.Tanhshrink(), nn.Softshrink(), nn.Hardshrink()),
    *(nn.Threshold(0.1, -2), nn.Softmax(1), nn.LogSoftmax(1), nn.Softmin(1)),
    *(nn.Dropout(), nn.AlphaDropout(), nn.Identity(), nn.Linear(12, 5, bias=False)),
    *(nn.BatchNorm1d(12), nn.BatchNorm1d(12, affine=False), nn.LayerNorm(12), nn.RMSNorm(12)),
    *(nn.GroupNorm(3, 12), nn.utils.parametrizations.weight_norm(nn.Linear(12, 4))),
    nn.utils.parametrizations.spectral_norm(nn.Linear(12, 4)),
]
SEQUENCE_LAYERS = [
    *(
        nn.Conv1d(2, 4, 3),
        nn.Conv1d(2, 4, 3, 2, 2, 2, groups=2),
        nn.Conv1d(2, 3, 3, padding="same"),
    ),
    *(nn.Conv1d(2, 3, 3, padding=1, padding_mode=mode) for mode in ("reflect", "circular")),
    *(nn.MaxPool1d(2), nn.MaxPool1d(3, 2, 1), nn.AvgPool1d(2), nn.AdaptiveAvgPool1d(1)),
    *(nn.AdaptiveAvgPool1d(4), nn.AdaptiveMaxPool1d(4), nn.BatchNorm1d(2), nn.InstanceNorm1d(2)),
    *(nn.Linear(6, 2), nn.ConstantPad1d(2, 0.5), nn.Flatten()),
    nn.TransformerEncoderLayer(6, 2, 8, batch_first=True),
]
NETS = {
    **{repr(part)[:50]: layer(part) for part in LAYERS},
    **{f"sequence {part!r}"[:90]: layer(part, 2, 6) for part in SEQUENCE_LAYERS},
    "conv2d": layer(nn.Sequential(nn.Conv2d(1, 2, 2, padding=1), nn.MaxPool2d(2)), 1, 3, 4),
    "residual": Net(lambda x, f: x + f(x).relu(), nn.Linear(12, 12)),
    "gate": Net(lambda x: x.chunk(2, 1)[0] * x.chunk(2, 1)[1].sigmoid()),
    "join": Net(lambda x: torch.cat([x[:, 7:], x[:, :2] ** 2, torch.ones(len(x), 1)], 1)),
    "stack": Net(lambda x: torch.stack([x, 1 - x, 2 / (1 + x.abs())], 2).transpose(1, 2)),
    "pick": Net(lambda x: x[:, [5, 0, 0, 3]].flip(1).roll(1, 1).repeat(1, 2)),
    "in place": Net(edited_in_place),
    "reductions": Net(
        lambda x: torch.stack(
            [x.sum(1), x.mean(1), x.std(1), x.var(1), x.max(1).values, x.amin(1), x.norm(dim=1)], 1
        )
    ),
    "logsumexp": Net(lambda x: x.view(-1, 3, 4).logsumexp(1)),
    "normalize": Net(functional.normalize),
    "maths": Net(
        lambda x: x.sin() + x.cos() * x.square().add(1).log().sqrt() - x.clamp(-1, 1).exp()
    ),
    "masks": Net(
        lambda x: torch.where((x > 0) & ~(x > 2), x, -x).masked_fill(x < -1, 3) + (x > 1).float()
    ),
    "squeeze": Net(lambda x: x.unsqueeze(1).double().squeeze(1).float().contiguous()),
    "crosses": Net(lambda x: torch.einsum("bi,bj->bij", x, x)),
    "vector product": Net(lambda x, f: x @ f.weight[0], nn.Linear(12, 1)),
    "attention": Net(
        lambda x, f: f(*[x.view(-1, 3, 4)] * 3)[0], nn.MultiheadAttention(4, 2, batch_first=True)
    ),
    "lstm": Net(lambda x, f: f(x.view(-1, 4, 3))[0][:, -1], nn.LSTM(3, 5, batch_first=True)),
    "gru": Net(lambda x, f: f(x.view(-1, 4, 3))[0], nn.GRU(3, 5, batch_first=True)),
}


def warmed(net):
    """With lazy layers made, and batch statistics that are no longer 0 and 1."""
    torch.manual_seed(1)
    net.train()(torch.randn(20, INPUTS) + 1)
    return net.eval()


@pytest.mark.parametrize("name", NETS)
def test_stored_graph_gives_torchs_answers(name):
    net = warmed(NETS[name])
    graph = stored_and_read(export(net, INPUTS))
    x = torch.randn(50, INPUTS) * 2

    expected = net(x).detach().numpy()

    np.testing.assert_allclose(graph(x.numpy()), expected, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(graph(x[:1].numpy()), expected[:1], rtol=1e-4, atol=1e-4)
    assert graph(np.empty((0, INPUTS))).shape == (0, 3)


@pytest.mark.parametrize(
    ("net", "reason"),
    [
        (Net(lambda x: x if x.sum() > 0 else -x), "reads a tensor's value in Python"),
        (Net(lambda x: x - x.mean(0)), "depends on the other rows"),
        (Net(lambda x: functional.dropout(x, 0.5)), "training=self.training"),
        (Net(lambda x: x + torch.randn_like(x)), "change from call to call"),
        (Net(lambda x: torch.tensor(np.tanh(x.detach().numpy()))), "outside torch"),
        (Net(lambda x: x.sort(1).values), "the operation 'sort'"),
        (Net(lambda x: x * x.max(1, keepdim=True).indices), "position of a largest"),
        (Net(lambda x, f: f((x > 0).long()), nn.Embedding(2, 2)), "embedding"),
    ],
)
def test_what_cannot_be_stored_is_refused_with_its_reason(net, reason):
    with pytest.raises(OptionError, match=f"Net cannot be stored.*{reason}"):
        export(warmed(net), INPUTS)


def test_memory_that_was_never_filled_is_not_stored():
    def in_halves(x):
        torch.full((len(x), 12), 1234.5)  # freed at once, so `empty` is likely to get its memory
        out = torch.empty(len(x), 12)
        out[:, :6], out[:, 6:] = x[:, 6:], x[:, :6]
        return out

    graph = export(warmed(Net(in_halves)), INPUTS)

    stored = [step.values for step in graph.steps if isinstance(step, Constant)]
    assert any(len(values) == 12 and not values[6:].any() for values in stored)


def test_rows_past_one_chunk_get_their_own_answers():
    net = nn.Sequential(nn.Linear(2, 3000), nn.Tanh(), nn.Linear(3000, 1))
    x = torch.randn(1500, 2)
    np.testing.assert_allclose(export(net, 2)(x.numpy()), net(x).detach(), atol=1e-5)
