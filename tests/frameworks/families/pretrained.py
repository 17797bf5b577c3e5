"""Pretrained models from Hugging Face, each with a seeded input."""

from functools import partial

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from frameworks.torch_export import TorchCase, prepare  # noqa: F401
from frameworks.vision import MobileNetV2, ResNet

TOKENS = 128


class Output(torch.nn.Module):
    """One named output of a Hugging Face model."""

    def __init__(self, model, name, **keywords):
        super().__init__()
        self.model, self.name, self.keywords = model, name, keywords

    def forward(self, x):
        return self.model(x, **self.keywords)[self.name]


def picture():
    return torch.randn(1, 3, 224, 224)


def tokens(model):
    return torch.randint(model.config.vocab_size, (1, TOKENS))


def classifier(name, architecture, *arguments):
    model = architecture(*arguments)
    model.load_state_dict(load_file(hf_hub_download(f"timm/{name}", "model.safetensors")))
    return TorchCase(model, (picture(),))


def minilm():
    model = transformers.AutoModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2", attn_implementation="eager"
    )
    return TorchCase(Output(model, "last_hidden_state"), (tokens(model),))


def dino():
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small", attn_implementation="eager")
    return TorchCase(Output(model, "last_hidden_state"), (picture(),))


def distilgpt2():
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")
    return TorchCase(Output(model, "logits", use_cache=False), (tokens(model),))


CASES = {
    "resnet18": partial(classifier, "resnet18.a1_in1k", ResNet, (2, 2, 2, 2), False),
    "minilm": minilm,
    "mobilenet": partial(classifier, "mobilenetv2_100.ra_in1k", MobileNetV2),
    "resnet50": partial(classifier, "resnet50.a1_in1k", ResNet, (3, 4, 6, 3), True),
    "dino": dino,
    "distilgpt2": distilgpt2,
}
