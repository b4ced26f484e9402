"""The work that is timed, in PyTorch, with seeded weights."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.nn import functional


def conv(inputs, outputs, size, stride=1, groups=1, activation=nn.ReLU):
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(layer.weight, a=1 if activation is nn.Identity else 0.5)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())


class Residual(nn.Module):
    def __init__(self, body, shortcut):
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x):
        return self.body(x) + self.shortcut(x)


class SqueezeExcite(nn.Sequential):
    def __init__(self, channels):
        narrow = (channels // 4 + 7) // 8 * 8
        layers = nn.Conv2d(channels, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, channels, 1)
        super().__init__(nn.AdaptiveAvgPool2d(1), *layers, nn.Hardsigmoid())

    def forward(self, x):
        return x * super().forward(x)


linear_conv = partial(conv, activation=nn.Identity)


def resnet50():
    layers, channels = [conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            body = nn.Sequential(
                conv(channels, width, 1),
                conv(width, width, 3, stride),
                linear_conv(width, 4 * width, 1),
            )
            shortcut = nn.Identity() if block else linear_conv(channels, 4 * width, 1, stride)
            layers += [Residual(body, shortcut), nn.ReLU()]
            channels = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2048, 1000))


def mobilenet_v3():
    """The large one. A block is its filter's size, two widths, a stride, and whether it gates."""
    blocks = [(3, 16, 16, 1, 0), (3, 64, 24, 2, 0), (3, 72, 24, 1, 0), (5, 72, 40, 2, 1)]
    blocks += [(5, 120, 40, 1, 1)] * 2 + [(3, 240, 80, 2, 0), (3, 200, 80, 1, 0)]
    blocks += [(3, 184, 80, 1, 0)] * 2 + [(3, 480, 112, 1, 1), (3, 672, 112, 1, 1)]
    blocks += [(5, 672, 160, 2, 1)] + [(5, 960, 160, 1, 1)] * 2
    layers, channels = [conv(3, 16, 3, 2, activation=nn.Hardswish)], 16
    for index, (size, wide, outputs, stride, gates) in enumerate(blocks):
        activation = nn.ReLU if index < 6 else nn.Hardswish
        body = nn.Sequential(
            conv(channels, wide, 1, activation=activation) if index else nn.Identity(),
            conv(wide, wide, size, stride, wide, activation),
            SqueezeExcite(wide) if gates else nn.Identity(),
            linear_conv(wide, outputs, 1),
        )
        is_residual = stride == 1 and channels == outputs
        layers.append(Residual(body, nn.Identity()) if is_residual else body)
        channels = outputs
    layers += [conv(160, 960, 1, activation=nn.Hardswish), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(960, 1280), nn.Hardswish(), nn.Linear(1280, 1000))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(768, 768) for _ in range(4))

    def forward(self, x):
        split = (*x.shape[:2], 12, 64)
        heads = (f(x).reshape(split).permute(0, 2, 1, 3) for f in (self.q, self.k, self.v))
        mixed = functional.scaled_dot_product_attention(*heads)
        return self.out(mixed.permute(0, 2, 1, 3).reshape(x.shape))


class Embeddings(nn.Embedding):
    def __init__(self):
        super().__init__(30522, 768)
        self.positions = nn.Parameter(torch.randn(128, 768))

    def forward(self, ids):
        return super().forward(ids) + self.positions


def bert_base():
    layers = [Embeddings(), nn.LayerNorm(768)]
    for _ in range(12):
        feed_forward = nn.Sequential(nn.Linear(768, 3072), nn.GELU(), nn.Linear(3072, 768))
        for body in (Attention(), feed_forward):
            layers += [Residual(body, nn.Identity()), nn.LayerNorm(768)]
    return nn.Sequential(*layers)


NETWORKS = {"ResNet-50": resnet50, "MobileNetV3": mobilenet_v3, "BERT-base": bert_base}


def network(name, batch):
    torch.manual_seed(0)
    is_text = name == "BERT-base"
    x = torch.randint(30522, (batch, 128)) if is_text else torch.randn(batch, 3, 224, 224)
    return NETWORKS[name]().eval().requires_grad_(False), x


@dataclass
class Op:
    """One op in `pd_op`, on inputs of one type, and in PyTorch."""

    shape: tuple
    element: str
    text: str
    peer: object = None
    # In place of a peer: how many times over the op moves one input's bytes.
    traffic: int = 0
    inputs: int = 1


FACTOR = "%factor = pd_op.constant dense<1.5> : tensor<1xf32>\n"
OPS = {
    "scale": Op(
        (1 << 27,),
        "f16",
        FACTOR + "%r:1 = pd_op.scale(%x0, %factor) : (!x, tensor<1xf32>) -> !r",
        traffic=2,
    ),
    "add_n": Op(
        (1 << 26,),
        "f16",
        "%r:1 = pd_op.add_n([%x0, %x1, %x2]) : (!x, !x, !x) -> !r",
        traffic=4,
        inputs=3,
    ),
    "squared_l2_norm": Op(
        (1 << 27,), "f16", "%r:1 = pd_op.squared_l2_norm(%x0) : (!x) -> !r", traffic=1
    ),
    "instance_norm": Op(
        (64, 128, 128, 128),
        "f16",
        "%r:3 = pd_op.instance_norm(%x0, none, none) : (!x) -> (!r, none, none)",
        traffic=2,
    ),
    "argsort": Op(
        (64, 1 << 16),
        "f16",
        "%r:2 = pd_op.argsort(%x0) : (!x) -> (!r, !r)",
        partial(torch.sort, stable=True),
    ),
    "mode": Op((4096, 1024), "f16", "%r:2 = pd_op.mode(%x0) : (!x) -> (!r, !r)", torch.mode),
    "bincount": Op(
        (1 << 24,),
        "i64",
        "%least = pd_op.constant dense<0> : tensor<1xi64>\n"
        "%r:1 = pd_op.bincount(%x0, none, %least) : (!x, tensor<1xi64>) -> !r",
        torch.bincount,
    ),
}
