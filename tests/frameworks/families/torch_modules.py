"""Small torch modules with seeded weights, one for each kind of layer or op."""

import torch
from torch import nn
from torch.nn import functional as F

from frameworks.torch_export import Function, TorchCase, prepare, trained  # noqa: F401

CASES = {}
randn = torch.randn


def case(make):
    CASES[make.__name__] = make
    return make


def of(function, *inputs, **keywords):
    return TorchCase(Function(function), inputs, **keywords)


def layers(x, *modules, **keywords):
    return TorchCase(trained(nn.Sequential(*modules)), (x,), **keywords)


def each_of(x, *modules):
    """A result for each module."""
    return TorchCase(trained(Function(lambda *parts: [part(parts[-1]) for part in parts[:-1]], *modules)), (x,))


# Convolutions and poolings


@case
def conv1d():
    return layers(randn(2, 3, 41), nn.Conv1d(3, 6, 5, 2, 2), nn.ELU(), nn.Conv1d(6, 6, 3, dilation=3, groups=6))


@case
def conv2d_strided():
    return layers(randn(2, 3, 19, 14), nn.Conv2d(3, 7, (5, 3), (3, 2), (2, 0)), nn.BatchNorm2d(7), nn.ReLU())


@case
def conv2d_dilated():
    first, second = nn.Conv2d(4, 5, 3, padding="same", dilation=2), nn.Conv2d(5, 3, 2, dilation=(3, 1))
    return layers(randn(1, 4, 13, 11), first, nn.SiLU(), second)


@case
def conv2d_grouped():
    return layers(randn(2, 6, 9, 9), nn.Conv2d(6, 9, 3, 2, 1, groups=3), nn.ChannelShuffle(3), nn.Conv2d(9, 4, 1))


@case
def conv2d_depthwise():
    first, second = nn.Conv2d(5, 5, 3, 2, 1, groups=5), nn.Conv2d(5, 10, 3, padding=1, groups=5)
    return layers(randn(1, 5, 15, 12), first, nn.ReLU6(), second, nn.Hardswish())


@case
def conv3d():
    return layers(randn(1, 2, 7, 8, 9), nn.Conv3d(2, 3, 3, (1, 2, 1), 1), nn.BatchNorm3d(3), nn.MaxPool3d(2))


@case
def conv_transposed():
    first, second = nn.ConvTranspose2d(4, 4, 3, 2, 1, 1), nn.ConvTranspose2d(4, 2, 2, 3, groups=2, dilation=2)
    return layers(randn(1, 4, 5, 4), first, nn.LeakyReLU(0.2), second)


@case
def conv_transposed_1d():
    return layers(randn(2, 4, 11), nn.ConvTranspose1d(4, 3, 8, 4, 2), nn.Tanh())


@case
def paddings():
    modes = [nn.Conv2d(2, 2, 3, padding=2, padding_mode=mode) for mode in ("reflect", "replicate", "circular")]
    return each_of(randn(1, 2, 6, 7), *modes, nn.ConstantPad2d((1, -2, 0, 3), 1.5))


@case
def max_pools():
    pools = nn.MaxPool2d(3, 2, 1), nn.MaxPool2d(2, 2, dilation=2), nn.MaxPool2d((3, 2), ceil_mode=True)
    return each_of(randn(2, 3, 11, 10), *pools, nn.MaxPool2d(2, return_indices=True))


@case
def average_pools():
    pools = nn.AvgPool2d(2), nn.AvgPool2d(3, 2, 1, count_include_pad=False), nn.AvgPool2d(3, 2, ceil_mode=True)
    return each_of(randn(2, 3, 11, 10), *pools, nn.AdaptiveAvgPool2d(1), nn.AdaptiveAvgPool2d((4, 3)))


@case
def squeeze_and_excite():
    gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 2, 1), nn.ReLU(), nn.Conv2d(2, 8, 1), nn.Hardsigmoid())
    return TorchCase(Function(lambda gate, x: x * gate(x) + x, gate), (randn(2, 8, 7, 7),))


