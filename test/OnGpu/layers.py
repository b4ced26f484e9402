"""What the networks that are timed have in common."""

from functools import partial

from torch import nn
from torch.nn import functional


def conv(inputs, outputs, size, stride=1, groups=1, activation=nn.ReLU):
    padding = size // 2 if isinstance(size, int) else [each // 2 for each in size]
    layer = nn.Conv2d(inputs, outputs, size, stride, padding, groups=groups, bias=False)
    nn.init.kaiming_normal_(layer.weight, a=1 if activation is nn.Identity else 0.5)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())


linear_conv = partial(conv, activation=nn.Identity)


class Residual(nn.Module):
    def __init__(self, body, shortcut=None):
        super().__init__()
        self.body, self.shortcut = body, shortcut or nn.Identity()

    def forward(self, x):
        return self.body(x) + self.shortcut(x)


class SqueezeExcite(nn.Sequential):
    def __init__(self, channels):
        narrow = (channels // 4 + 7) // 8 * 8
        layers = nn.Conv2d(channels, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, channels, 1)
        super().__init__(nn.AdaptiveAvgPool2d(1), *layers, nn.Hardsigmoid())

    def forward(self, x):
        return x * super().forward(x)


class Attention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(width, width) for _ in range(4))
        self.heads = heads

    def forward(self, x, mask=None):
        batch, _, width = x.shape
        split = (batch, -1, self.heads, width // self.heads)
        heads = (f(x).reshape(split).permute(0, 2, 1, 3) for f in (self.q, self.k, self.v))
        mixed = functional.scaled_dot_product_attention(*heads, mask)
        return self.out(mixed.permute(0, 2, 1, 3).reshape((batch, -1, width)))
