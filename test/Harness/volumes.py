"""NumPy references for convolutions and pools of NCDHW volumes."""

import numpy as np

from reference import by_group, padding_for, spans


def geometry(x, weights, settings):
    """Returns the strides, dilations and paddings."""
    same = settings.get("padding_algorithm") == "SAME"
    dilations = [1, 1, 1] if same else settings.get("dilations", [1, 1, 1])
    pads = padding_for(x.shape[2:], weights.shape[2:], settings)
    return np.array(settings.get("strides", [1, 1, 1])), np.array(dilations), np.array(pads)


def block(starts, counts, steps=(1, 1, 1)):
    axes = zip(starts, counts, steps, strict=True)
    return ..., *(slice(at, at + (count - 1) * step + 1, step) for at, count, step in axes)


def conv(settings, x, weights):
    strides, dilations, pads = geometry(x, weights, settings)
    x = np.pad(x, [(0, 0), (0, 0), *pads])
    window = np.array(weights.shape[2:])
    size = (x.shape[2:] - (window - 1) * dilations - 1) // strides + 1
    return sum(
        by_group(
            "ncdhw,oc->nodhw",
            x[block(tap * dilations, size, strides)],
            weights[(..., *tap)],
            settings.get("groups", 1),
        )
        for tap in np.ndindex(*window)
    )


def transposed(settings, x, weights):
    strides, dilations, pads = geometry(x, weights, settings)
    groups, window = settings.get("groups", 1), np.array(weights.shape[2:])
    reach = (np.array(x.shape[2:]) - 1) * strides + (window - 1) * dilations + 1
    full = np.zeros((len(x), weights.shape[1] * groups, *(reach + strides)))
    for tap in np.ndindex(*window):
        part = by_group("ncdhw,co->nodhw", x, weights[(..., *tap)], groups)
        full[block(tap * dilations, x.shape[2:], strides)] += part
    size = settings.get("output_size", reach - pads.sum(1) + settings.get("output_padding", 0))
    return full[block(pads[:, 0], size)]


def over_windows(settings, x, function):
    """`function` takes a window's slices, and its size with its padding or None."""
    if settings.get("global_pooling"):
        settings = {"adaptive": True, "kernel_size": [1, 1, 1]}
    window = settings["kernel_size"]
    pads = padding_for(x.shape[2:], window, settings)
    axes = zip(x.shape[2:], window, settings.get("strides", [1, 1, 1]), pads, strict=True)
    lists = [list(spans(*axis, settings)) for axis in axes]
    out = np.zeros((*x.shape[:2], *map(len, lists)))
    for at in np.ndindex(out.shape[2:]):
        slices, counts = zip(*(own[i] for own, i in zip(lists, at, strict=True)), strict=True)
        out[(..., *at)] = function((..., *slices), counts[0] and np.prod(counts))
    return out


def pool(settings, x):
    def function(window, count):
        if settings.get("pooling_type", "max") == "max":
            return x[window].max((2, 3, 4))
        if settings.get("exclusive", True) or count is None:
            return x[window].mean((2, 3, 4))
        return x[window].sum((2, 3, 4)) / count

    return over_windows(settings, x, function)


def pool_with_index(settings, x):
    positions = np.arange(x[0, 0].size).reshape(x.shape[2:])

    def function(window, _):
        return positions[window].ravel()[x[window].reshape(*x.shape[:2], -1).argmax(-1)]

    return pool(settings, x), over_windows(settings, x, function).astype("int32")