@case
def unet():
    def forward(down, middle, up, last, x):
        skip = F.gelu(down(x))
        return last(torch.cat([up(middle(F.max_pool2d(skip, 2)).relu()), skip], 1)).sigmoid()

    parts = nn.Conv2d(1, 4, 3, 1, 1), nn.Conv2d(4, 6, 3, 1, 1), nn.ConvTranspose2d(6, 4, 2, 2), nn.Conv2d(8, 2, 1)
    return TorchCase(Function(forward, *parts), (randn(1, 1, 12, 16),))


@case
def pixel_shuffles():
    return each_of(randn(1, 8, 4, 6), nn.PixelShuffle(2), nn.PixelUnshuffle(2), nn.Unfold(3, padding=1, stride=2))


@case
def interpolations():
    modes = [nn.Upsample((7, 9), mode=mode) for mode in ("nearest", "bilinear", "bicubic")]
    return each_of(randn(1, 2, 5, 4), *modes, nn.UpsamplingBilinear2d(scale_factor=2))


@case
def grid_sample():
    return of(lambda x, grid: F.grid_sample(x, grid, align_corners=False), randn(1, 2, 6, 7), 0.7 * randn(1, 5, 4, 2))


# Normalisations and activations


@case
def normalisations():
    norms = nn.LayerNorm(7), nn.LayerNorm((5, 7)), nn.GroupNorm(2, 6), nn.InstanceNorm2d(6, affine=True), nn.RMSNorm(7)
    return each_of(randn(2, 6, 5, 7) + 3, *norms, nn.LocalResponseNorm(3))


@case
def activations():
    kinds = nn.GELU, nn.Mish, nn.SELU, nn.CELU, nn.Softplus, nn.Softsign, nn.LogSigmoid, nn.Tanhshrink, nn.Hardshrink
    return each_of(4 * randn(3, 22), *(kind() for kind in kinds), nn.GELU("tanh"), nn.PReLU(), nn.GLU())


@case
def softmaxes():
    return of(lambda x: (x.softmax(0), x.softmax(1), x.log_softmax(-1), x.logsumexp((0, 2))), 9 * randn(3, 5, 37))


@case
def losses():
    def forward(x, y, labels):
        binary = F.binary_cross_entropy_with_logits(x, y.sigmoid())
        return F.cross_entropy(x, labels, ignore_index=2), F.mse_loss(x, y), binary, F.cosine_similarity(x, y)

    return of(forward, randn(9, 5), randn(9, 5), torch.randint(5, (9,)))


# Recurrent layers


@case
def lstm():
    return TorchCase(nn.LSTM(5, 6, 2, batch_first=True), (randn(2, 4, 5),))


@case
def lstm_bidirectional():
    return TorchCase(nn.LSTM(3, 4, bidirectional=True), (randn(3, 2, 3),))


@case
def gru():
    return TorchCase(nn.GRU(5, 7), (randn(3, 2, 5), randn(1, 2, 7)))


@case
def rnn():
    return TorchCase(nn.RNN(4, 9, 2, nonlinearity="relu"), (randn(5, 3, 4),))


# Attention


@case
def multihead_attention():
    def forward(attention, x, memory, padding):
        return attention(x, memory, memory, key_padding_mask=padding)

    inputs = randn(2, 5, 12), randn(2, 7, 12), torch.arange(7) >= torch.tensor([[7], [4]])
    return TorchCase(trained(Function(forward, nn.MultiheadAttention(12, 3, batch_first=True))), inputs)


