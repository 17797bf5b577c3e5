"""What `./dev bench models` times besides the pretrained models: small ones, and one encoder at two depths."""

from functools import partial

import torch
from torch import nn

from frameworks.torch_export import TorchCase, prepare  # noqa: F401


def perceptron():
    model = nn.Sequential(nn.Linear(100, 200), nn.GELU(), nn.Linear(200, 50), nn.Tanh(), nn.Linear(50, 10))
    return TorchCase(model, (torch.randn(12, 100),))


def digits():
    features = (
        nn.Conv2d(1, 6, 5, padding=2),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5),
        nn.ReLU(),
        nn.AvgPool2d(2),
    )
    return TorchCase(nn.Sequential(*features, nn.Flatten(), nn.Linear(400, 10)), (torch.randn(2, 1, 28, 28),))


def recurrence():
    return TorchCase(nn.LSTM(24, 48), (torch.randn(8, 1, 24),))


def encoder(depth):
    layers = [nn.TransformerEncoderLayer(96, 3, 192, batch_first=True) for _ in range(depth)]
    return TorchCase(nn.Sequential(*layers), (torch.randn(1, 40, 96),))


CASES = {"perceptron": perceptron, "digits": digits, "recurrence": recurrence}
CASES |= {f"encoder_{depth}": partial(encoder, depth) for depth in (6, 60)}
