"""Downloads ResNet-18, and writes it as resnet18.mlir and its classes as labels.txt.

Needs torch, torch-mlir, huggingface_hub and safetensors.
"""

import json
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional
from torch_mlir import fx

WEIGHTS = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def convolve(x, convolution, norm, stride=1):
    filters = WEIGHTS[f"{convolution}.weight"]
    x = functional.conv2d(x, filters, stride=stride, padding=filters.shape[-1] // 2)
    return functional.batch_norm(
        x, *(WEIGHTS[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
    )


def block(x, name, stride):
    y = convolve(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
    shortcut = x if stride == 1 else convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return (convolve(y, f"{name}.conv2", f"{name}.bn2") + shortcut).relu()


class Classifier(torch.nn.Module):
    """From a picture's RGB bytes to the probability of each class."""

    def forward(self, picture):
        x = ((picture.float() / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None]
        x = functional.max_pool2d(convolve(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        for layer, stride in enumerate((1, 2, 2, 2), 1):
            x = block(block(x, f"layer{layer}.0", stride), f"layer{layer}.1", 1)
        return functional.linear(x.mean((2, 3)), WEIGHTS["fc.weight"], WEIGHTS["fc.bias"])[0].softmax(0)


picture = torch.zeros(224, 224, 3, dtype=torch.uint8)
Path("resnet18.mlir").write_text(str(fx.export_and_import(Classifier(), picture, output_type="linalg-on-tensors")))

# That checkpoint does not name ImageNet's classes, and this one does.
labels = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_text())["id2label"]
Path("labels.txt").write_text("".join(f"{labels[str(i)]}\n" for i in range(len(labels))))
