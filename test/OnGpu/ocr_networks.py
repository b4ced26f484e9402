"""The layers of PP-OCRv5's mobile detector and recogniser, in PyTorch, with seeded weights."""

import torch
from layers import Attention, Residual, SqueezeExcite, conv, linear_conv
from torch import nn
from torch.nn import functional

SIZES = [3] * 6 + [5] * 8
GATED = (10, 11)


def backbone(widths, strides):
    """PP-LCNetV3's stem and blocks, as they are after reparameterisation."""
    layers, channels = [linear_conv(3, 16, 3, 2)], 16
    for index, (size, width) in enumerate(zip(SIZES, widths, strict=True)):
        stride = strides.get(index, 1)
        activation = nn.Identity if stride == 2 else nn.Hardswish
        block = nn.Sequential(
            conv(channels, channels, size, stride, channels, activation),
            SqueezeExcite(channels) if index in GATED else nn.Identity(),
            conv(channels, width, 1, activation=nn.Hardswish),
        )
        layers.append(block)
        channels = width
    return nn.Sequential(*layers)


def gated(inputs, outputs, size):
    return nn.Sequential(linear_conv(inputs, outputs, size), Residual(SqueezeExcite(outputs)))


def enlarged(x, factor):
    return functional.interpolate(x, scale_factor=factor) if factor > 1 else x


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        widths = [32] + [48] * 2 + [96] * 2 + [192] * 5 + [384] * 4
        layers = backbone(widths, {1: 2, 3: 2, 5: 2, 10: 2})
        self.stages = nn.ModuleList([layers[:4], layers[4:6], layers[6:11], layers[11:]])
        self.laterals = nn.ModuleList(
            nn.Sequential(nn.Conv2d(wide, narrow, 1), gated(narrow, 96, 1))
            for wide, narrow in ((48, 12), (96, 18), (192, 42), (384, 360))
        )
        self.smooth = nn.ModuleList(gated(96, 24, 3) for _ in range(4))
        up = nn.ConvTranspose2d(24, 24, 2, 2), nn.BatchNorm2d(24), nn.ReLU()
        self.head = nn.Sequential(
            conv(96, 24, 3), *up, nn.ConvTranspose2d(24, 1, 2, 2), nn.Sigmoid()
        )

    def forward(self, x):
        levels = []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            levels.append(lateral(x := stage(x)))
        for i in (2, 1, 0):
            levels[i] = levels[i] + enlarged(levels[i + 1], 2)
        parts = [enlarged(self.smooth[i](levels[i]), 1 << i) for i in (3, 2, 1, 0)]
        return self.head(torch.cat(parts, 1))


class Recogniser(nn.Module):
    def __init__(self):
        super().__init__()
        widths = [32] + [64] * 2 + [128] * 2 + [240] * 5 + [480] * 4
        strides = {3: (2, 1), 5: (1, 2), 10: (2, 1), 12: (2, 1)}
        self.backbone = nn.Sequential(backbone(widths, strides), nn.AvgPool2d((3, 2)))

        def swish(inputs, outputs, size):
            return conv(inputs, outputs, size, activation=nn.SiLU)

        blocks = []
        for _ in range(2):
            feed_forward = nn.Linear(120, 240), nn.SiLU(), nn.Linear(240, 120)
            for body in ([Attention(120, 8)], feed_forward):
                blocks.append(Residual(nn.Sequential(nn.LayerNorm(120), *body)))
        self.narrow = nn.Sequential(swish(480, 60, (1, 3)), swish(60, 120, 1))
        self.blocks, self.widen = nn.Sequential(*blocks, nn.LayerNorm(120)), swish(120, 480, 1)
        self.join = nn.Sequential(swish(960, 60, (1, 3)), swish(60, 120, 1))
        self.classifier = nn.Sequential(nn.Linear(120, 18385), nn.Softmax(-1))

    def forward(self, x):
        x, batch = self.backbone(x), x.shape[0]
        tokens = self.blocks(self.narrow(x).permute(0, 2, 3, 1).reshape((batch, -1, 120)))
        image = self.widen(tokens.reshape((batch, 1, -1, 120)).permute(0, 3, 1, 2))
        joined = self.join(torch.cat([x, image], 1))
        return self.classifier(joined.permute(0, 2, 3, 1).reshape((batch, -1, 120)))
