"""The work that is timed, in PyTorch, with seeded weights."""

from dataclasses import dataclass
from functools import partial

import torch
from layers import Attention, Residual, SqueezeExcite, conv, linear_conv
from ocr_networks import Detector, Recogniser
from torch import nn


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
        layers.append(Residual(body) if is_residual else body)
        channels = outputs
    layers += [conv(160, 960, 1, activation=nn.Hardswish), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(960, 1280), nn.Hardswish(), nn.Linear(1280, 1000))


class BertLayer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = Attention(768, 12)
        feed_forward = nn.Sequential(nn.Linear(768, 3072), nn.GELU(), nn.Linear(3072, 768))
        self.rest = nn.Sequential(nn.LayerNorm(768), Residual(feed_forward), nn.LayerNorm(768))

    def forward(self, x, mask):
        return self.rest(self.attention(x, mask) + x)


class Bert(nn.Module):
    """As in PaddleNLP, its mask hides the tokens that are 0."""

    def __init__(self, is_masked):
        super().__init__()
        self.words, self.positions = nn.Embedding(30522, 768), nn.Parameter(torch.randn(128, 768))
        self.norm, self.layers = nn.LayerNorm(768), nn.ModuleList(BertLayer() for _ in range(12))
        self.is_masked = is_masked

    def forward(self, ids):
        x, mask = self.norm(self.words(ids) + self.positions), None
        if self.is_masked:
            mask = (ids.eq(0).to(x.dtype) * -1e4).reshape((-1, 1, 1, 128))
        for layer in self.layers:
            x = layer(x, mask)
        return x


def images(height, width):
    return lambda batch: torch.randn(batch, 3, height, width)


def padded_text(batch):
    return torch.randint(1, 30522, (batch, 128)) * (torch.arange(128) < 100)


@dataclass
class Network:
    make: object
    input: object
    batches: tuple = (1, 64)


NETWORKS = {
    "ResNet-50": Network(resnet50, images(224, 224)),
    "MobileNetV3": Network(mobilenet_v3, images(224, 224)),
    "BERT-base": Network(partial(Bert, False), padded_text),
    "masked BERT-base": Network(partial(Bert, True), padded_text),
    "OCR detector": Network(Detector, images(736, 736), (1,)),
    "OCR recogniser": Network(Recogniser, images(48, 320), (1, 6)),
}


def network(name, batch):
    torch.manual_seed(0)
    return NETWORKS[name].make().eval().requires_grad_(False), NETWORKS[name].input(batch)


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
