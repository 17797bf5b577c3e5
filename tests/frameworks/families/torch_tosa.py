"""Torch modules that torch-mlir exports as TOSA."""

import torch
from torch import nn
from torch.nn import functional

from frameworks.torch_export import Function, TorchCase, prepare, trained  # noqa: F401


def _case(module, *inputs):
    """An input may be given by its shape."""
    inputs = tuple(torch.randn(each) if isinstance(each, tuple) else each for each in inputs)
    return TorchCase(trained(module), inputs, output_type="tosa")


def _block(inputs, outputs, window, activation, **options):
    convolution = nn.Conv2d(inputs, outputs, window, padding=window // 2, **options)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


def _mlp():
    layers = nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 10), nn.LogSoftmax(-1)
    return _case(nn.Sequential(*layers), (9, 64))


def _lenet():
    features = nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 16, 5), nn.Sigmoid(), nn.AvgPool2d(2)
    scores = nn.Sequential(*features, nn.Flatten(), nn.Linear(256, 10))
    return _case(Function(lambda net, x: (net(x), net(x).argmax(1)), scores), (3, 1, 28, 28))


def _residual():
    def forward(stem, first, second, x):
        x = functional.max_pool2d(stem(x), 3, 2, 1)
        return functional.adaptive_avg_pool2d(torch.relu(x + second(first(x))), 1)

    layers = _block(3, 16, 7, nn.ReLU, stride=2), _block(16, 16, 3, nn.LeakyReLU), _block(16, 16, 3, nn.Identity)
    return _case(Function(forward, *layers), (2, 3, 37, 32))


def _inverted_residual():
    def forward(expand, gate, project, x):
        y = expand(x)
        return x + project(y * gate(y.mean((2, 3), keepdim=True)))

    expand = nn.Sequential(_block(8, 32, 1, nn.ReLU6), _block(32, 32, 5, nn.Hardswish, groups=32))
    gate = nn.Sequential(nn.Conv2d(32, 4, 1), nn.SiLU(), nn.Conv2d(4, 32, 1), nn.Hardsigmoid())
    return _case(Function(forward, expand, gate, _block(32, 8, 1, nn.Identity)), (2, 8, 14, 14))


def _unet():
    def forward(down, up, odd, last, x):
        y = down(x)
        return last(torch.cat([x, up(y), odd(y), functional.interpolate(y, scale_factor=2.0, mode="bilinear")], 1))

    ups = nn.ConvTranspose2d(8, 4, 4, 2, 1), nn.ConvTranspose2d(8, 4, 3, 2, 1, output_padding=1)
    last = nn.Conv2d(19, 2, 3, padding=2, dilation=2)
    return _case(Function(forward, _block(3, 8, 3, nn.ELU, stride=2), *ups, last), (1, 3, 16, 20))


def _upscaler():
    layers = nn.ReflectionPad2d(1), nn.Conv2d(3, 12, 3), nn.PReLU(12), nn.PixelShuffle(2), nn.ZeroPad2d(1)
    return _case(nn.Sequential(*layers, nn.GroupNorm(1, 3)), (2, 3, 9, 11))


def _volumes():
    layers = nn.Conv3d(2, 6, 3, padding=1), nn.Softplus(), nn.Conv3d(6, 4, (1, 3, 3), stride=(1, 2, 2))
    return _case(nn.Sequential(*layers), (1, 2, 5, 9, 9))


def _encoder():
    layer = nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True)
    return _case(nn.TransformerEncoder(layer, 2, enable_nested_tensor=False), (2, 12, 32))


def _decoder():
    def forward(embedding, norm, project, head, tokens):
        x = embedding(tokens)
        q, k, v = (each.unflatten(-1, (4, 8)).transpose(1, 2) for each in project(norm(x)).chunk(3, -1))
        is_later = torch.arange(10)[None] > torch.arange(10)[:, None]
        weights = (q @ k.transpose(-1, -2) / 8**0.5).masked_fill(is_later, -torch.inf).softmax(-1)
        return head(x + (weights @ v).transpose(1, 2).flatten(2))

    layers = nn.Embedding(100, 32), nn.RMSNorm(32), nn.Linear(32, 96), nn.Linear(32, 100)
    return _case(Function(forward, *layers), torch.randint(100, (2, 10)))


def _recurrent():
    return _case(nn.GRU(12, 16, batch_first=True), (3, 5, 12))


def _indexing():
    def forward(x, rows):
        picked = x.gather(1, rows).flip(0).repeat(1, 2)
        return torch.where(picked > 0, picked.sqrt(), picked.floor()), (x * 9).to(torch.int32) % 4, x.amax(0)

    return _case(Function(forward), (6, 9), torch.randint(9, (6, 4)))


_MAKERS = (
    _mlp,
    _lenet,
    _residual,
    _inverted_residual,
    _unet,
    _upscaler,
    _volumes,
    _encoder,
    _decoder,
    _recurrent,
    _indexing,
)
CASES = {f"tosa{make.__name__}": make for make in _MAKERS}