@case
def causal_attention():
    def forward(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    return of(forward, *(randn(1, 2, 19, 8) for _ in range(3)))


@case
def masked_attention():
    inputs = randn(2, 2, 5, 6), randn(2, 2, 9, 6), randn(2, 2, 9, 3), randn(2, 1, 5, 9)
    return of(F.scaled_dot_product_attention, *inputs)


@case
def transformer():
    model = nn.Transformer(8, 2, 1, 1, 12, activation="gelu", batch_first=True, norm_first=True)
    return TorchCase(trained(model), (randn(2, 7, 8), randn(2, 5, 8)))


@case
def rotary_decoder():
    """As in Llama: rotary positions, shared keys and a gated feed-forward layer."""

    def rotated(x):
        angles = torch.outer(torch.arange(x.shape[-2]), 100 ** -(torch.arange(2) / 2)).repeat(1, 2)
        return x * angles.cos() + torch.cat([-x[..., 2:], x[..., :2]], -1) * angles.sin()

    def forward(norm, project, up, down, x):
        q, k, v = project(norm(x)).unflatten(-1, (8, 4)).transpose(1, 2).split([4, 2, 2], 1)
        scores = rotated(q) @ rotated(k).repeat_interleave(2, 1).mT / 2
        scores = scores.masked_fill(torch.ones(7, 7, dtype=bool).triu(1), -torch.inf)
        x = x + (scores.softmax(-1) @ v.repeat_interleave(2, 1)).transpose(1, 2).flatten(2)
        gate, value = up(norm(x)).chunk(2, -1)
        return x + down(F.silu(gate) * value)

    parts = nn.RMSNorm(16), nn.Linear(16, 32, False), nn.Linear(16, 20, False), nn.Linear(10, 16, False)
    return TorchCase(trained(Function(forward, *parts)), (randn(1, 7, 16),))


@case
def mixture_of_experts():
    def forward(router, experts, x):
        scores, chosen = router(x).topk(2)
        outputs = experts(x).unflatten(-1, (5, 6)).gather(1, chosen[..., None].expand(-1, -1, 6))
        return (outputs * scores.softmax(-1)[..., None]).sum(1)

    return TorchCase(Function(forward, nn.Linear(6, 5), nn.Linear(6, 30)), (randn(11, 6),))


# Indexing


@case
def embeddings():
    def forward(words, places, tokens):
        return words(tokens) + places(torch.arange(6)), F.one_hot(tokens, 13)

    return TorchCase(Function(forward, nn.Embedding(13, 5), nn.Embedding(9, 5)), (torch.randint(13, (2, 6)),))


@case
def embedding_bag():
    return TorchCase(nn.EmbeddingBag(13, 4, mode="sum"), (torch.randint(13, (9,)), torch.tensor([0, 2, 2, 7])))


@case
def gathers():
    def forward(x, i, j):
        return x[i], x[:, i, j], x[i[:, None], :, j - 4], x.index_select(2, j), x.gather(1, i.expand(6, 4, 4).mT)

    return of(forward, randn(6, 5, 4), torch.randint(5, (4,)), torch.randint(4, (4,)))


@case
def scatters():
    def forward(x, y, i, unique):
        largest = x.scatter_reduce(0, i, y, "amax")
        return x.scatter_add(0, i, y), largest, x.scatter(1, unique, y[:5]), x.index_add(0, i[:, 0], y)

    return of(forward, randn(5, 4), randn(9, 4), torch.randint(5, (9, 4)), randn(5, 4).argsort())


@case
def assignments():
    def forward(x, y, i):
        z = x.clone()
        z[1:5:2, -1] = y[:2, 0]
        z[i] = y
        z[z < -1] = 0
        return z, x.index_put((i // 3,), y, accumulate=True)

    return of(forward, randn(7, 4), randn(3, 4), torch.tensor([6, 0, 2]))


@case
def rearrangements():
    def forward(x):
        mixed = torch.stack([x.flip(0, 2), x.roll((1, -2), (0, 1))], 2).permute(3, 0, 2, 1).reshape(10, -1)
        return mixed, x.repeat(2, 1, 2)[1:, ::3], x.tril(1), x.diagonal(1, 1, 2), x[0].diag_embed(), x.unfold(2, 3, 2)

    return of(forward, randn(3, 4, 5))


# Scans, sorts and reductions


@case
def scans():
    return of(
        lambda x, n: (x.cumsum(0), x.cumsum(1), x.cumprod(0), n.cumsum(0)), randn(4, 70), torch.randint(9, (300,))
    )


@case
def sorts():
    return of(lambda x: (x.sort(), x.sort(0, descending=True), x.topk(3), x.topk(2, 0, largest=False)), randn(5, 33))


@case
def extremes():
    def forward(x):
        return x.argmax(), x.argmin(1), x.max(2), x.amin((0, 2)), x.round().argmax(2), (x > 1).any(1), (x > -3).all()

    return of(forward, randn(3, 6, 21))


@case
def statistics():
    def forward(x):
        return x.var(1), x.std((0, 2), correction=0), x.mean(), x.prod(0), x.norm(3, 2), F.normalize(x, dim=1)

    return of(forward, randn(3, 17, 9))


@case
def products():
    def forward(bilinear, x, y):
        chain = torch.einsum("bij,bkj,k->ik", x, y, y[0, :, 0])
        return chain, x[0] @ y.mT, x[0] @ y[0, 0], x[0, 0] @ y[0, 0], bilinear(x[:, 0], y[:, 1])

    return TorchCase(Function(forward, nn.Bilinear(7, 7, 3)), (randn(2, 5, 7), randn(2, 6, 7)))


# Other types


@case
def integers():
    def forward(x, y):
        small = x >> 24  # torch-mlir divides in f64, which plain Vulkan demotes.
        quotients = small // y, x % y, small.div(y, rounding_mode="trunc"), x.fmod(y)
        return *quotients, (x ^ y) << 3, x >> 2, x.clamp(-5, 9).int(), x @ y.T, x / y

    return of(forward, torch.randint(-1 << 40, 1 << 40, (3, 8)), torch.randint(-9, 9, (3, 8)) | 1)


@case
def picture_bytes():
    def forward(convolution, x):
        y = convolution(x.permute(2, 0, 1)[None].float() / 255 - 0.5)
        return y, x.int() + 200, x.flip(1)

    return TorchCase(Function(forward, nn.Conv2d(3, 2, 3)), (torch.randint(256, (9, 7, 3), dtype=torch.uint8),))


@case
def half_precision():
    model = nn.Sequential(nn.Linear(19, 12), nn.LayerNorm(12), nn.GELU(), nn.Linear(12, 5), nn.Softmax(-1))
    return TorchCase(trained(model).half(), (randn(3, 19).half(),), tolerance=1e-2)


@case
def double_precision():
    model = nn.Sequential(nn.Conv1d(2, 3, 3), nn.ReLU(), nn.Linear(7, 4))
    return TorchCase(model.double(), (randn(2, 2, 9).double(),), tolerance=1e-13)


@case
def special_functions():
    def forward(x, y):
        small, large = x.tanh() * 0.9, y.abs() + 1
        results = small.asin(), small.atanh(), large.acosh(), x.atan2(y), large**x, x.erf(), x.expm1(), large.log2()
        return *results, x.sign(), x.frac(), x % large, x.log().nan_to_num(), x.log().isnan(), x.lerp(y, 0.3)

    return of(forward, 2 * randn(40), randn(40))


# Dynamic shapes, run at other sizes than they were exported at


@case
def dynamic_convolutions():
    parts = nn.Conv2d(3, 5, 3, 2, 1), nn.BatchNorm2d(5), nn.ReLU(), nn.Conv2d(5, 5, 3, padding=1, groups=5)
    sizes = ([0, 2, 3],)
    return layers(randn(2, 3, 16, 20), *parts, dynamic=sizes, other_inputs=(randn(3, 3, 11, 7),))


@case
def dynamic_classifier():
    parts = nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 5), nn.LogSoftmax(1)
    return layers(randn(4, 1, 8, 8), *parts, dynamic=([0],), other_inputs=(randn(7, 1, 8, 8),))


@case
def dynamic_encoder():
    def forward(words, project, norm, tokens):
        x = words(tokens)
        q, k, v = project(x).unflatten(-1, (6, 4)).transpose(1, 2).chunk(3, 1)
        return norm(x + ((q @ k.mT).softmax(-1) @ v).transpose(1, 2).flatten(2))

    model = trained(Function(forward, nn.Embedding(11, 8), nn.Linear(8, 24), nn.LayerNorm(8)))
    # With a dynamic batch too, torch-mlir casts the length to 1.
    return TorchCase(model, (torch.randint(11, (2, 9)),), ([1],), (torch.randint(11, (2, 21)),))


@case
def dynamic_cache():
    """One step of a decoder whose keys and values grow."""

    def forward(new, keys):
        keys = torch.cat([keys, new], 1)
        return (new @ keys.mT).softmax(-1) @ keys, keys, keys[:, 1:].cumsum(1), keys.mean(1)

    sizes = [], [1]
    return of(forward, randn(2, 1, 6), randn(2, 9, 6), dynamic=sizes, other_inputs=(randn(2, 1, 6), randn(2, 34, 6)))


@case
def data_dependent_sizes():
    return of(lambda x: (x > 0.5).nonzero(), randn(37))
