"""Architectures of Hugging Face's library at a small size, with seeded weights. Nothing is downloaded."""

import torch
import transformers

from frameworks.torch_export import Function, TorchCase, prepare, trained  # noqa: F401

_WORDS = 50
_TRANSFORMER = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 40}


def _case(kind, settings, forward, *inputs, **keywords):
    """`forward(model, *inputs)` gives the model's output."""
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.2, **settings)
    model = transformers.AutoModel.from_config(config, attn_implementation="eager")
    return TorchCase(trained(Function(lambda *parts: forward(*parts).last_hidden_state, model)), inputs, **keywords)


def _tokens(*shape):
    return torch.randint(_WORDS, shape)


def _of_pictures(kind, size, **settings):
    return _case(kind, settings, lambda model, x: model(x), torch.randn(2, 3, size, size))


def _padded_text():
    def forward(model, tokens, mask):
        return model(tokens, attention_mask=mask)

    mask = (torch.arange(9) < torch.tensor([[9], [5]])).long()
    return _case("bert", {"vocab_size": _WORDS, **_TRANSFORMER}, forward, _tokens(2, 9), mask)


def _of_any_length(kind, **settings):
    def forward(model, tokens):
        return model(tokens, use_cache=False)

    settings |= {"vocab_size": _WORDS, "max_position_embeddings": 64}
    return _case(kind, settings, forward, _tokens(1, 9), dynamic=([1],), other_inputs=(_tokens(1, 21),))


def _t5():
    def forward(model, source, target):
        return model(source, decoder_input_ids=target, use_cache=False)

    settings = {"vocab_size": _WORDS, "d_model": 24, "d_kv": 6, "d_ff": 40, "num_layers": 1, "num_heads": 2}
    return _case("t5", settings, forward, _tokens(2, 11), _tokens(2, 5))


def _wav2vec2():
    convolutions = {"conv_dim": (8, 8), "conv_kernel": (10, 3), "conv_stride": (5, 2)}
    positions = {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 4}
    return _case("wav2vec2", _TRANSFORMER | convolutions | positions, lambda model, x: model(x), torch.randn(1, 300))


CASES = {
    "bert": _padded_text,
    "gpt2": lambda: _of_any_length("gpt2", n_embd=24, n_layer=1, n_head=2),
    "llama": lambda: _of_any_length("llama", num_key_value_heads=1, **_TRANSFORMER),
    "t5": _t5,
    "wav2vec2": _wav2vec2,
    "convnext": lambda: _of_pictures("convnext", 36, num_stages=2, hidden_sizes=[6, 12], depths=[1, 1]),
}
