# RUN: %python %s
"""Seeded networks that invite each of --pd-restructure's rewrites give what NumPy does."""

import numpy as np

from network import Network

rng = np.random.default_rng(0)


def flip():
    return bool(rng.integers(2))


def some(*choices):
    return choices[rng.integers(len(choices))]


def linear_image(net, size, channels, depth):
    """An image that is linear in several others, some of them smaller."""
    batch, height, width = size
    kind = some("sum", "concat", "enlarge", "enlarge", "gate", "mix") if depth else "input"
    down, across = some((2, 2), (2, 2), (4, 4), (3, 1), (1, 2))
    if kind == "enlarge" and height % down == 0 and width % across == 0:
        small = (batch, height // down, width // across)
        return net.enlarge(linear_image(net, small, channels, depth - 1), down, across)
    if kind == "sum":
        other = some(size, size, (1, height, width), (batch, 1, width))
        return net.add(*(linear_image(net, each, channels, depth - 1) for each in (size, other)))
    if kind == "concat" and channels > 1:
        first = int(rng.integers(1, channels))
        return net.concat(
            [linear_image(net, size, n, depth - 1) for n in (first, channels - first)]
        )
    if kind == "gate":
        x = net.conv(linear_image(net, size, max(channels // 6, 1), depth - 1), channels)
        return net.multiply(x, net.relu(net.conv(net.mean(x), channels, has_bias=True)))
    if kind == "mix":
        x = linear_image(net, size, max(channels // 4, 1), depth - 1)
        return net.conv(x, channels, has_bias=flip() and flip())
    return net.relu(net.conv(net.input(batch, 3, height, width), channels, has_bias=True))


def pyramid(net):
    x = linear_image(net, (some(1, 2), 24, some(16, 48)), some(24, 40, 64), 3)
    window = some(
        {"paddings": [1, 1]},
        {"paddings": [1, 1]},
        {"strides": [2, 1]},
        {"padding_algorithm": "SAME"},
    )
    y = net.conv(x, some(1, 8, 24), some((3, 3), (3, 3), (1, 1), (2, 5)), flip(), **window)
    return [net.relu(y)], "fused_conv2d_sum"


def stacked_convs(net):
    window = some({}, {"paddings": [1, 2]}, {"strides": [2, 2], "padding_algorithm": "SAME"})
    wide = net.conv(net.input(2, 6, 9, 8), 37, some((1, 1), (3, 2)), flip(), **window)
    return [net.relu(net.conv(wide, 5, has_bias=flip()))], "!37x"


def stacked_matmuls(net):
    wide = net.linear(net.input(2, 5, 6, channels=2), 37, flip(), flip())
    return [net.relu(net.linear(wide, 7, flip(), flip()))], "!37x"


def branches(net):
    x, groups, total = net.input(2, 8, 9, 10), some(1, 8), None
    strides = some([1, 1], [2, 1])
    for index in rng.permutation(3):
        h, w = ((5, 5), (5, 1), (1, 1))[index]
        y = net.conv(
            x, 8, (h, w), flip(), paddings=[h // 2, w // 2], groups=groups, strides=strides
        )
        total = net.add(total, y) if total else y
    return [net.relu(total)], "!x1x1xf32"


def upsampler(net):
    x = net.conv_transpose(net.input(2, 6, 5, 7), 10, some((2, 2), (3, 2), (1, 4)), flip())
    return [net.conv_transpose(net.relu(x), some(1, 3), (2, 2), flip())], "!conv2d_transpose"


def attend(net, q, k, v):
    scores = net.matmul(q, k, True) if flip() else net.matmul(q, net.transpose(k, 0, 1, 3, 2))
    if flip():
        scores = net.add(scores, net.input(2, 1, 1, k.array.shape[2]))
    return net.transpose(net.matmul(net.softmax(scores), v), 0, 2, 1, 3)


def projections(net):
    x = net.input(2, 9, 12, channels=2)
    queries = some(x, net.input(2, 4, 10, channels=2))
    heads = [
        net.split_heads(net.linear(each, 15, flip(), flip()), 3, 5) for each in (queries, x, x)
    ]
    return [attend(net, *(net.transpose(each, 0, 2, 1, 3) for each in heads))], "first_heads"


def one_projection(net):
    groups = net.split_heads(net.linear(net.input(2, 9, 12, channels=2), 45), 3, 3, 5)
    groups = net.transpose(groups, 2, 0, 3, 1, 4)
    return [attend(net, *(net.pick(groups, int(i)) for i in rng.permutation(3)))], "!slice"


def normalized_sum(net):
    other = net.input(2, 9, 20, channels=2) if flip() else net.input(9, 20)
    total = net.add(net.input(2, 9, 20, channels=2), other)
    return [net.layer_norm(total), *([total] if flip() else [])], "fused_add_layer_norm"


# A network names what its lowered form should have or, after "!", should not.
SMALL = (stacked_convs, stacked_matmuls, branches, upsampler, projections, one_projection)
if __name__ == "__main__":
    for make, count in ((pyramid, 40), (normalized_sum, 6), *((each, 8) for each in SMALL)):
        rewritten = 0
        for seed in range(count):
            net = Network(rng, hides_sizes=seed % 2)
            outputs, sign = make(net)
            rewritten += (sign.lstrip("!") in net.check(outputs)) != sign.startswith("!")
        assert rewritten >= (count // 2 if make is pyramid else count), (make.__name__, rewritten)
