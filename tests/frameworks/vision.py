"""ResNet and MobileNetV2, with the parameter names of timm's checkpoints.

timm itself needs torchvision, whose wheels on PyPI do not load beside a CPU-only torch.
"""

import torch
from torch import nn
from torch.nn.functional import max_pool2d, relu, relu6


def _convolution(inputs, outputs, window, stride=1, groups=1):
    return nn.Conv2d(inputs, outputs, window, stride, window // 2, groups=groups, bias=False)


class _Residual(nn.Module):
    """`layers` has each convolution's outputs, window and stride."""

    def __init__(self, inputs, layers):
        super().__init__()
        self.depth, channels = len(layers), inputs
        for number, layer in enumerate(layers, 1):
            self.add_module(f"conv{number}", _convolution(channels, *layer))
            channels = layer[0]
            self.add_module(f"bn{number}", nn.BatchNorm2d(channels))
        stride = max(layer[2] for layer in layers)
        self.downsample = nn.Sequential()
        if (channels, stride) != (inputs, 1):
            self.downsample.extend([_convolution(inputs, channels, 1, stride), nn.BatchNorm2d(channels)])

    def forward(self, x):
        y = x
        for number in range(1, self.depth + 1):
            y = getattr(self, f"bn{number}")(getattr(self, f"conv{number}")(y))
            y = relu(y if number < self.depth else y + self.downsample(x), inplace=True)
        return y


class ResNet(nn.Module):
    def __init__(self, depths, bottleneck):
        super().__init__()
        self.conv1, self.bn1, channels = _convolution(3, 64, 7, 2), nn.BatchNorm2d(64), 64
        for stage, depth in enumerate(depths):
            blocks, width = nn.Sequential(), 64 << stage
            for number in range(depth):
                first = (width, 3, 2 if stage and not number else 1)
                layers = [(width, 1, 1), first, (4 * width, 1, 1)] if bottleneck else [first, (width, 3, 1)]
                blocks.append(_Residual(channels, layers))
                channels = layers[-1][0]
            self.add_module(f"layer{stage + 1}", blocks)
        self.fc = nn.Linear(channels, 1000)

    def forward(self, x):
        x = max_pool2d(relu(self.bn1(self.conv1(x)), inplace=True), 3, 2, 1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))


class _Separable(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.conv_dw, self.bn1 = _convolution(inputs, inputs, 3, groups=inputs), nn.BatchNorm2d(inputs)
        self.conv_pw, self.bn2 = _convolution(inputs, outputs, 1), nn.BatchNorm2d(outputs)

    def forward(self, x):
        return self.bn2(self.conv_pw(relu6(self.bn1(self.conv_dw(x)), inplace=True)))


class _InvertedResidual(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        wide = 6 * inputs
        self.conv_pw, self.bn1 = _convolution(inputs, wide, 1), nn.BatchNorm2d(wide)
        self.conv_dw, self.bn2 = _convolution(wide, wide, 3, stride, wide), nn.BatchNorm2d(wide)
        self.conv_pwl, self.bn3 = _convolution(wide, outputs, 1), nn.BatchNorm2d(outputs)

    def forward(self, x):
        y = relu6(self.bn1(self.conv_pw(x)), inplace=True)
        y = self.bn3(self.conv_pwl(relu6(self.bn2(self.conv_dw(y)), inplace=True)))
        return x + y if x.shape == y.shape else y


class MobileNetV2(nn.Module):
    _STAGES = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))  # outputs, depth, stride

    def __init__(self):
        super().__init__()
        self.conv_stem, self.bn1 = _convolution(3, 32, 3, 2), nn.BatchNorm2d(32)
        self.blocks, channels = nn.Sequential(nn.Sequential(_Separable(32, 16))), 16
        for outputs, depth, stride in self._STAGES:
            rest = [_InvertedResidual(outputs, outputs, 1) for _ in range(depth - 1)]
            self.blocks.append(nn.Sequential(_InvertedResidual(channels, outputs, stride), *rest))
            channels = outputs
        self.conv_head, self.bn2 = _convolution(channels, 1280, 1), nn.BatchNorm2d(1280)
        self.classifier = nn.Linear(1280, 1000)

    def forward(self, x):
        x = self.blocks(relu6(self.bn1(self.conv_stem(x)), inplace=True))
        return self.classifier(torch.mean(relu6(self.bn2(self.conv_head(x)), inplace=True), (2, 3)))
